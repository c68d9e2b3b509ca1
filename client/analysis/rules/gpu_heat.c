/* A GPU was too hot for its full clock. */
#include "analysis/gpu_users.h"
#include "analysis/rule.h"

static void run(const struct evidence *evidence, struct findings *findings)
{
	gpu_find_throttled(evidence, "thermal", "it was too hot",
	                   "Check its fans, its heat sink and the air that reaches it.", findings);
}

const struct rule rule_gpu_heat = {
	run,
	GPU_THROTTLED_READS,
	"thermal",
	{ { { "gpu_throttled_ratio", FOLD_MAX, "cause", "thermal" }, GPU_THROTTLED_FLOOR, .level = true } },
};
