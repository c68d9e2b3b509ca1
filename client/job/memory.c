#include "job/memory.h"

#include <math.h>
#include <string.h>

#include "base/when.h"
#include "job/figures.h"

#define NODES_MAX 1024

static FILE *open_of(const struct tree_process *process, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", process->pid, name);
	return fopen(path, "re");
}

static double number_after(const char *line, const char *label)
{
	const char *found = strstr(line, label);

	return found ? strtod(found + strlen(label), NULL) : NAN;
}

/* Its resident memory, with each shared page divided among those who map it. */
static double proportional_bytes(const struct tree_process *process)
{
	AUTO(fclose) FILE *file = open_of(process, "smaps_rollup");
	char line[256];

	/* Another user's process refuses; one that has ended meanwhile has no lines. */
	if (!file)
		return errno == EACCES ? process->rss_bytes : 0;
	while (fgets(line, sizeof(line), file))
		if (strncmp(line, "Pss:", strlen("Pss:")) == 0)
			return 1024 * number_after(line, "Pss:");
	return 0;
}

static bool has_several_nodes(void)
{
	AUTO(fclose) FILE *file = fopen("/sys/devices/system/node/online", "re");
	char list[64];

	return file && fgets(list, sizeof(list), file) && strpbrk(list, ",-");
}

static bool runs_on_node(const struct tree_process *process, int node)
{
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		char path[64];

		if (!CPU_ISSET(cpu, &process->running_on))
			continue;
		snprintf(path, sizeof(path), "/sys/devices/system/node/node%d/cpu%d", node, cpu);
		if (access(path, F_OK) == 0)
			return true;
	}
	return false;
}

/* A line ends as "anon=9 dirty=9 N0=1 N1=8 kernelpagesize_kB=4". The kernel escapes spaces in file names. */
static void add_mapping(const char *line, double bytes[static NODES_MAX])
{
	double page_bytes = 1024 * number_after(line, " kernelpagesize_kB=");

	/* Programs and libraries lie wherever they were first read. */
	if (!(page_bytes > 0) || (!strstr(line, " anon=") && !strstr(line, " dirty=")))
		return;
	for (const char *at = line; (at = strstr(at, " N")); at++) {
		char *end;
		unsigned long node = strtoul(at + 2, &end, 10);

		if (*end == '=' && node < NODES_MAX)
			bytes[node] += page_bytes * strtod(end + 1, NULL);
	}
}

static void add_placement(struct memory *memory, const struct tree_process *process, double seconds)
{
	AUTO(fclose) FILE *file = open_of(process, "numa_maps");
	AUTO_FREE char *line = NULL;
	double bytes[NODES_MAX] = { 0 };

	for (size_t size = 0; file && getline(&line, &size, file) > 0;)
		add_mapping(line, bytes);
	for (int node = 0; node < NODES_MAX; node++)
		if (bytes[node] > 0)
			*(runs_on_node(process, node) ? &memory->local_byte_seconds
			                              : &memory->remote_byte_seconds) +=
				bytes[node] * seconds;
}

/* A walk takes about 10 ms for each GiB, and can hold up the job's own mmap(). */
static void walk(struct memory *memory, const struct tree *tree, double now)
{
	double began = when_own_cpu();
	bool placed = tree->crowd_count > 0 && has_several_nodes();

	memory->repeated_bytes = 0;
	for (size_t i = 0; i < tree->count; i++) {
		const struct tree_process *process = &tree->processes[i];

		if (tree->count > 1)
			memory->repeated_bytes += fmax(process->rss_bytes - proportional_bytes(process), 0);
		if (placed && CPU_COUNT(&process->running_on) > 0)
			add_placement(memory, process, now - memory->placed_at);
	}
	memory->placed_seconds += placed ? now - memory->placed_at : 0;
	memory->placed_at = now;
	memory->walk_due = now + tree_rest_seconds(when_own_cpu() - began, now);
}

void memory_add(struct memory *memory, const struct tree *tree, double now)
{
	double sum = 0, largest = 0;
	uint64_t pids = 0;

	for (size_t i = 0; i < tree->count; i++) {
		sum += tree->processes[i].rss_bytes;
		largest = fmax(largest, tree->processes[i].rss_bytes);
		pids = pids * 1000003 + (uint64_t)tree->processes[i].pid;
	}
	if (now >= memory->walk_due) {
		walk(memory, tree, now);
		memory->walked_pids = pids;
	}
	/* After a fork, the sum says nothing until the next walk has found what is shared. */
	memory->bytes = fmax(largest, pids == memory->walked_pids ? sum - memory->repeated_bytes
	                                                          : fmin(sum, memory->bytes));
	memory->peak_bytes = fmax(memory->peak_bytes, memory->bytes);
}

void memory_describe(const struct memory *memory, double max_rss_bytes, struct json_object *job)
{
	field_set_number(job, "peak_memory_bytes", round(fmax(memory->peak_bytes, max_rss_bytes)));
	figure_set(job, "remote_memory_bytes", round(memory->remote_byte_seconds / memory->placed_seconds));
	figure_set(job, "remote_memory_ratio",
	           memory->remote_byte_seconds / (memory->local_byte_seconds + memory->remote_byte_seconds));
}
