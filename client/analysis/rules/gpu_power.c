/* A GPU's limit on power or current held its clock well down. */
#include "analysis/gpu_users.h"
#include "analysis/rule.h"

static void run(const struct evidence *evidence, struct findings *findings)
{
	gpu_find_throttled(
		evidence, "power", "it reached its power limit",
		"Raise gpu_power_limit_watts with the vendor's tool, if the supply and the cooling allow it.",
		findings);
	if (findings->count == 0)
		gpu_find_throttled(evidence, "current", "it reached its limit on current",
		                   "Check the card's power cables and the power supply.", findings);
}

const struct rule rule_gpu_power = {
	run,
	GPU_THROTTLED_READS,
	"power",
	{ { { "gpu_throttled_ratio", FOLD_MAX, "cause", "power" }, GPU_THROTTLED_FLOOR, .level = true },
	  { { "gpu_throttled_ratio", FOLD_MAX, "cause", "current" }, GPU_THROTTLED_FLOOR, .level = true } },
};
