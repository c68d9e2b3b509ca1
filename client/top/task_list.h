/* The rows of a reply to `tasks`, `workloads` or `waits`, filtered, grouped and sorted. */
#pragma once

#include "top/model.h"

#define TASK_ROWS_MAX 20000 /* the protocol's limit */
#define WAITS_SECONDS 10    /* over which waits are summed */

struct task_query {
	enum rows rows;
	enum sort sort;
	bool reverse, own_only, commands, everyone;
	pid_t pid;
	const char *filter;   /* NULL or empty for none */
	const char *gpu;      /* only the users of this one */
	const char *workload; /* only what belongs to this one; optional */
	int limit;            /* rows that will be shown; 0 if the view has no such list */
};

struct task_row {
	struct json_object *task; /* owned */
	double key;
	int depth; /* in a tree */
};

struct task_list {
	struct task_row *rows;
	int count;
};

/* What the view needs as model.tasks[index] on a screen of this height. */
struct task_query task_query_of(const struct choices *choices, int index, int height);
const char *task_query_table(const struct task_query *query);
/* The method's parameters. They ask for no more rows than needed, where the daemon's order is ours. */
struct json_object *task_query_params(const struct task_query *query);
/* The field that the query's order compares. */
const char *task_query_sort_field(const struct task_query *query);
/* The name of an order in --sort. */
const char *sort_name(enum sort sort);

struct task_list task_list_build(const struct model *model, struct json_object *reply,
                                 const struct task_query *query);
void task_list_release(struct task_list *list);

/* The user's name on this machine, or the number in a recording. Valid until the next call. */
const char *task_user(const struct model *model, struct json_object *task);
