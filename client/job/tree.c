#include "job/tree.h"

#include <string.h>

#include "base/report.h"

/* The fields of /proc/PID/stat, as proc(5) numbers them. */
enum {
	STAT_STATE = 3,
	STAT_USER = 14,
	STAT_SYSTEM,
	STAT_CHILDREN_USER,
	STAT_CHILDREN_SYSTEM,
	STAT_RSS = 24,
	STAT_PROCESSOR = 39,
	STAT_COUNT,
};

bool tree_is_readable(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 && strtol(self, NULL, 10) == getpid();
}

/* The state is given as its letter's code. */
static bool read_stat(const char *path, double ret[static STAT_COUNT])
{
	AUTO(fclose) FILE *file = fopen(path, "re");
	char text[1024] = "", *at;

	if (!file || fread(text, 1, sizeof(text) - 1, file) == 0 || !(at = strrchr(text, ')')) ||
	    strlen(at) < 3)
		return false;
	ret[STAT_STATE] = at[2];
	at += 3;
	for (int field = STAT_STATE + 1; field < STAT_COUNT; field++)
		ret[field] = strtod(at, &at);
	return true;
}

static void add_children(struct tree *tree, pid_t pid, long tid)
{
	AUTO(fclose) FILE *file = NULL;
	char text[64];

	snprintf(text, sizeof(text), "/proc/%d/task/%ld/children", pid, tid);
	for (file = fopen(text, "re"); file && fscanf(file, "%15s", text) == 1;) {
		tree->processes =
			must(reallocarray(tree->processes, tree->count + 1, sizeof(*tree->processes)));
		tree->processes[tree->count++] = (struct tree_process){ (pid_t)strtol(text, NULL, 10) };
	}
}

static void join_crowd(struct tree *tree, pid_t tid)
{
	cpu_set_t allowed;
	size_t i = 0;

	if (sched_getaffinity(tid, sizeof(allowed), &allowed) < 0)
		return;
	while (i < tree->crowd_count && !CPU_EQUAL(&tree->crowds[i].allowed, &allowed))
		i++;
	if (i == tree->crowd_count) {
		tree->crowds = must(reallocarray(tree->crowds, ++tree->crowd_count, sizeof(*tree->crowds)));
		tree->crowds[i] = (struct tree_crowd){ allowed };
	}
	tree->crowds[i].threads++;
}

static void read_thread(struct tree *tree, struct tree_process *process, long tid)
{
	double stat[STAT_COUNT];
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%ld/stat", process->pid, tid);
	if (!read_stat(path, stat) || stat[STAT_STATE] != 'R')
		return;
	CPU_SET((size_t)stat[STAT_PROCESSOR], &process->running_on);
	join_crowd(tree, (pid_t)tid);
}

static void read_process(struct tree *tree, size_t index)
{
	struct tree_process *process = &tree->processes[index];
	double stat[STAT_COUNT], ticks = (double)sysconf(_SC_CLK_TCK);
	AUTO(closedir) DIR *threads = NULL;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/stat", process->pid);
	if (!read_stat(path, stat))
		return;
	process->rss_bytes = stat[STAT_RSS] * (double)sysconf(_SC_PAGESIZE);
	process->user_seconds = (stat[STAT_USER] + stat[STAT_CHILDREN_USER]) / ticks;
	process->system_seconds = (stat[STAT_SYSTEM] + stat[STAT_CHILDREN_SYSTEM]) / ticks;
	snprintf(path, sizeof(path), "/proc/%d/task", process->pid);
	threads = opendir(path);
	for (const struct dirent *entry; threads && (entry = readdir(threads));) {
		long tid = strtol(entry->d_name, NULL, 10);

		if (tid <= 0)
			continue;
		/* Adding children moves the list. */
		read_thread(tree, &tree->processes[index], tid);
		add_children(tree, tree->processes[index].pid, tid);
	}
}

void tree_add(struct tree *tree, pid_t root)
{
	size_t next = tree->count;

	for (add_children(tree, root, root); next < tree->count; next++)
		read_process(tree, next);
}

void tree_release(struct tree *tree)
{
	free(tree->processes);
	free(tree->crowds);
	*tree = (struct tree){ 0 };
}
