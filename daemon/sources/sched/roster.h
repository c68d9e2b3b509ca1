/* The threads that the BPF program follows, from the records in its ring buffer. */
#pragma once

#include "base/map.h"
#include "sources/sched/activity.h"
#include "sources/sched/hook_maps.h"

struct followed {
	struct thread_facts facts;
	struct thread_totals totals; /* as last reported, and so are the next two */
	uint32_t waits;
	uint16_t bins[HOOK_THREAD_BINS];
	uint32_t slot;
	bool ending; /* it is among the endings, and its slot may be another's */
	struct followed *next_gone;
};

/* A thread's last figures. Its facts say that it has ended only once these are reported. */
struct ending {
	struct followed *followed;
	struct hook_thread thread;
	bool process_ended;
};

struct roster {
	const struct hook_maps *maps;
	struct followed **by_slot;
	struct map by_tid, cgroups;
	struct ending *endings; /* since the caller last set the count to 0 */
	size_t ending_count, ending_capacity;
	struct followed *gone[2]; /* in this second, and in the last */
	uint64_t dropped;         /* records for which there was no room. It only grows */
};

/* Passes over what the ring holds. roster_done() is due even after a failure. */
int roster_init(struct roster *roster, const struct hook_maps *maps);
void roster_done(struct roster *roster);

/* Frees nothing, so what the last activity points to stays valid. */
void roster_drain(struct roster *roster);

/* It can still be found until the second call of roster_age() from now: others may have waited for it. */
void roster_forget(struct roster *roster, struct followed *followed);
void roster_age(struct roster *roster);
