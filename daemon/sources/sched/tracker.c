#include "sources/sched/tracker.h"

#include "base/clock.h"
#include "model/task.h"

#include <hwmond/cleanup.h>

/* The kernel's TASK_REPORT bits, lowest first. */
#define STATE_LETTERS "SDTtXZPI"
#define STATE_ENDED 0x30 /* X or Z */

/*
 * A thread can be woken just before it leaves its CPU to sleep, and then gets no second wake-up. One that
 * ran for longer than this after the wake-up has used it.
 */
#define EARLY_WAKEUP_MAX_NS (100 * NS_PER_US)

/* No CPU stays idle for this long while a thread waits for it. */
#define IDLE_EXIT_MAX_NS (10 * NS_PER_MS)

/* A thread's end can go unseen, as when it takes its leader's id in exec. So the long silent are dropped. */
#define SILENCE_MAX_NS (600 * NS_PER_S)

enum thread_phase {
	PHASE_UNKNOWN, /* or asleep */
	PHASE_RUNNING,
	PHASE_RUNNING_WOKEN,
	PHASE_WOKEN,
	PHASE_PREEMPTED,
	PHASE_ENDED,
};

struct traced_thread {
	int32_t tid;
	int16_t last_cpu; /* -1 if unknown */
	uint8_t phase;
	bool active;
	int64_t seen_ns; /* in the waiting phases, also the start of the wait */
	int64_t wait_ns;
	uint32_t voluntary_switches, preempted_switches;
	struct traced_thread *next_active;
	uint32_t named_in; /* the latest chunk of the log that has this name */
	char name[TRACE_NAME_SIZE];
	uint64_t cpus[];
};

struct tracker *tracker_new(size_t cpu_count, size_t log_bytes)
{
	struct tracker *tracker = calloc(1, sizeof(*tracker));

	if (!tracker)
		return NULL;
	tracker->cpu_count = cpu_count;
	tracker->cpu_words = (cpu_count + 63) / 64;
	tracker->counts = calloc(cpu_count, sizeof(*tracker->counts));
	tracker->running = calloc(cpu_count, sizeof(*tracker->running));
	if (tracker->counts && tracker->running && event_log_init(&tracker->log, log_bytes) == 0)
		return tracker;
	tracker_free(tracker);
	return NULL;
}

void tracker_free(struct tracker *tracker)
{
	if (!tracker)
		return;
	event_log_done(&tracker->log);
	map_clear(&tracker->threads, free);
	free(tracker->activity.threads);
	free(tracker->running);
	free(tracker->counts);
	free(tracker);
}

static __attribute__((noinline)) struct traced_thread *add_thread(struct tracker *tracker, int32_t tid)
{
	struct traced_thread *thread = NULL;

	if (tracker->threads.count < TASKS_MAX)
		thread = calloc(1, sizeof(*thread) + tracker->cpu_words * sizeof(uint64_t));
	if (!thread || map_put(&tracker->threads, (uint32_t)tid, thread) < 0) {
		tracker->complete = false;
		free(thread);
		return NULL;
	}
	thread->tid = tid;
	thread->last_cpu = -1;
	return thread;
}

/* Returns NULL for the idle task, and when the table is full. */
static inline struct traced_thread *meet_thread(struct tracker *tracker, int32_t tid)
{
	struct traced_thread *thread;

	if (tid <= 0)
		return NULL;
	thread = map_get(&tracker->threads, (uint32_t)tid);
	if (!thread && !(thread = add_thread(tracker, tid)))
		return NULL;
	if (thread->seen_ns < tracker->trusted_ns) {
		thread->phase = PHASE_UNKNOWN;
		thread->last_cpu = -1;
	}
	if (!thread->active) {
		thread->active = true;
		thread->next_active = tracker->active;
		tracker->active = thread;
		tracker->active_count++;
	}
	return thread;
}

static inline void log_name(struct tracker *tracker, struct traced_thread *thread, int32_t tid,
                            const char *name)
{
	if (thread && thread->named_in == tracker->log.newest &&
	    memcmp(thread->name, name, TRACE_NAME_SIZE) == 0)
		return;
	if (thread) {
		thread->named_in = tracker->log.newest;
		memcpy(thread->name, name, TRACE_NAME_SIZE);
	}
	if (tid != 0)
		event_log_name(&tracker->log, tid, name);
}

static inline void note_cpu(struct traced_thread *thread, unsigned cpu)
{
	thread->cpus[cpu / 64] |= UINT64_C(1) << cpu % 64;
	thread->last_cpu = (int16_t)cpu;
}

static inline void leave_cpu(struct traced_thread *thread, unsigned cpu, const struct page_event *event)
{
	note_cpu(thread, cpu);
	thread->voluntary_switches += event->state != 0;
	thread->preempted_switches += event->state == 0;
	if (event->state == 0) {
		thread->phase = PHASE_PREEMPTED;
	} else if (event->state & STATE_ENDED) {
		thread->phase = PHASE_ENDED;
		thread->last_cpu = -1;
	} else if (thread->phase == PHASE_RUNNING_WOKEN &&
	           event->time_ns - thread->seen_ns < EARLY_WAKEUP_MAX_NS) {
		thread->phase = PHASE_WOKEN;
	} else {
		thread->phase = PHASE_UNKNOWN;
	}
	thread->seen_ns = event->time_ns;
}

static inline void get_cpu(struct tracker *tracker, struct traced_thread *thread, unsigned cpu,
                           int64_t time_ns)
{
	/* What looks like a wait beside an idle CPU may have been a run on one that is not traced. */
	bool maybe_ran =
		tracker->partial && tracker->counts[cpu].left_idle_ns - IDLE_EXIT_MAX_NS > thread->seen_ns;

	if ((thread->phase == PHASE_WOKEN || thread->phase == PHASE_PREEMPTED) && !maybe_ran) {
		int64_t wait_ns = time_ns > thread->seen_ns ? time_ns - thread->seen_ns : 0;

		tracker->waits.bins[histogram_bin(wait_ns)]++;
		tracker->waits.count++;
		tracker->waits.total_ns += wait_ns;
		if (wait_ns > tracker->waits.max_ns)
			tracker->waits.max_ns = wait_ns;
		thread->wait_ns = (int64_t)((uint64_t)thread->wait_ns + wait_ns);
	}
	tracker->counts[cpu].migrations += thread->last_cpu >= 0 && thread->last_cpu != (int)cpu;
	note_cpu(thread, cpu);
	thread->phase = PHASE_RUNNING;
	thread->seen_ns = time_ns;
}

static inline void add_switch(struct tracker *tracker, unsigned cpu, const struct page_event *event)
{
	struct traced_thread *previous = meet_thread(tracker, event->pid);
	struct traced_thread *next = meet_thread(tracker, event->next_pid);
	enum switch_kind kind = event->state ? SWITCH_VOLUNTARY : SWITCH_PREEMPTED;

	tracker->counts[cpu].switches[event->pid == 0 ? SWITCH_IDLE : kind]++;
	if (event->pid == 0)
		tracker->counts[cpu].left_idle_ns = event->time_ns;
	tracker->running[cpu] = event->next_pid;
	if (previous)
		leave_cpu(previous, cpu, event);
	if (next)
		get_cpu(tracker, next, cpu, event->time_ns);
	if (!event_log_reserve(&tracker->log, event->time_ns))
		return;
	log_name(tracker, previous, event->pid, event->name);
	log_name(tracker, next, event->next_pid, event->next_name);
	event_log_add(&tracker->log,
	              (struct log_record){
			      .kind = EVENT_SWITCH,
			      .cpu = cpu,
			      .state = event->state ? STATE_LETTERS[__builtin_ctz(event->state)] : 'R',
			      .pid = event->pid,
			      .next_pid = event->next_pid,
		      });
}

static inline void add_wakeup(struct tracker *tracker, unsigned cpu, const struct page_event *event)
{
	struct traced_thread *thread = meet_thread(tracker, event->next_pid);

	tracker->counts[cpu].wakeups++;
	if (thread && event->tracepoint == TRACEPOINT_WAKEUP_NEW) {
		thread->phase = PHASE_UNKNOWN;
		thread->last_cpu = -1;
	}
	/* A thread that was preempted on its way to sleep is waiting already. */
	if (thread && thread->phase != PHASE_PREEMPTED) {
		bool running = thread->phase == PHASE_RUNNING || thread->phase == PHASE_RUNNING_WOKEN;

		thread->phase = running ? PHASE_RUNNING_WOKEN : PHASE_WOKEN;
		thread->seen_ns = event->time_ns;
	}
	if (!event_log_reserve(&tracker->log, event->time_ns))
		return;
	log_name(tracker, thread, event->next_pid, event->next_name);
	event_log_add(&tracker->log, (struct log_record){
					     .kind = EVENT_WAKEUP,
					     .cpu = cpu,
					     .pid = event->pid,
					     .next_pid = event->next_pid,
				     });
}

void tracker_add_all(struct tracker *tracker, unsigned cpu, const struct page_event *events, size_t count)
{
	for (const struct page_event *event = events; event < events + count; event++)
		if (event->tracepoint == TRACEPOINT_SWITCH)
			add_switch(tracker, cpu, event);
		else if (!tracker->throttled)
			add_wakeup(tracker, cpu, event);
}

void tracker_gap(struct tracker *tracker, int64_t until_ns)
{
	tracker->complete = false;
	if (until_ns > tracker->trusted_ns)
		tracker->trusted_ns = until_ns;
	memset(tracker->running, 0, tracker->cpu_count * sizeof(*tracker->running));
}

void tracker_lose(struct tracker *tracker, unsigned cpu, uint64_t count, int64_t from_ns, int64_t until_ns)
{
	struct cpu_counts *counts = &tracker->counts[cpu];

	counts->lost += count;
	if (until_ns > from_ns)
		counts->lost_ns = (int64_t)((uint64_t)counts->lost_ns + (until_ns - from_ns));
	tracker_gap(tracker, until_ns);
}

/* Drops the threads last seen before a time. None may be on the active list. */
static void prune(struct tracker *tracker, int64_t before_ns)
{
	struct traced_thread *thread, *dropped = NULL;

	for (size_t cursor = 0; (thread = map_next(&tracker->threads, &cursor));)
		if (thread->seen_ns < before_ns) {
			thread->next_active = dropped;
			dropped = thread;
		}
	while ((thread = dropped)) {
		dropped = thread->next_active;
		free(map_remove(&tracker->threads, (uint32_t)thread->tid));
	}
}

/* Moves the active list into one block: the entries, then their CPU sets. */
static void collect_activity(struct tracker *tracker)
{
	size_t count = tracker->active_count, set_size = tracker->cpu_words * sizeof(uint64_t);
	struct activity *activity = &tracker->activity;
	struct traced_thread *thread;

	free(activity->threads);
	*activity = (struct activity){ .cpu_words = tracker->cpu_words };
	activity->threads = calloc(count + 1, sizeof(*activity->threads) + set_size);
	activity->complete = tracker->complete && !tracker->partial && activity->threads;
	while ((thread = tracker->active)) {
		if (activity->threads) {
			void *cpus = (char *)(activity->threads + count) + activity->count * set_size;

			activity->threads[activity->count++] =
				(struct thread_activity){ thread->tid, thread->voluntary_switches,
				                          thread->preempted_switches, thread->wait_ns,
				                          memcpy(cpus, thread->cpus, set_size) };
		}
		tracker->active = thread->next_active;
		thread->active = false;
		thread->wait_ns = thread->voluntary_switches = thread->preempted_switches = 0;
		memset(thread->cpus, 0, set_size);
		if (thread->phase == PHASE_ENDED)
			free(map_remove(&tracker->threads, (uint32_t)thread->tid));
	}
	tracker->active_count = 0;
}

const struct activity *tracker_take_activity(struct tracker *tracker, int64_t now_ns)
{
	/* A thread that kept its CPU all the time made no event. */
	for (size_t cpu = 0; cpu < tracker->cpu_count; cpu++) {
		struct traced_thread *thread = map_get(&tracker->threads, (uint32_t)tracker->running[cpu]);

		if (thread)
			note_cpu(meet_thread(tracker, thread->tid), cpu);
	}
	collect_activity(tracker);
	if (!tracker->complete) {
		prune(tracker, tracker->trusted_ns);
	} else if (now_ns - tracker->pruned_ns > SILENCE_MAX_NS) {
		prune(tracker, now_ns - SILENCE_MAX_NS);
		tracker->pruned_ns = now_ns;
	}
	tracker->complete = tracker->trusted_ns <= now_ns;
	return &tracker->activity;
}
