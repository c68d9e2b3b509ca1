#include "sources/tasks/noticing.h"

#include "sources/tasks/endings.h"
#include "sources/tasks/reading.h"

/* Makes a thread due, first adding it if it is new. Returns NULL if it has ended, or there is no room. */
static struct thread *notice(struct known_tasks *known, int32_t tid)
{
	struct thread *thread = known_tasks_find(known, tid);
	struct proc_status status;
	int r = thread || known->full ? -ESRCH : procfs_find_status(&known->procfs, tid, &status);

	if (r == 0)
		thread = known_tasks_add(known, status.pid, tid);
	else if (r == -EMFILE || r == -ENFILE || r == -ENOMEM)
		known->incomplete = true;
	if (thread)
		known_tasks_make_due(known, thread);
	return thread;
}

void noticing_rechecks(struct known_tasks *known)
{
	AUTO_FREE int32_t *tids = TAKE(known->recheck);
	size_t count = known->recheck_count;

	known->recheck_count = known->recheck_capacity = 0;
	for (size_t i = 0; i < count; i++) {
		struct thread *thread = known_tasks_find(known, tids[i]);

		if (thread)
			thread->recheck = false;

		if (thread && thread->zombie && !reading_would_differ(known, thread))
			known_tasks_recheck(known, tids[i]);
		else
			notice(known, tids[i]);
	}
}

/* BPF names the process, so only that is looked up in /proc. */
static struct thread *notice_counted(struct known_tasks *known, const struct thread_facts *facts)
{
	struct thread *thread = known_tasks_find(known, facts->tid);

	if (!thread || thread->process->leader.tid != facts->pid)
		thread = notice(known, facts->pid) ? known_tasks_add(known, facts->pid, facts->tid) : NULL;
	if (thread)
		known_tasks_make_due(known, thread);
	return thread;
}

void noticing_activity(const struct round *round, const struct activity *activity)
{
	struct known_tasks *known = round->known;

	for (const struct thread_activity *seen = activity->threads;
	     seen < activity->threads + activity->count; seen++) {
		struct thread *thread =
			round->counted ? notice_counted(known, seen->facts) : notice(known, seen->tid);
		const struct thread_activity *stray = seen;

		/* An id can have two holders in a second. A thread that has been read is the earlier one. */
		if (thread && (!thread->activity ||
		               (thread->seen ? !thread->activity->facts->ended : !seen->facts->ended))) {
			stray = thread->activity;
			thread->activity = seen;
		}
		/* One that has not ended yet may only have found no room. */
		if (stray && (stray->facts->ended || (!thread && !known->incomplete)))
			endings_add_stray(round->endings, stray);
	}
	endings_attach_strays(round);
}
