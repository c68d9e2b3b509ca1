/* A fabric port was full, or the network behind it was congested. */
#include "analysis/rule.h"
#include "analysis/saturation.h"

#define NOTICES_MIN 100 /* a second */
#define LOSSES_MIN 10   /* likewise */

static void add_full(const struct evidence *evidence, const struct saturation *full,
                     struct findings *findings)
{
	struct finding *finding = findings_cause(findings, evidence, full->instance.subject);

	finding_say(finding, "Fabric port %s carried %.0f%% of its rate, so messages queued for it.",
	            full->instance.subject, 100 * full->load);
	saturation_cite(finding, full);
	finding_advise(finding,
	               "Spread the traffic over more ports, or place the ranks that talk most on one host.");
}

static void add_troubled(const struct evidence *evidence, const char *metric, double least, const char *what,
                         const char *remedy, struct findings *findings)
{
	struct highest worst = span_highest(evidence->normal, PICK(metric));
	struct finding *finding;
	char port[128];

	if (!(worst.mean >= least))
		return;
	snprintf(port, sizeof(port), "%s/%s", series_label(worst.series, "device"),
	         series_label(worst.series, "port"));
	finding = findings_cause(findings, evidence, port);
	finding_say(finding, "Fabric port %s had %.0f %s a second.", port, worst.mean, what);
	finding_cite_highest(finding, evidence->normal, PICK(metric));
	finding_advise(finding, "%s", remedy);
}

static void run(const struct evidence *evidence, struct findings *findings)
{
	if (!saturation_concerns(evidence))
		return;
	add_troubled(evidence, "fabric_congestion_notices_per_second", NOTICES_MIN, "requests to slow down",
	             "A switch or the receiver is congested: look for many senders to one port.", findings);
	saturation_visit(evidence, RESOURCE_FABRIC, add_full, findings);
	add_troubled(evidence, "fabric_errors_per_second", LOSSES_MIN, "errors",
	             "The kinds symbol, receive and recovery point to the cable; the others to congestion or "
	             "the peer.",
	             findings);
}

const struct rule rule_fabric = {
	run,
	READS("fabric_bytes_per_second"),
	"fabric",
	{ { .resource = &resources[RESOURCE_FABRIC] },
	  { { "fabric_congestion_notices_per_second", FOLD_MAX }, NOTICES_MIN, .level = true },
	  { { "fabric_errors_per_second", FOLD_MAX }, LOSSES_MIN, .level = true } },
};
