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
	{
		.key = "inspect",
		.type = SETTING_BOOL,
		SETTING_FIELD(struct tasks_settings, inspect),
		.fallback = "yes",
		.help = "Read each process's disk traffic and pid namespace. For that, the sched worker "
			"keeps "
			"CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH. Without it, a caller in a container sees "
			"no processes.",
	},
	{
		.key = "command_lines",
		.type = SETTING_BOOL,
		SETTING_FIELD(struct tasks_settings, command_lines),
		.fallback = "no",
		.help = "Read the first 255 bytes of command lines and keep them in history, for their owner "
			"and root. They can hold passwords, and a process whose memory is stuck can hold up "
			"the reading.",
	},
};

const struct cap tasks_cap = { "processes and threads", "tasks.max_tasks", "tasks*" };

const struct source source_tasks = {
	.name = "tasks",
	.help = "Processes and threads, with CPU, memory, wait, switches, disk traffic, workload and "
		"affinity.",
	.metrics = tasks_metrics,
	.metric_count = TASKS_METRIC_COUNT,
	.settings = settings,
	.setting_count = ARRAY_SIZE(settings),
	.caps = &tasks_cap,
	.cap_count = 1,
	.follows_hidepid = true,
	.locates_callers = true,
};
