/* The processes and threads of the last second, and their use of GPUs. */
#pragma once

#include "base/map.h"
#include "model/task.h"

#define TASK_GPU_USES_MAX 16384

struct task_row {
	struct task_figures figures;
	uint64_t second; /* in which it was last sent. In any other, its rates are 0 */
	bool gone;
	bool has_thread_rows;
	char texts[]; /* TASK_TEXT_COUNT of them, each terminated */
};

struct task_gpu_use {
	struct task_gpu use;
	const void *owner;
};

/* A zeroed table is empty. */
struct roster {
	struct map processes, threads;
	uint64_t second;
	int32_t *active; /* the pids, and the negated tids, that were sent in this second */
	size_t active_count, active_capacity;
	bool orphans; /* there may be threads whose process is gone */
	double rss_bytes;
	struct task_gpu_use *gpu_uses; /* sorted by pid, once committed */
	size_t gpu_count, gpu_capacity;
};

void roster_clear(struct roster *table);
void roster_destroy(struct roster *table);

/* Starts a second: rates go back to 0, and rows that were shown for the last time go. */
void roster_begin(struct roster *table);

/* Adds or replaces a row. -ENOSPC beyond TASKS_MAX. */
int roster_put(struct roster *table, const struct task_figures *figures, const char *texts, size_t size);
void roster_remove(struct roster *table, int32_t pid, int32_t tid);

/* Each owner replaces its own uses: clear, add, commit. */
void roster_clear_gpu(struct roster *table, const void *owner);
void roster_add_gpu(struct roster *table, const void *owner, const struct task_gpu *use);
void roster_commit_gpu(struct roster *table);

/* The row's figures, with this second's rates. */
struct task_figures roster_figures(const struct roster *table, const struct task_row *row);
const char *task_row_text(const struct task_row *row, enum task_text which);

/* The process that a thread belongs to, or NULL if that is gone. */
const struct task_row *roster_process_of(const struct roster *table, const struct task_row *thread);

/* Walks a process's uses of GPUs, from `previous` = NULL until NULL. */
const struct task_gpu_use *roster_next_gpu(const struct roster *table, const struct task_figures *process,
                                           const struct task_gpu_use *previous);

/* Over all of a process's GPUs: the load of the busiest engine class, and the memory. NAN if unknown. */
void roster_sum_gpu(const struct roster *table, const struct task_figures *process, double *ret_busy_ratio,
                    double *ret_memory_bytes);
