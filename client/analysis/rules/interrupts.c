/* Interrupts took so much of a full CPU that the tasks on it fell behind. */
#include "analysis/rule.h"
#include "analysis/saturation.h"

#define SHARE_MIN 0.5
#define HARD                                                                                                 \
	{                                                                                                    \
		"cpu_mode_ratio", FOLD_MAX, "mode", "irq"                                                    \
	}
#define SOFT                                                                                                 \
	{                                                                                                    \
		"cpu_mode_ratio", FOLD_MAX, "mode", "softirq"                                                \
	}

static double share_on(struct span span, const char *cpu, const char *mode)
{
	return fmax(span_mean(span, PICK("cpu_mode_ratio", FOLD_SUM, "cpu", cpu, "mode", mode)), 0);
}

static void run(const struct evidence *evidence, struct findings *findings)
{
	struct span span = evidence->normal;
	struct highest hard = span_highest(span, (struct pick)HARD),
		       soft = span_highest(span, (struct pick)SOFT);
	struct highest worst = hard.mean > soft.mean || !soft.series ? hard : soft;
	const char *cpu = worst.series ? series_label(worst.series, "cpu") : "";
	double taken = share_on(span, cpu, "irq") + share_on(span, cpu, "softirq");
	struct finding *finding;

	if (taken < SHARE_MIN ||
	    !(span_mean(span, PICK("cpu_busy_ratio", FOLD_MAX, "cpu", cpu)) >= LIMIT_FULL) ||
	    !saturation_concerns(evidence))
		return;
	finding = findings_cause(findings, evidence, "");
	/* History does not say who ran on that CPU, so the loss is spread over all. */
	saturation_slow_all(finding, evidence, taken / fmax(span_mean(span, PICK("cpu_busy_ratio")), 1),
	                    NULL);
	finding_say(finding, "Interrupts took %.0f%% of CPU %s, which had no time to spare.", 100 * taken,
	            cpu);
	finding_cite_highest(
		finding, span,
		PICK("cpu_mode_ratio", FOLD_MAX, "cpu", cpu, "mode", series_label(worst.series, "mode")));
	finding_cite_highest(finding, span, PICK("network_packets_per_second"));
	finding_advise(finding,
	               "Find the device in /proc/interrupts and /proc/softirqs. Spread its interrupts "
	               "(irqbalance, more queues), or keep work off that CPU.");
}

const struct rule rule_interrupts = {
	run,
	READS("cpu_busy_ratio", "network_packets_per_second"),
	"interrupts",
	{ { HARD, SHARE_MIN / 2, .level = true }, { SOFT, SHARE_MIN / 2, .level = true } },
};
