/* The known processes and threads, and which of them must be read this second. */
#pragma once

#include "base/map.h"
#include "sources/sched/activity.h"
#include "sources/tasks/disk.h"
#include "sources/tasks/membership.h"
#include "sources/tasks/metrics.h"
#include "sources/tasks/namespaces.h"

#include <math.h>
#include <sys/queue.h>

#define SWEEP_AGE_MIN 3 /* seconds */

struct thread_counters {
	uint64_t run_ns, wait_ns, voluntary_switches, preempted_switches;
};

/* What the counters gained. Unknown is NAN. */
struct amounts {
	double run_ns, wait_ns, voluntary_switches, preempted_switches;
};

#define AMOUNTS_UNKNOWN ((struct amounts){ NAN, NAN, NAN, NAN })

struct thread {
	int32_t tid;
	bool due;     /* to be read this second */
	bool seen;    /* it has been read, so what follows is valid */
	bool listed;  /* the server has a row for it */
	bool foreign; /* its credentials are not plainly those of its process */
	bool kept;    /* its files are open */
	bool zombie;  /* it has ended, and waits for its parent */
	bool recheck; /* it is on that list */
	bool newborn; /* it started while hwmond watched, so the trace has its whole life */
	bool unread;  /* its counters are BPF's, and its row is out of date */
	int8_t nice;
	int64_t read_second, active_second, detailed_second;
	int64_t counted_second,
		found_second;    /* when it last counted towards its process, and was in a listing */
	int64_t behind_since_ns; /* 0 unless it has been waiting for its turn to be read since then */
	struct amounts rates;    /* at its last reading, in each nanosecond */
	uint64_t start_ticks;    /* valid once `detailed_second` is not 0 */
	struct thread_counters counters;
	const struct thread_activity *activity; /* from this second's trace, if it is due */
	struct thread_files files;
	struct process *process;
	LIST_ENTRY(thread) sibling;
	TAILQ_ENTRY(thread) by_age, by_use;
};

struct process {
	struct thread leader; /* its tid is the pid */
	LIST_HEAD(, thread) others;
	uint32_t thread_count, kernel_thread_count; /* those that are known, and all */
	uint32_t uid;
	bool due, listed;
	bool polled;  /* the trace cannot say which of its threads ran */
	bool owned;   /* by `uid`, when it was last read */
	bool guarded; /* as the server was last told */
	int64_t read_ns;
	uint64_t run_ns; /* here and below, threads that ended are included */
	double voluntary_switches, preempted_switches;
	bool has_had_threads, has_reaped;
	bool has_unread; /* threads */
	int32_t parent_pid;
	double rss_bytes;
	char name[PROC_NAME_MAX];
	char state;
	char short_affinity[15]; /* empty if it does not fit */
	struct disk_counters disk;
	uint64_t cgroup_id;            /* as BPF last saw it */
	struct membership *membership; /* these three may be NULL */
	struct place *place;
	char *command_line;
	struct stray *strays; /* of this round; see endings.h */
	struct process *next_due;
	LIST_ENTRY(process) link;
};

struct known_tasks {
	const struct tasks_settings *settings;
	struct procfs procfs;
	struct namespaces namespaces;
	struct map threads; /* by tid */
	LIST_HEAD(, process) processes;
	size_t process_count;
	TAILQ_HEAD(, thread) by_age; /* every thread, the one read longest ago first */
	TAILQ_HEAD(, thread) by_use; /* the same for those whose files are kept open */
	size_t kept_count;
	struct process *due;
	int64_t second;   /* counts the updates, from 1 */
	int32_t *recheck; /* threads to look at next second, whatever the trace says */
	size_t recheck_count, recheck_capacity;
	bool incomplete;            /* something could not be added, so /proc must be listed again */
	bool full;                  /* for lack of room under `max` */
	size_t max;                 /* threads, leaders included */
	uint32_t refused_processes; /* at the last listing of /proc */
	int32_t last_looked_at;     /* for admission.c */
	double load, usual_load;    /* for turns.c */
};

/* known_tasks_done() is due even after a failure. */
int known_tasks_init(struct known_tasks *known, int root_fd, const struct proc_view *view,
                     const struct tasks_settings *settings);
void known_tasks_done(struct known_tasks *known);

static inline struct thread *known_tasks_find(const struct known_tasks *known, int32_t tid)
{
	return map_get(&known->threads, (uint32_t)tid);
}

/*
 * Returns that thread of that process, after adding either if it is new, and making what is new due. Returns
 * NULL if there is no room, or while an id is still held by a thread that has ended.
 */
struct thread *known_tasks_add(struct known_tasks *known, int32_t pid, int32_t tid);

/* Removing a leader removes its process, which must not be on the due list. */
void known_tasks_remove(struct known_tasks *known, struct thread *thread);

/* Also makes its process due, and with it the leader. */
void known_tasks_make_due(struct known_tasks *known, struct thread *thread);

void known_tasks_recheck(struct known_tasks *known, int32_t tid);

/*
 * Notes that the thread was just read through its files. They stay open if it runs often and there is
 * room.
 */
void known_tasks_note_read(struct known_tasks *known, struct thread *thread, bool ran);

/* Closes the files of threads that have become quiet. */
void known_tasks_close_unused(struct known_tasks *known);
