/* The processes that waited or were waited for in one second, with the names that their rows need. */
#pragma once

#include "base/map.h"
#include "sources/sched/shared.h"

#include <obstack.h>

struct home {
	const char *cgroup, *workload_cgroup, *workload; /* NULL if unknown */
};

/* A process, or a kind: all processes of one name, owner and workload. */
struct party {
	int32_t pid;      /* 0 for a kind */
	int32_t live_pid; /* it, or else its parent, or 0: a process in /proc that is in the same cgroups */
	double uid;       /* NAN if unknown */
	bool guarded, ended;
	char name[THREAD_NAME_SIZE];
	struct home home;
	const char *place; /* as in model/place.h */
	struct party *kind, *next;

	/* For wait_rows.c. */
	bool pooled; /* some waits of this kind are not known by process */
	unsigned ended_count, long_waiters;
	int64_t wait_ns, blamed_ns, quota_ns, sent_ns, longest_ns;
	uint64_t waits;
	struct quota *quota;
};

struct parties {
	const struct sched_shared *shared;
	bool legacy; /* cgroup v1 is in use, of which BPF tells nothing */
	unsigned lookups_left;
	struct party *first; /* of a list of all, kinds included */
	struct map by_process, kinds, homes, found;
	struct obstack memory;
};

void parties_init(struct parties *parties, const struct sched_shared *shared, bool legacy);
void parties_done(struct parties *parties);

/* Returns the thread's process, after adding it if it is new. NULL if there was no time to ask /proc. */
struct party *parties_add(struct parties *parties, struct thread_facts *facts);

/* The same for one that was added. If the thread has another owner, the process becomes guarded. */
struct party *parties_find(const struct parties *parties, const struct thread_facts *facts);

/* Gives every process its `kind`. Add none afterwards. */
void parties_group(struct parties *parties);
