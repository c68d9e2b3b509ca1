/* Folds trace events, given in order of time, into counts, run-queue waits and the log of single events. */
#pragma once

#include "base/map.h"
#include "sources/sched/activity.h"
#include "sources/sched/event_log.h"
#include "sources/sched/page.h"
#include "sources/sched/period.h"
#include "sources/sched/run_log.h"

#define LOGGED_NAMES 256

/* A name that a chunk of the log already has. */
struct logged_name {
	int32_t tid;
	uint32_t chunk;
	char name[TRACE_NAME_SIZE];
};

struct tracker {
	size_t cpu_count, cpu_words;
	struct cpu_counts *counts; /* by CPU number */
	struct waits waits;
	struct event_log log;
	bool throttled; /* the caller sets it: wake-ups that still arrive are outside the traced time */
	bool partial;   /* the caller sets it: threads also run on CPUs that are not traced */
	bool logs_only; /* the caller sets it: no thread is followed, so there are no waits or migrations */

	int32_t *running;     /* by CPU number; 0 if idle or unknown */
	struct run_log *runs; /* by CPU number */
	struct map threads, blames;
	uint64_t serial; /* numbers the waits that someone is blamed for */
	struct traced_thread *dropped;
	struct traced_thread *active; /* those seen since the activity was last taken */
	size_t active_count;
	int64_t trusted_ns; /* what was learnt of a thread before this time may be out of date */
	int64_t pruned_ns;
	bool complete;
	struct activity activity;
	struct logged_name names[LOGGED_NAMES];
};

/* For CPUs 0 to cpu_count - 1, with a log of at most log_bytes. Returns NULL when out of memory. */
struct tracker *tracker_new(size_t cpu_count, size_t log_bytes);
void tracker_free(struct tracker *tracker);

void tracker_add_all(struct tracker *tracker, unsigned cpu, const struct page_event *events, size_t count);

/* Some events up to until_ns will never be added. No wait or migration is measured across that time. */
void tracker_gap(struct tracker *tracker, int64_t until_ns);

/* One CPU's events from from_ns to until_ns were overwritten. A count of 0 is unknown. */
void tracker_lose(struct tracker *tracker, unsigned cpu, uint64_t count, int64_t from_ns, int64_t until_ns);

/* Returns the activity since the previous call, valid until the next, and forgets threads that ended. */
const struct activity *tracker_take_activity(struct tracker *tracker, int64_t now_ns);
