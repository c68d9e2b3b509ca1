#include "sources/tasks/metrics.h"

#include "common/tables/tasks.h"

#include <hwmond/cleanup.h>

const struct metric tasks_metrics[TASKS_METRIC_COUNT] = {
	[TASKS_METRIC_PROCESSES] = {
		.name = "tasks_processes",
		.unit = "processes",
		.help = "Processes of all users, kernel threads and zombies included.",
		.scope = "host",
		.kind = METRIC_GAUGE,
		.visibility = VISIBILITY_NORMAL,
	},
	[TASKS_METRIC_THREADS] = {
		.name = "tasks_threads",
		.unit = "threads",
		.help = "The threads of those processes.",
		.scope = "host",
		.kind = METRIC_GAUGE,
		.visibility = VISIBILITY_NORMAL,
	},
};

static const struct setting settings[] = {
	{
		.key = "sweep",
		.type = SETTING_DURATION,
		SETTING_FIELD(struct tasks_settings, sweep_ms),
		.fallback = "10m",
		.min = 1000,
		.max = 86400000,
		.help = "The longest time between readings of a process that does not run. Its memory, nice "
			"value, affinity, cgroup and parent can be this old. What runs is read every second.",
	},
	{
		.key = "max_tasks",
		.type = SETTING_INTEGER,
		SETTING_FIELD(struct tasks_settings, max_tasks),
		.fallback = "262144",
		.min = 16,
		.max = TASK_ROWS_MAX / 2,
		.help = "The most threads that are followed, counting each process's first. Beyond that, one "
			"that is running takes the place of an idle one, and status says how many are left "
			"out.",
	},
};

const struct cap tasks_cap = { "processes and threads", "tasks.max_tasks", "tasks*" };

const struct source source_tasks = {
	.name = "tasks",
	.help = "Processes and threads, with CPU, memory, wait, switches, cgroup and affinity.",
	.metrics = tasks_metrics,
	.metric_count = TASKS_METRIC_COUNT,
	.settings = settings,
	.setting_count = ARRAY_SIZE(settings),
	.caps = &tasks_cap,
	.cap_count = 1,
	.follows_hidepid = true,
};
