/* An interface was full, or lost packets. */
#include "analysis/machine.h"
#include "analysis/rule.h"
#include "analysis/saturation.h"

/* Some interfaces count frames of protocols that nobody listens to as drops, a few each second. */
#define LOSSES_MIN 10
#define LOSS_SHARE_MIN 0.01

static void judge(const struct evidence *evidence, const char *name, struct findings *findings)
{
	struct span span = evidence->normal;
	struct pick drops = { "network_drops_per_second", FOLD_SUM, "interface", name };
	struct pick errors = { "network_errors_per_second", FOLD_SUM, "interface", name };
	struct pick load = { "network_utilization_ratio", FOLD_MAX, "interface", name };
	double dropped = fmax(span_mean(span, drops), 0), broken = fmax(span_mean(span, errors), 0);
	double passed =
		fmax(span_mean(span, PICK("network_packets_per_second", FOLD_SUM, "interface", name)), 0);
	double lost = dropped + broken;
	bool lossy = lost >= LOSSES_MIN && lost >= LOSS_SHARE_MIN * passed;
	struct finding *finding;

	if ((!lossy && !(span_measure(span, load, LIMIT_FULL).near >= 0.5)) || !saturation_concerns(evidence))
		return;
	finding = findings_cause(findings, evidence, name);
	if (lossy)
		finding_say(finding, "The interface %s lost %.0f packets a second, %.1f%% of all.", name,
		            lost, 100 * lost / (lost + passed));
	else
		finding_say(finding, "The interface %s carried %.0f%% of what its link can.", name,
		            100 * span_mean(span, load));
	finding_say_more(finding, "hwmond cannot tell whose packets they were.");
	finding_cite_highest(finding, span, load);
	finding_cite(finding, drops, dropped);
	finding_cite(finding, errors, broken);
	finding_advise(finding, !lossy ? "Find the largest flows with 'ss -ti', and shape or move them."
	                        : broken > dropped
	                                ? "Check the cable and the port at its other end ('ethtool -S')."
	                                : "See which queue overflows ('ethtool -S'), and enlarge its ring.");
}

static void run(const struct evidence *evidence, struct findings *findings)
{
	const char *names[GPUS_MAX];
	int count = cache_labels(evidence->normal.cache, PICK("network_packets_per_second"), "interface",
	                         names, ARRAY_SIZE(names));

	for (int i = 0; i < count; i++)
		judge(evidence, names[i], findings);
}

const struct rule rule_network = {
	run,
	READS("network_packets_per_second"),
	"network",
	{ { { "network_drops_per_second", FOLD_MAX }, LOSSES_MIN / 2.0, .level = true },
	  { { "network_errors_per_second", FOLD_MAX }, LOSSES_MIN / 2.0, .level = true },
	  { { "network_utilization_ratio", FOLD_MAX }, LIMIT_FULL, .level = true } },
};
