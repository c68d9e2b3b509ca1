/* hwmond's own cost. It has no sampler: the server measures it as it closes a tick. */
#include "model/source.h"

#include <hwmond/cleanup.h>

static const struct metric metrics[] = {
	{
		.name = "daemon_cpu_seconds_per_second",
		.unit = "seconds_per_second",
		.help = "CPU time of hwmond's server and of each worker. The supervisor and the archiver, "
			"which sleep nearly always, are left out.",
		.scope = "host",
		.labels = { "process" },
		.kind = METRIC_RATE,
		/* The OA worker's time follows the number of GPU context switches. */
		.visibility = VISIBILITY_SENSITIVE,
		.account = ACCOUNT_COST,
	},
};

const struct source source_daemon = {
	.name = "daemon",
	.help = "hwmond's own cost.",
	.metrics = metrics,
	.metric_count = ARRAY_SIZE(metrics),
};
