#include "top/task_list.h"

#include <pwd.h>
#include <string.h>
#include <sys/param.h>

#include "base/report.h"

#define USERS_CACHED 256
#define TREE_DEPTH_MAX 64

static const struct {
	const char *name, *field;
	const char *workload_field; /* NULL where workloads have no such figure */
} sorts[SORT_COUNT] = {
	[SORT_CPU] = { "cpu", "cpu_seconds_per_second", "cpu_seconds_per_second" },
	[SORT_WAIT] = { "wait", "wait_seconds_per_second", "wait_seconds_per_second" },
	[SORT_SWITCHES] = { "switches", "switches_per_second" },
	[SORT_PREEMPTED] = { "preempted", "preempted_per_second" },
	[SORT_RSS] = { "rss", "rss_bytes", "memory_bytes" },
	[SORT_GPU] = { "gpu", "gpu_busy_ratio", "gpu_seconds_per_second" },
	[SORT_PID] = { "pid", "pid" },
	[SORT_NAME] = { "name", "name", "name" },
};

const char *sort_name(enum sort sort)
{
	return sorts[sort].name;
}

const char *task_query_sort_field(const struct task_query *query)
{
	if (query->rows == ROWS_WAITS)
		return "wait_seconds";
	if (query->rows == ROWS_WORKLOADS)
		return sorts[query->sort].workload_field ?: sorts[SORT_CPU].workload_field;
	return sorts[query->sort].field;
}

const char *task_query_table(const struct task_query *query)
{
	return query->rows == ROWS_WAITS ? "waits" : query->rows == ROWS_WORKLOADS ? "workloads" : "tasks";
}

struct task_query task_query_of(const struct choices *choices, int index, int height)
{
	struct task_query query = { .filter = choices->filter, .own_only = choices->own_only };
	bool workloads = choices->view == VIEW_WORKLOADS;

	if (workloads && *choices->workload)
		query.workload = choices->workload;
	if (choices->view == VIEW_SCHED) {
		query.rows = ROWS_THREADS;
		query.sort = index == 0 ? SORT_WAIT : SORT_PREEMPTED;
		query.limit = height;
	} else if (choices->view == VIEW_GPU && index == 0) {
		query.sort = SORT_GPU;
		query.limit = height;
	} else if (workloads && query.workload && index == 1) {
		query = (struct task_query){ ROWS_WAITS,
			                     SORT_WAIT,
			                     .pid = choices->waiter,
			                     .filter = "",
			                     .workload = query.workload,
			                     .limit = height };
	} else if ((choices->view == VIEW_OVERVIEW || choices->view == VIEW_TASKS || workloads) &&
	           index == 0) {
		query.rows = !workloads ? choices->rows : query.workload ? ROWS_PROCESSES : ROWS_WORKLOADS;
		query.sort = choices->sort;
		query.reverse = choices->reverse;
		query.commands = choices->commands;
		query.everyone = choices->everyone && choices->motion != MOTION_PAST &&
		                 (query.rows == ROWS_PROCESSES || query.rows == ROWS_TREE);
		query.pid = workloads ? 0 : choices->pid;
		/* Whole screens, so that moving the cursor seldom asks for more. */
		query.limit = MIN(roundup(choices->cursor + height / 2, MAX(height, 1)), TASK_ROWS_MAX);
	}
	/* The history keeps processes only, and too few of them for a tree or for sums by cgroup. */
	if (choices->motion == MOTION_PAST && !workloads)
		query.rows = ROWS_PROCESSES;
	return query;
}

struct json_object *task_query_params(const struct task_query *query)
{
	bool all = query->reverse || query->own_only || (query->filter && *query->filter) ||
	           query->rows == ROWS_CGROUPS || query->rows == ROWS_TREE;
	struct json_object *params = field_set_string(NULL, "sort", task_query_sort_field(query));

	field_set_number(params, "limit", all ? TASK_ROWS_MAX : query->limit);
	if (query->rows == ROWS_THREADS)
		field_set_bool(params, "threads", true);
	if (query->pid)
		field_set_number(params, "pid", query->pid);
	if (query->everyone)
		field_set_bool(params, "all", true);
	if (query->workload)
		field_set_string(params, "workload", query->workload);
	return params;
}

const char *task_user(const struct model *model, struct json_object *task)
{
	/* A look-up can ask a directory server, so it is made once. */
	static struct {
		int64_t uid;
		char name[33];
	} cache[USERS_CACHED];
	int64_t uid = field_integer(task, "uid", -1);
	const struct passwd *entry;
	size_t slot = (uint64_t)uid % USERS_CACHED;

	if (uid < 0)
		return "";
	if (cache[slot].uid == uid && *cache[slot].name)
		return cache[slot].name;
	entry = model->replay && uid != 0 ? NULL : getpwuid((uid_t)uid);
	cache[slot].uid = uid;
	if (entry)
		snprintf(cache[slot].name, sizeof(cache[slot].name), "%s", entry->pw_name);
	else
		snprintf(cache[slot].name, sizeof(cache[slot].name), "%lld", (long long)uid);
	return cache[slot].name;
}

static bool uses_gpu(struct json_object *task, const char *gpu)
{
	struct json_object *gpus = field_array(task, "gpus");

	for (size_t i = 0; i < field_count(gpus); i++)
		if (strcmp(field_string(field_at(gpus, i), "gpu", ""), gpu) == 0)
			return true;
	/* Rows from the history do not say which. */
	return !gpus && !isnan(field_number(task, "gpu_busy_ratio"));
}

static bool wanted(const struct model *model, struct json_object *task, const struct task_query *query)
{
	char pid[24];

	if (!json_object_is_type(task, json_type_object) || (query->gpu && !uses_gpu(task, query->gpu)) ||
	    (query->own_only && field_integer(task, "uid", -1) != field_integer(model->hello, "uid", -1)))
		return false;
	if (!query->filter || !*query->filter)
		return true;
	snprintf(pid, sizeof(pid), "%lld", (long long)field_integer(task, "pid", 0));
	return strcasestr(field_string(task, "name", ""), query->filter) ||
	       strcasestr(field_string(task, "cgroup", ""), query->filter) ||
	       strcasestr(field_string(task, "command_line", ""), query->filter) ||
	       strcasestr(field_string(task, "workload", ""), query->filter) ||
	       strcmp(task_user(model, task), query->filter) == 0 || strcmp(pid, query->filter) == 0;
}

static void add_number(struct json_object *sum, const char *key, double value)
{
	if (!isnan(value))
		field_set(sum, key, must(json_object_new_double(fmax(field_number(sum, key), 0) + value)));
}

/* The cgroup's row in `groups`, with the task added. NULL unless the row is new. */
static struct json_object *add_to_cgroup(struct json_object *groups, struct json_object *task)
{
	static const char *const summed[] = { "cpu_seconds_per_second",
		                              "wait_seconds_per_second",
		                              "switches_per_second",
		                              "preempted_per_second",
		                              "rss_bytes",
		                              "threads",
		                              "gpu_busy_ratio",
		                              "gpu_memory_bytes" };
	const char *path = field_string(task, "cgroup", "(unknown)");
	struct json_object *row = field_object(groups, path);
	bool known = row;

	if (!known)
		field_set(groups, path, row = field_set_string(NULL, "name", path));
	add_number(row, "processes", 1);
	for (size_t i = 0; i < ARRAY_SIZE(summed); i++)
		add_number(row, summed[i], field_number(task, summed[i]));
	return known ? NULL : row;
}

static int compare_rows(const void *a, const void *b, void *context)
{
	const struct task_row *left = a, *right = b;
	const struct task_query *query = context;
	int order = (left->key > right->key) - (left->key < right->key);

	if (query->sort == SORT_NAME || (order == 0 && query->rows == ROWS_CGROUPS))
		order = strcmp(field_string(left->task, "name", ""), field_string(right->task, "name", ""));
	/* Until the tree is built, depth is the place in the reply, which keeps equal rows still. */
	return order == 0 ? left->depth - right->depth : query->reverse ? -order : order;
}

struct branches {
	int *first_child, *next_sibling;
	struct task_row *from, *to;
	int count;
};

static void plant(struct branches *tree, int index, int depth)
{
	tree->to[tree->count++] = (struct task_row){ TAKE(tree->from[index].task), .depth = depth };
	for (int child = tree->first_child[index]; child && depth < TREE_DEPTH_MAX;
	     child = tree->next_sibling[child - 1])
		if (tree->from[child - 1].task)
			plant(tree, child - 1, depth + 1);
}

/* Puts each process below its parent, and keeps the order among siblings. Links are indexes plus one. */
static void arrange_tree(struct task_list *list)
{
	AUTO_JSON struct json_object *places = must(json_object_new_object());
	AUTO_FREE int *links = must(calloc(3 * list->count + 1, sizeof(*links)));
	AUTO_FREE struct task_row *from = list->rows;
	struct branches tree = { links, links + list->count, from,
		                 must(calloc(list->count + 1, sizeof(*from))) };
	int *parents = links + 2 * list->count;

	/* Short processes that have ended have no pid. */
	for (int i = 0; i < list->count; i++)
		if (field_get(from[i].task, "pid"))
			field_set(places, field_encode(field_get(from[i].task, "pid")),
			          must(json_object_new_int(i + 1)));
	for (int i = list->count - 1; i >= 0; i--) {
		parents[i] =
			(int)field_integer(places, field_encode(field_get(from[i].task, "parent_pid")), 0);
		if (parents[i]) {
			tree.next_sibling[i] = tree.first_child[parents[i] - 1];
			tree.first_child[parents[i] - 1] = i + 1;
		}
	}
	/* The second pass takes what no root reaches: a reused pid can close a loop. */
	for (int pass = 0; pass < 2; pass++)
		for (int i = 0; i < list->count; i++)
			if (from[i].task && (pass == 1 || !parents[i]))
				plant(&tree, i, 0);
	list->rows = tree.to;
}

struct task_list task_list_build(const struct model *model, struct json_object *reply,
                                 const struct task_query *query)
{
	struct json_object *tasks = field_array(reply, task_query_table(query));
	size_t count = MIN(field_count(tasks), TASK_ROWS_MAX);
	struct task_list list = { must(calloc(count + 1, sizeof(*list.rows))) };
	AUTO_JSON struct json_object *groups = must(json_object_new_object());

	for (size_t i = 0; i < count; i++) {
		struct json_object *task = field_at(tasks, i);

		if (!wanted(model, task, query))
			continue;
		if (query->rows == ROWS_CGROUPS)
			task = add_to_cgroup(groups, task);
		if (task)
			list.rows[list.count++] = (struct task_row){ json_object_get(task), .depth = (int)i };
	}
	for (int i = 0; i < list.count; i++) {
		double value = fmax(field_number(list.rows[i].task, task_query_sort_field(query)), -1);

		list.rows[i].key = query->sort == SORT_PID && query->rows != ROWS_WORKLOADS ? value : -value;
	}
	qsort_r(list.rows, list.count, sizeof(*list.rows), compare_rows, (void *)query);
	for (int i = 0; i < list.count; i++)
		list.rows[i].depth = 0;
	if (query->rows == ROWS_TREE)
		arrange_tree(&list);
	return list;
}

void task_list_release(struct task_list *list)
{
	for (int i = 0; i < list->count; i++)
		json_object_put(list->rows[i].task);
	free(list->rows);
}
