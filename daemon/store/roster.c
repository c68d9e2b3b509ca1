#include "store/roster.h"

#include "base/array.h"

#include <math.h>
#include <string.h>

void roster_clear(struct roster *table)
{
	map_clear(&table->processes, free);
	map_clear(&table->threads, free);
	table->active_count = 0;
	table->rss_bytes = 0;
}

void roster_destroy(struct roster *table)
{
	roster_clear(table);
	free(table->active);
	free(table->gpu_uses);
}

static void drop_process(struct roster *table, int32_t pid)
{
	struct task_row *row = map_remove(&table->processes, pid);

	table->orphans |= row->has_thread_rows;
	table->rss_bytes -= (double)row->figures.rss_bytes;
	free(row);
}

const struct task_row *roster_process_of(const struct roster *table, const struct task_row *thread)
{
	const struct task_row *process = map_get(&table->processes, thread->figures.pid);

	return process && process->figures.start_ticks == thread->figures.start_ticks ? process : NULL;
}

static void drop_orphans(struct roster *table)
{
	size_t cursor = 0, count = 0;

	/* The list of active rows is free at this point, and the map must not change while it is walked. */
	if (ARRAY_RESERVE(table->active, table->active_capacity, table->threads.count) < 0)
		return;
	for (const struct task_row *row; (row = map_next(&table->threads, &cursor));) {
		struct task_row *process = (struct task_row *)roster_process_of(table, row);

		if (process)
			process->has_thread_rows = true;
		else
			table->active[count++] = row->figures.tid;
	}
	while (count > 0)
		free(map_remove(&table->threads, table->active[--count]));
	table->orphans = false;
}

void roster_begin(struct roster *table)
{
	for (size_t i = 0; i < table->active_count; i++) {
		int32_t id = table->active[i];
		const struct task_row *row =
			id > 0 ? map_get(&table->processes, id) : map_get(&table->threads, -id);

		if (row && row->gone && id > 0)
			drop_process(table, id);
		else if (row && row->gone)
			free(map_remove(&table->threads, -id));
	}
	table->active_count = 0;
	if (table->orphans)
		drop_orphans(table);
	table->second++;
}

static void note_thread(struct roster *table, const struct task_row *thread)
{
	struct task_row *process = (struct task_row *)roster_process_of(table, thread);

	if (process)
		process->has_thread_rows = true;
	else
		table->orphans = true;
}

int roster_put(struct roster *table, const struct task_figures *figures, const char *texts, size_t size)
{
	struct map *map = figures->tid ? &table->threads : &table->processes;
	int32_t id = figures->tid ?: figures->pid;
	struct task_row *old = map_get(map, id), *row;

	if ((!old && table->processes.count + table->threads.count >= TASKS_MAX) ||
	    table->active_count >= TASKS_MAX)
		return -ENOSPC;
	row = malloc(sizeof(*row) + size);
	if (!row || ARRAY_RESERVE(table->active, table->active_capacity, table->active_count + 1) < 0 ||
	    map_put(map, id, row) < 0) {
		free(row);
		return -ENOMEM;
	}
	*row = (struct task_row){ *figures, table->second, .has_thread_rows = old && old->has_thread_rows };
	memcpy(row->texts, texts, size);
	if (!old || old->second != table->second)
		table->active[table->active_count++] = figures->tid ? -id : id;
	if (figures->tid)
		note_thread(table, row);
	else
		table->rss_bytes += (double)figures->rss_bytes - (old ? (double)old->figures.rss_bytes : 0);
	table->orphans |= old && old->has_thread_rows && old->figures.start_ticks != figures->start_ticks;
	free(old);
	return 0;
}

void roster_remove(struct roster *table, int32_t pid, int32_t tid)
{
	struct task_row *row = tid ? map_get(&table->threads, tid) : map_get(&table->processes, pid);

	if (!row || row->figures.pid != pid)
		return;
	if (row->second == table->second)
		row->gone = true;
	else if (tid)
		free(map_remove(&table->threads, tid));
	else
		drop_process(table, pid);
}

struct task_figures roster_figures(const struct roster *table, const struct task_row *row)
{
	struct task_figures figures = row->figures;

	if (row->second != table->second) {
		figures.cpu_seconds_per_second = figures.wait_seconds_per_second = 0;
		figures.switches_per_second = figures.preempted_per_second = 0;
	}
	return figures;
}

const char *task_row_text(const struct task_row *row, enum task_text which)
{
	const char *text = row->texts;

	while (which-- > 0)
		text += strlen(text) + 1;
	return text;
}

void roster_clear_gpu(struct roster *table, const void *owner)
{
	size_t kept = 0;

	for (size_t i = 0; i < table->gpu_count; i++)
		if (table->gpu_uses[i].owner != owner)
			table->gpu_uses[kept++] = table->gpu_uses[i];
	table->gpu_count = kept;
}

void roster_add_gpu(struct roster *table, const void *owner, const struct task_gpu *use)
{
	if (table->gpu_count < TASK_GPU_USES_MAX &&
	    ARRAY_RESERVE(table->gpu_uses, table->gpu_capacity, table->gpu_count + 1) == 0)
		table->gpu_uses[table->gpu_count++] = (struct task_gpu_use){ *use, owner };
}

static int compare_uses(const void *a, const void *b)
{
	const struct task_gpu *x = &((const struct task_gpu_use *)a)->use,
			      *y = &((const struct task_gpu_use *)b)->use;

	return x->pid != y->pid ? (x->pid > y->pid) - (x->pid < y->pid) : strcmp(x->gpu, y->gpu);
}

void roster_commit_gpu(struct roster *table)
{
	if (table->gpu_count > 1)
		qsort(table->gpu_uses, table->gpu_count, sizeof(*table->gpu_uses), compare_uses);
}

const struct task_gpu_use *roster_next_gpu(const struct roster *table, const struct task_figures *process,
                                           const struct task_gpu_use *previous)
{
	size_t low = previous ? previous - table->gpu_uses + 1 : 0, high = previous ? low : table->gpu_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table->gpu_uses[middle].use.pid < process->pid)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < table->gpu_count && table->gpu_uses[low].use.pid == process->pid; low++)
		if (table->gpu_uses[low].use.start_ticks == process->start_ticks)
			return &table->gpu_uses[low];
	return NULL;
}

void roster_sum_gpu(const struct roster *table, const struct task_figures *process, double *ret_busy_ratio,
                    double *ret_memory_bytes)
{
	*ret_busy_ratio = *ret_memory_bytes = NAN;
	for (const struct task_gpu_use *entry = NULL; (entry = roster_next_gpu(table, process, entry));) {
		for (size_t class = 0; class < ENGINE_CLASS_COUNT; class ++)
			*ret_busy_ratio = fmax(*ret_busy_ratio, entry->use.busy_ratio[class]);
		if (!isnan(entry->use.memory_bytes))
			*ret_memory_bytes = fmax(*ret_memory_bytes, 0) + entry->use.memory_bytes;
	}
}
