#include "sources/tasks/admission.h"

#include "base/file.h"
#include "sources/tasks/rows.h"

#define LOOKS_PER_ROUND 1024 /* among the traced, and again among the processes */
#define VICTIM_SEARCH_MAX 1024
#define IDLE_SHARE 0.01 /* of a CPU */

static bool can_give_way(const struct thread *thread)
{
	const struct process *process = thread->process;

	if (thread->rates.run_ns >= IDLE_SHARE)
		return false;
	return thread != &process->leader ? !thread->due : !process->due && process->thread_count == 1;
}

/* The thread that was read longest ago is the one that has been idle for longest. */
static bool evict_one(const struct round *round)
{
	struct thread *thread;
	size_t searched = 0;

	TAILQ_FOREACH(thread, &round->known->by_age, by_age) {
		if (can_give_way(thread)) {
			rows_remove(round, thread);
			return true;
		}
		if (++searched == VICTIM_SEARCH_MAX)
			break;
	}
	return false;
}

/* Returns whether it had to look. */
static bool admit_if_running(const struct round *round, int32_t tid)
{
	struct known_tasks *known = round->known;
	struct proc_status status;

	if (known_tasks_find(known, tid))
		return false;
	if (procfs_find_status(&known->procfs, tid, &status) < 0 || status.state != 'R')
		return true;
	/* A thread needs its process, which may be the next to give way. */
	while (known->threads.count + (status.pid != tid) >= known->max)
		if (!evict_one(round))
			return true;
	known_tasks_add(known, status.pid, tid);
	return true;
}

static void admit_traced(const struct round *round, const struct activity *activity)
{
	size_t first = (size_t)round->known->second * LOOKS_PER_ROUND;

	for (size_t i = 0, looks = 0; i < activity->count && looks < LOOKS_PER_ROUND; i++)
		looks += admit_if_running(round, activity->threads[(first + i) % activity->count].tid);
}

/* Goes on where the last round stopped. */
static void admit_listed(const struct round *round)
{
	struct known_tasks *known = round->known;
	AUTO(closedir) DIR *dir = file_list(known->procfs.fd, ".");
	size_t looks = 0;

	FOREACH_DIRENT(entry, dir) {
		int pid = parse_numbered_name(entry->d_name, "");

		if (pid > known->last_looked_at &&
		    (looks += admit_if_running(round, pid)) == LOOKS_PER_ROUND) {
			known->last_looked_at = pid;
			return;
		}
	}
	known->last_looked_at = 0;
}

void admission_run(const struct round *round, const struct activity *activity)
{
	if (!round->known->full)
		return;
	if (activity)
		admit_traced(round, activity);
	admit_listed(round);
}

uint32_t admission_left_out(const struct known_tasks *known)
{
	const struct process *process;
	uint32_t count = known->refused_processes;

	if (!known->full)
		return 0;
	LIST_FOREACH(process, &known->processes, link)
		if (process->kernel_thread_count > process->thread_count)
			count += process->kernel_thread_count - process->thread_count;
	return count;
}
