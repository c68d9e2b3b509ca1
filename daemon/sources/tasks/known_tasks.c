#include "sources/tasks/known_tasks.h"

#include "base/array.h"

#include <hwmond/cleanup.h>

/* Open files halve the cost of a reading, and hold about 10 KiB of kernel memory for each thread. */
#define KEPT_MAX 256
#define KEPT_SECONDS 10

int known_tasks_init(struct known_tasks *known, int root_fd, const struct proc_view *view,
                     const struct tasks_settings *settings)
{
	int r;

	*known = (struct known_tasks){ settings, .max = settings->max_tasks };
	TAILQ_INIT(&known->by_age);
	TAILQ_INIT(&known->by_use);
	r = procfs_open(&known->procfs, root_fd, view);
	namespaces_init(&known->namespaces, &known->procfs);
	return r;
}

void known_tasks_done(struct known_tasks *known)
{
	while (!LIST_EMPTY(&known->processes))
		known_tasks_remove(known, &LIST_FIRST(&known->processes)->leader);
	map_clear(&known->threads, NULL);
	free(known->recheck);
	namespaces_done(&known->namespaces);
	procfs_close(&known->procfs);
}

void known_tasks_make_due(struct known_tasks *known, struct thread *thread)
{
	struct process *process = thread->process;

	thread->due = true;
	if (process->due)
		return;
	process->due = true;
	process->next_due = known->due;
	known->due = process;
}

void known_tasks_recheck(struct known_tasks *known, int32_t tid)
{
	struct thread *thread = known_tasks_find(known, tid);

	if (thread && thread->recheck)
		return;
	if (ARRAY_RESERVE(known->recheck, known->recheck_capacity, known->recheck_count + 1) < 0) {
		known->incomplete = true;
		return;
	}
	known->recheck[known->recheck_count++] = tid;
	if (thread)
		thread->recheck = true;
}

static bool enter(struct known_tasks *known, struct process *process, struct thread *thread, int32_t tid)
{
	bool full = known->threads.count >= known->max;

	if (full || !process || !thread || map_put(&known->threads, (uint32_t)tid, thread) < 0) {
		known->full |= full;
		known->incomplete = true;
		return false;
	}
	*thread = (struct thread){ .tid = tid, .files = THREAD_FILES_CLOSED, .process = process };
	process->thread_count++;
	TAILQ_INSERT_TAIL(&known->by_age, thread, by_age);
	known_tasks_make_due(known, thread);
	return true;
}

static struct thread *add_process(struct known_tasks *known, int32_t pid)
{
	AUTO_FREE struct process *process = calloc(1, sizeof(*process));

	if (!enter(known, process, process ? &process->leader : NULL, pid))
		return NULL;
	LIST_INSERT_HEAD(&known->processes, process, link);
	known->process_count++;
	return &TAKE(process)->leader;
}

static struct thread *add_other(struct known_tasks *known, struct process *process, int32_t tid)
{
	AUTO_FREE struct thread *thread = malloc(sizeof(*thread));

	if (!enter(known, process, thread, tid))
		return NULL;
	LIST_INSERT_HEAD(&process->others, thread, sibling);
	process->has_had_threads = true;
	return TAKE(thread);
}

struct thread *known_tasks_add(struct known_tasks *known, int32_t pid, int32_t tid)
{
	struct thread *leader = known_tasks_find(known, pid), *thread = known_tasks_find(known, tid);

	if ((leader && leader->process->leader.tid != pid) ||
	    (thread && thread->process->leader.tid != pid)) {
		known_tasks_recheck(known, pid);
		known_tasks_recheck(known, tid);
		return NULL;
	}
	if (thread)
		return thread;
	if (!leader)
		leader = add_process(known, pid);
	return !leader || tid == pid ? leader : add_other(known, leader->process, tid);
}

static void stop_keeping(struct known_tasks *known, struct thread *thread)
{
	if (!thread->kept)
		return;
	TAILQ_REMOVE(&known->by_use, thread, by_use);
	known->kept_count--;
	thread->kept = false;
}

static void leave(struct known_tasks *known, struct thread *thread)
{
	stop_keeping(known, thread);
	procfs_close_thread(&thread->files);
	TAILQ_REMOVE(&known->by_age, thread, by_age);
	map_remove(&known->threads, (uint32_t)thread->tid);
	thread->process->thread_count--;
}

static void remove_other(struct known_tasks *known, struct thread *thread)
{
	leave(known, thread);
	LIST_REMOVE(thread, sibling);
	free(thread);
}

void known_tasks_remove(struct known_tasks *known, struct thread *thread)
{
	struct process *process = thread->process;

	if (thread != &process->leader) {
		remove_other(known, thread);
		return;
	}
	for (struct thread *other = LIST_FIRST(&process->others), *next; other; other = next) {
		next = LIST_NEXT(other, sibling);
		remove_other(known, other);
	}
	leave(known, thread);
	LIST_REMOVE(process, link);
	known->process_count--;
	free(process->membership);
	free(process->place);
	free(process->command_line);
	free(process);
}

void known_tasks_note_read(struct known_tasks *known, struct thread *thread, bool ran)
{
	size_t room = known->procfs.view->spare_descriptors / THREAD_FILES_DESCRIPTORS;
	bool often =
		ran && thread->active_second > 0 && known->second - thread->active_second <= KEPT_SECONDS;

	if (ran)
		thread->active_second = known->second;
	thread->read_second = known->second;
	TAILQ_REMOVE(&known->by_age, thread, by_age);
	TAILQ_INSERT_TAIL(&known->by_age, thread, by_age);
	stop_keeping(known, thread);
	if (often && known->kept_count < KEPT_MAX && known->kept_count < room) {
		TAILQ_INSERT_TAIL(&known->by_use, thread, by_use);
		known->kept_count++;
		thread->kept = true;
	} else {
		procfs_close_thread(&thread->files);
	}
}

void known_tasks_close_unused(struct known_tasks *known)
{
	struct thread *thread;

	while ((thread = TAILQ_FIRST(&known->by_use)) && known->second - thread->read_second > KEPT_SECONDS) {
		stop_keeping(known, thread);
		procfs_close_thread(&thread->files);
	}
}
