#include "sources/sched/tracker.h"

#include "base/clock.h"
#include "common/tables/tasks.h"

#include <hwmond/cleanup.h>
#include <sys/param.h>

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

/* Pairs of threads in one second. What does not fit is blamed on nobody. */
#define BLAMES_MAX 65536

struct traced_thread {
	int32_t tid;
	int16_t last_cpu; /* -1 if unknown */
	uint8_t phase;
	bool active;
	int64_t seen_ns;    /* in the waiting phases, also the start of the wait */
	int64_t running_ns; /* its time on a CPU is counted up to here */
	int64_t run_ns, wait_ns;
	uint32_t voluntary_switches, preempted_switches;
	uint32_t owed_ns, owed_count; /* short waits that nobody is blamed for yet */
	struct traced_thread *next_active;
	struct thread_facts facts;
	struct thread_totals totals;
	struct wait_spread waits;
	uint64_t cpus[];
};

struct blame_sum {
	struct blame blame;
	uint64_t serial, share_ns; /* the latest wait that it was part of, and that part */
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
	tracker->runs = calloc(cpu_count, sizeof(*tracker->runs));
	if (tracker->counts && tracker->running && tracker->runs &&
	    event_log_init(&tracker->log, log_bytes) == 0)
		return tracker;
	tracker_free(tracker);
	return NULL;
}

static void free_list(struct traced_thread *thread)
{
	for (struct traced_thread *next; thread; thread = next) {
		next = thread->next_active;
		free(thread);
	}
}

void tracker_free(struct tracker *tracker)
{
	if (!tracker)
		return;
	event_log_done(&tracker->log);
	map_clear(&tracker->threads, free);
	map_clear(&tracker->blames, free);
	free_list(tracker->dropped);
	free(tracker->activity.threads);
	free(tracker->activity.blames);
	free(tracker->runs);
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
	thread->tid = thread->facts.tid = tid;
	thread->last_cpu = -1;
	return thread;
}

/* Returns NULL for the idle task, when the table is full, and when no thread is followed. */
static inline struct traced_thread *meet_thread(struct tracker *tracker, int32_t tid)
{
	struct traced_thread *thread;

	if (tid <= 0 || tracker->logs_only)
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

static inline void note_name(struct traced_thread *thread, const char *name)
{
	memcpy(thread->facts.thread_name, name, TRACE_NAME_SIZE);
}

static inline void log_name(struct tracker *tracker, int32_t tid, const char *name)
{
	struct logged_name *logged = &tracker->names[(uint32_t)tid % LOGGED_NAMES];

	if (tid == 0 || (logged->tid == tid && logged->chunk == tracker->log.newest &&
	                 memcmp(logged->name, name, TRACE_NAME_SIZE) == 0))
		return;
	logged->tid = tid;
	logged->chunk = tracker->log.newest;
	memcpy(logged->name, name, TRACE_NAME_SIZE);
	event_log_name(&tracker->log, tid, name);
}

static inline void note_cpu(struct traced_thread *thread, unsigned cpu)
{
	thread->cpus[cpu / 64] |= UINT64_C(1) << cpu % 64;
	thread->last_cpu = (int16_t)cpu;
}

static inline bool is_running(const struct traced_thread *thread)
{
	return thread->phase == PHASE_RUNNING || thread->phase == PHASE_RUNNING_WOKEN;
}

static inline void count_run(struct traced_thread *thread, int64_t until_ns)
{
	if (!is_running(thread) || until_ns < thread->running_ns)
		return;
	thread->run_ns = (int64_t)((uint64_t)thread->run_ns + (until_ns - thread->running_ns));
	thread->running_ns = until_ns;
}

static inline void leave_cpu(struct traced_thread *thread, unsigned cpu, const struct page_event *event)
{
	note_cpu(thread, cpu);
	note_name(thread, event->name);
	count_run(thread, event->time_ns);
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

static void blame(struct tracker *tracker, struct traced_thread *victim, int32_t culprit_tid,
                  uint64_t wait_ns, uint32_t count)
{
	uint64_t key = (uint64_t)victim->tid << 32 | (uint32_t)culprit_tid;
	struct blame_sum *sum = map_get(&tracker->blames, key);
	struct traced_thread *culprit = sum ? NULL : map_get(&tracker->threads, (uint32_t)culprit_tid);

	if (culprit && tracker->blames.count < BLAMES_MAX && (sum = malloc(sizeof(*sum)))) {
		*sum = (struct blame_sum){ { &victim->facts, &culprit->facts } };
		if (map_put(&tracker->blames, key, sum) < 0)
			free(TAKE(sum));
	}
	if (!sum)
		return;
	if (sum->serial != tracker->serial) {
		sum->serial = tracker->serial;
		sum->share_ns = 0;
		sum->blame.count += count;
	}
	sum->share_ns += wait_ns / count;
	sum->blame.wait_ns = (int64_t)((uint64_t)sum->blame.wait_ns + wait_ns);
	sum->blame.longest_ns = MAX(sum->blame.longest_ns, (int64_t)sum->share_ns);
}

static inline void log_run(struct tracker *tracker, unsigned cpu, int32_t tid, int64_t end_ns)
{
	if (run_log_is_due(&tracker->runs[cpu], end_ns))
		run_log_add(&tracker->runs[cpu], (struct run){ end_ns, tid, tid });
}

/*
 * The trace does not say when a waiting thread changed queues. One that was preempted began on its old CPU,
 * and a CPU that takes over a thread mostly runs it at once. So does one that was idle.
 */
static __attribute__((noinline)) void blame_long_wait(struct tracker *tracker, struct traced_thread *thread,
                                                      unsigned cpu, const struct page_event *event)
{
	struct wait_cut cut;

	if (thread->last_cpu >= 0 && thread->last_cpu != (int)cpu &&
	    (thread->phase == PHASE_PREEMPTED || event->pid == 0)) {
		cpu = thread->last_cpu;
		log_run(tracker, cpu, tracker->running[cpu], event->time_ns);
	}
	tracker->serial++;
	cut = run_log_cut(&tracker->runs[cpu], thread->seen_ns, event->time_ns);
	for (uint64_t piece = 0; piece < cut.pieces; piece++) {
		__u64 piece_ns;
		const struct run *run = run_log_piece(&tracker->runs[cpu], &cut, piece, &piece_ns);

		if (run->tid != (uint32_t)thread->tid)
			blame(tracker, thread, (int32_t)run->tid, piece_ns, 1);
	}
}

static inline void end_wait(struct tracker *tracker, struct traced_thread *thread, unsigned cpu,
                            const struct page_event *event)
{
	int64_t wait_ns = event->time_ns > thread->seen_ns ? event->time_ns - thread->seen_ns : 0;

	tracker->waits.bins[histogram_bin(wait_ns)]++;
	tracker->waits.count++;
	tracker->waits.total_ns += wait_ns;
	tracker->waits.max_ns = MAX(tracker->waits.max_ns, wait_ns);
	thread->wait_ns = (int64_t)((uint64_t)thread->wait_ns + wait_ns);
	wait_spread_note(&thread->waits, wait_ns);
	if (wait_ns >= LONG_WAIT_NS) {
		blame_long_wait(tracker, thread, cpu, event);
	} else if (event->pid != 0) {
		thread->owed_count++;
		thread->owed_ns += wait_ns;
		if (thread->owed_ns < LONG_WAIT_NS)
			return;
		tracker->serial++;
		blame(tracker, thread, event->pid, thread->owed_ns, thread->owed_count);
		thread->owed_ns = thread->owed_count = 0;
	}
}

static inline void get_cpu(struct tracker *tracker, struct traced_thread *thread, unsigned cpu,
                           const struct page_event *event)
{
	/* What looks like a wait beside an idle CPU may have been a run on one that is not traced. */
	bool maybe_ran =
		tracker->partial && tracker->counts[cpu].left_idle_ns - IDLE_EXIT_MAX_NS > thread->seen_ns;

	if ((thread->phase == PHASE_WOKEN || thread->phase == PHASE_PREEMPTED) && !maybe_ran)
		end_wait(tracker, thread, cpu, event);
	tracker->counts[cpu].migrations += thread->last_cpu >= 0 && thread->last_cpu != (int)cpu;
	note_cpu(thread, cpu);
	note_name(thread, event->next_name);
	thread->phase = PHASE_RUNNING;
	thread->seen_ns = thread->running_ns = event->time_ns;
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
	if (!tracker->logs_only)
		log_run(tracker, cpu, event->pid, event->time_ns);
	if (previous)
		leave_cpu(previous, cpu, event);
	if (next)
		get_cpu(tracker, next, cpu, event);
	if (!event_log_reserve(&tracker->log, event->time_ns))
		return;
	log_name(tracker, event->pid, event->name);
	log_name(tracker, event->next_pid, event->next_name);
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
		thread->facts = (struct thread_facts){ thread->tid, .parent_pid = event->pid };
		thread->totals = (struct thread_totals){ 0 };
	}
	if (thread)
		note_name(thread, event->next_name);
	/* A thread that was preempted on its way to sleep is waiting already. */
	if (thread && thread->phase != PHASE_PREEMPTED) {
		thread->phase = is_running(thread) ? PHASE_RUNNING_WOKEN : PHASE_WOKEN;
		thread->seen_ns = event->time_ns;
	}
	if (!event_log_reserve(&tracker->log, event->time_ns))
		return;
	log_name(tracker, event->next_pid, event->next_name);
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

/* The activity may still point to it, so it is freed a second later. */
static void drop(struct tracker *tracker, struct traced_thread *thread)
{
	thread->next_active = tracker->dropped;
	tracker->dropped = thread;
}

/* Drops the threads last seen before a time. None may be on the active list. */
static void prune(struct tracker *tracker, int64_t before_ns)
{
	struct traced_thread *thread, *earlier = tracker->dropped;

	for (size_t cursor = 0; (thread = map_next(&tracker->threads, &cursor));)
		if (thread->seen_ns < before_ns)
			drop(tracker, thread);
	for (thread = tracker->dropped; thread != earlier; thread = thread->next_active)
		map_remove(&tracker->threads, (uint32_t)thread->tid);
}

static struct thread_activity take_thread(struct traced_thread *thread, const uint64_t *cpus)
{
	thread->facts.ended = thread->phase == PHASE_ENDED;
	thread->facts.thread_name[THREAD_NAME_SIZE - 1] = '\0';
	thread->totals.run_ns += thread->run_ns;
	thread->totals.wait_ns += thread->wait_ns;
	thread->totals.voluntary_switches += thread->voluntary_switches;
	thread->totals.preempted_switches += thread->preempted_switches;
	return (struct thread_activity){
		.tid = thread->tid,
		.voluntary_switches = thread->voluntary_switches,
		.preempted_switches = thread->preempted_switches,
		.wait_ns = thread->wait_ns,
		.cpus = cpus,
		.run_ns = thread->run_ns,
		.waits = thread->waits,
		.facts = &thread->facts,
		.totals = thread->totals,
	};
}

/* Moves the active list into one block: the entries, then their CPU sets. */
static void collect_threads(struct tracker *tracker)
{
	size_t count = tracker->active_count, set_size = tracker->cpu_words * sizeof(uint64_t);
	struct activity *activity = &tracker->activity;
	struct traced_thread *thread;

	activity->threads = calloc(count + 1, sizeof(*activity->threads) + set_size);
	activity->complete = tracker->complete && !tracker->partial && activity->threads;
	while ((thread = tracker->active)) {
		if (activity->threads) {
			void *cpus = (char *)(activity->threads + count) + activity->count * set_size;

			activity->threads[activity->count++] =
				take_thread(thread, memcpy(cpus, thread->cpus, set_size));
		}
		tracker->active = thread->next_active;
		thread->active = false;
		thread->run_ns = thread->wait_ns = 0;
		thread->voluntary_switches = thread->preempted_switches = 0;
		thread->owed_ns = thread->owed_count = 0;
		thread->waits = (struct wait_spread){ 0 };
		memset(thread->cpus, 0, set_size);
		if (thread->phase == PHASE_ENDED)
			drop(tracker, map_remove(&tracker->threads, (uint32_t)thread->tid));
	}
	tracker->active_count = 0;
}

static void collect_blames(struct tracker *tracker)
{
	struct activity *activity = &tracker->activity;
	const struct blame_sum *sum;

	activity->blames = calloc(tracker->blames.count + 1, sizeof(*activity->blames));
	for (size_t cursor = 0; activity->blames && (sum = map_next(&tracker->blames, &cursor));)
		activity->blames[activity->blame_count++] = sum->blame;
	map_clear(&tracker->blames, free);
}

const struct activity *tracker_take_activity(struct tracker *tracker, int64_t now_ns)
{
	/* A thread that kept its CPU all the time made no event. */
	for (size_t cpu = 0; cpu < tracker->cpu_count; cpu++) {
		struct traced_thread *thread = map_get(&tracker->threads, (uint32_t)tracker->running[cpu]);

		if (thread) {
			note_cpu(meet_thread(tracker, thread->tid), cpu);
			count_run(thread, now_ns);
		}
	}
	free_list(TAKE(tracker->dropped));
	free(tracker->activity.threads);
	free(tracker->activity.blames);
	tracker->activity = (struct activity){ .cpu_words = tracker->cpu_words };
	collect_threads(tracker);
	collect_blames(tracker);
	if (!tracker->complete) {
		prune(tracker, tracker->trusted_ns);
	} else if (now_ns - tracker->pruned_ns > SILENCE_MAX_NS) {
		prune(tracker, now_ns - SILENCE_MAX_NS);
		tracker->pruned_ns = now_ns;
	}
	tracker->complete = tracker->trusted_ns <= now_ns;
	return &tracker->activity;
}
