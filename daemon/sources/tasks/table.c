#include "sources/tasks/table.h"

#include "base/array.h"

#include <hwmond/cleanup.h>

/* Open files halve the cost of a reading, and hold about 10 KiB of kernel memory for each thread. */
#define KEPT_MAX 256
#define KEPT_SECONDS 10

int task_table_init(struct task_table *table, int root_fd, const struct proc_view *view)
{
	*table = (struct task_table){ 0 };
	TAILQ_INIT(&table->by_age);
	TAILQ_INIT(&table->by_use);
	return procfs_open(&table->procfs, root_fd, view);
}

void task_table_done(struct task_table *table)
{
	while (!LIST_EMPTY(&table->processes))
		task_table_remove(table, &LIST_FIRST(&table->processes)->leader);
	map_clear(&table->threads, NULL);
	free(table->recheck);
	procfs_close(&table->procfs);
}

void task_table_make_due(struct task_table *table, struct thread *thread)
{
	struct process *process = thread->process;

	thread->due = true;
	if (process->due)
		return;
	process->due = true;
	process->next_due = table->due;
	table->due = process;
}

void task_table_recheck(struct task_table *table, int32_t tid)
{
	struct thread *thread = task_table_find(table, tid);

	if (thread && thread->recheck)
		return;
	if (ARRAY_RESERVE(table->recheck, table->recheck_capacity, table->recheck_count + 1) < 0) {
		table->incomplete = true;
		return;
	}
	table->recheck[table->recheck_count++] = tid;
	if (thread)
		thread->recheck = true;
}

/*
 * A process of several threads takes a row more than it has threads, so both are counted against the
 * bound.
 */
static bool enter(struct task_table *table, struct process *process, struct thread *thread, int32_t tid)
{
	bool full = table->threads.count + table->process_count + 2 > TASKS_MAX;

	if (full || !process || !thread || map_put(&table->threads, (uint32_t)tid, thread) < 0) {
		table->full |= full;
		table->incomplete = true;
		return false;
	}
	*thread = (struct thread){ .tid = tid, .files = THREAD_FILES_CLOSED, .process = process };
	process->thread_count++;
	TAILQ_INSERT_TAIL(&table->by_age, thread, by_age);
	task_table_make_due(table, thread);
	return true;
}

static struct thread *add_process(struct task_table *table, int32_t pid)
{
	AUTO_FREE struct process *process = calloc(1, sizeof(*process));

	if (!enter(table, process, process ? &process->leader : NULL, pid))
		return NULL;
	LIST_INSERT_HEAD(&table->processes, process, link);
	table->process_count++;
	return &TAKE(process)->leader;
}

static struct thread *add_other(struct task_table *table, struct process *process, int32_t tid)
{
	AUTO_FREE struct thread *thread = malloc(sizeof(*thread));

	if (!enter(table, process, thread, tid))
		return NULL;
	LIST_INSERT_HEAD(&process->others, thread, sibling);
	return TAKE(thread);
}

struct thread *task_table_add(struct task_table *table, int32_t pid, int32_t tid)
{
	struct thread *leader = task_table_find(table, pid), *thread = task_table_find(table, tid);

	if ((leader && leader->process->leader.tid != pid) ||
	    (thread && thread->process->leader.tid != pid)) {
		task_table_recheck(table, pid);
		task_table_recheck(table, tid);
		return NULL;
	}
	if (thread)
		return thread;
	if (!leader)
		leader = add_process(table, pid);
	return !leader || tid == pid ? leader : add_other(table, leader->process, tid);
}

static void stop_keeping(struct task_table *table, struct thread *thread)
{
	if (!thread->kept)
		return;
	TAILQ_REMOVE(&table->by_use, thread, by_use);
	table->kept_count--;
	thread->kept = false;
}

static void leave(struct task_table *table, struct thread *thread)
{
	stop_keeping(table, thread);
	procfs_close_thread(&thread->files);
	TAILQ_REMOVE(&table->by_age, thread, by_age);
	map_remove(&table->threads, (uint32_t)thread->tid);
	thread->process->thread_count--;
}

static void remove_other(struct task_table *table, struct thread *thread)
{
	leave(table, thread);
	LIST_REMOVE(thread, sibling);
	free(thread);
}

void task_table_remove(struct task_table *table, struct thread *thread)
{
	struct process *process = thread->process;

	if (thread != &process->leader) {
		remove_other(table, thread);
		return;
	}
	for (struct thread *other = LIST_FIRST(&process->others), *next; other; other = next) {
		next = LIST_NEXT(other, sibling);
		remove_other(table, other);
	}
	leave(table, thread);
	LIST_REMOVE(process, link);
	table->process_count--;
	free(process->cgroup);
	free(process);
}

void task_table_note_read(struct task_table *table, struct thread *thread, bool ran)
{
	size_t room = table->procfs.view->spare_descriptors / THREAD_FILES_DESCRIPTORS;
	bool often =
		ran && thread->active_second > 0 && table->second - thread->active_second <= KEPT_SECONDS;

	if (ran)
		thread->active_second = table->second;
	thread->read_second = table->second;
	TAILQ_REMOVE(&table->by_age, thread, by_age);
	TAILQ_INSERT_TAIL(&table->by_age, thread, by_age);
	stop_keeping(table, thread);
	if (often && table->kept_count < KEPT_MAX && table->kept_count < room) {
		TAILQ_INSERT_TAIL(&table->by_use, thread, by_use);
		table->kept_count++;
		thread->kept = true;
	} else {
		procfs_close_thread(&thread->files);
	}
}

void task_table_close_unused(struct task_table *table)
{
	struct thread *thread;

	while ((thread = TAILQ_FIRST(&table->by_use)) && table->second - thread->read_second > KEPT_SECONDS) {
		stop_keeping(table, thread);
		procfs_close_thread(&thread->files);
	}
}
