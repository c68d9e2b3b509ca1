/* All that a frame is drawn from: what refresh.c fetched, and what the user chose. */
#pragma once

#include <sys/types.h>

#include "analysis/series_cache.h"
#include "base/field.h"

#define FILTER_MAX 64
#define WORKLOAD_NAME_MAX 512
#define TASK_LISTS 2

struct model {
	struct json_object *hello, *status, *topology;
	struct json_object *tasks[TASK_LISTS]; /* replies to the view's queries; NULL if they failed */
	char tasks_problem[256];
	struct json_object *report, *incidents; /* of the minutes around the moment shown; may be NULL */
	char report_problem[256];
	struct series_cache *cache;
	double interval;   /* between samples */
	char problem[640]; /* why the data is not fresh, or empty */
	bool connected, replay, from_daemon, simulated, ended;
};

enum view {
	VIEW_OVERVIEW,
	VIEW_CPUS,
	VIEW_PLATFORM,
	VIEW_GPU,
	VIEW_SCHED,
	VIEW_TASKS,
	VIEW_WORKLOADS,
	VIEW_FINDINGS,
	VIEW_COUNT,
};

enum rows {
	ROWS_PROCESSES,
	ROWS_THREADS,
	ROWS_CGROUPS,
	ROWS_TREE,
	ROWS_WORKLOADS,
	ROWS_WAITS,
};

enum sort {
	SORT_CPU,
	SORT_WAIT,
	SORT_SWITCHES,
	SORT_PREEMPTED,
	SORT_RSS,
	SORT_GPU,
	SORT_PID,
	SORT_NAME,
	SORT_COUNT,
};

enum motion {
	MOTION_LIVE,
	MOTION_FROZEN, /* on the latest sample */
	MOTION_PAST,   /* on the column that ends at `time` */
};

enum prompt {
	PROMPT_NONE,
	PROMPT_FILTER,
	PROMPT_SIGNAL,
};

struct target {
	pid_t pid; /* 0 for none */
	char name[FILTER_MAX];
};

struct choices {
	enum view view;
	bool help, quit;
	enum motion motion;
	double time;
	double step; /* of one column */

	enum rows rows;
	enum sort sort;
	bool reverse, own_only;
	bool commands, everyone; /* command lines in place of names; other users' processes as ps has them */
	pid_t pid;               /* only this process's threads, unless 0 */
	char filter[FILTER_MAX];
	char workload[WORKLOAD_NAME_MAX]; /* the one that the workloads view has opened, or empty */
	pid_t waiter;                     /* and in it, only this process's waits, unless 0 */
	enum prompt prompt;
	struct target target; /* of PROMPT_SIGNAL */
	char notice[160];     /* shown until the next key */

	unsigned heat; /* what the heat map shows */
	unsigned gpu;

	/* Drawing cuts these to what there is, and names the selected row. */
	int cursor, scroll, page;
	struct target selected;
	char selected_workload[WORKLOAD_NAME_MAX];
};
