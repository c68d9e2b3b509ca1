#include "sources/tasks/rows.h"

#include "base/clock.h"
#include "base/counter.h"
#include "base/file.h"
#include "sources/tasks/endings.h"
#include "sources/tasks/reading.h"
#include "sources/tasks/turns.h"

#include <string.h>
#include <sys/param.h>

/* A kernel thread that runs for less than this in a second is read only every few seconds. */
#define SLIGHT_RUN_NS NS_PER_MS
#define SLIGHT_SECONDS 8

/* One update of one process. */
struct update {
	const struct round *round;
	struct process *process;
	struct reading leader;
	double interval_ns;
	bool guarded;
	bool untraced;        /* it ran, and the trace cannot say which of its threads did */
	bool lagging;         /* some of its threads were not measured in just this round */
	bool estimate;        /* their earlier rates stood in, or ftrace did for some that ended */
	double thread_run_ns; /* the growth of all its threads */
	struct work sum;
};

static void report_gone(const struct round *round, const struct table *table, const struct thread *thread)
{
	const struct thread *leader = &thread->process->leader;

	output_row_gone(round->out, table,
	                (union field[]){ [TASK_PID] = { leader->tid },
	                                 [TASK_START] = { (double)leader->start_ticks },
	                                 [TASK_TID] = { thread->tid } });
}

void rows_remove(const struct round *round, struct thread *thread)
{
	bool leader = thread == &thread->process->leader;

	if (leader ? thread->process->listed : thread->listed)
		report_gone(round, leader ? &table_tasks : &table_threads, thread);
	known_tasks_remove(round->known, thread);
}

static void forget(const struct round *round, struct thread *thread)
{
	/* The id may be in use again, and what the trace said of it may have been about its new holder. */
	if (thread->seen)
		known_tasks_recheck(round->known, thread->tid);
	rows_remove(round, thread);
}

static struct amounts scaled(struct amounts amounts, double factor)
{
	return (struct amounts){ amounts.run_ns * factor, amounts.wait_ns * factor,
		                 amounts.voluntary_switches * factor, amounts.preempted_switches * factor };
}

/* The kernel books a wait when it ends, and running time at its own ticks: both can come in lumps. */
static struct amounts within_interval(const struct update *update, struct amounts amounts)
{
	if (amounts.run_ns > update->interval_ns)
		amounts.run_ns = update->interval_ns;
	if (amounts.wait_ns > update->interval_ns)
		amounts.wait_ns = update->interval_ns;
	return amounts;
}

static struct amounts amounts_of(const struct update *update, const struct thread *thread,
                                 const struct reading *reading)
{
	struct amounts amounts =
		scaled(amounts_without_sleep(reading->growth, thread->activity), reading->share);

	if (!reading->measured)
		return AMOUNTS_UNKNOWN;
	if (!reading->wait_known && reading->ran)
		amounts.wait_ns = thread->activity ? (double)thread->activity->wait_ns : NAN;
	return within_interval(update, amounts);
}

/* For a thread that is not read in every round. */
static struct amounts stand_in(struct update *update, const struct thread *thread)
{
	const struct thread_activity *seen = thread->activity;

	update->lagging = true;
	update->estimate |= update->untraced;
	if (update->untraced)
		return scaled(thread->rates, update->interval_ns);
	if (!seen)
		return (struct amounts){ 0 };
	return within_interval(update, amounts_traced(seen));
}

static double count_of(uint64_t counter)
{
	return counter == PROC_UNKNOWN ? NAN : (double)counter;
}

/* The trace does not cover isolated CPUs. */
static void add_last_cpu(const struct reading *reading, struct work *work)
{
	if (reading->ran && reading->last_cpu >= 0)
		cpuset_add(&work->cpus, reading->last_cpu);
}

static void send_thread(const struct update *update, struct thread *thread, const struct reading *reading,
                        const struct amounts *amounts)
{
	const struct process *process = update->process;
	char place[FIELD_TEXT_MAX] = "", state[] = { reading->status.state, '\0' };
	struct work work = { *amounts, TRAFFIC_UNKNOWN };
	union field row[TASK_COLUMN_COUNT];

	if (process->place)
		place_format_thread(process->place, &reading->status, place);
	work_begin_row(process, row);
	row[TASK_TID].number = thread->tid;
	row[TASK_GUARDED].number = update->guarded || thread->foreign || !reading->owned;
	row[TASK_NAME].text = reading->status.name;
	row[TASK_STATE].text = state;
	row[TASK_NICE].number = thread->nice;
	row[TASK_THREADS].number = 1;
	row[TASK_AFFINITY].text = reading->status.affinity;
	row[TASK_CPU_TOTAL].number = (double)thread->counters.run_ns / NS_PER_S;
	row[TASK_VOLUNTARY_TOTAL].number = count_of(thread->counters.voluntary_switches);
	row[TASK_PREEMPTED_TOTAL].number = count_of(thread->counters.preempted_switches);
	row[TASK_PLACE].text = place;
	work_add_trace(&work, update->round, thread->activity);
	add_last_cpu(reading, &work);
	work_send_row(&work, update->round, update->interval_ns, &table_threads, row);
	thread->listed = update->round->out;
}

/* The thread is done with for this round. */
static void add_to_process(struct update *update, struct thread *thread, struct amounts amounts)
{
	amounts_add(&update->sum.amounts, amounts);
	work_add_trace(&update->sum, update->round, thread->activity);
	thread->counted_second = update->round->known->second;
	thread->due = false;
	thread->activity = NULL;
}

/* Adds a thread's reading to its process, and sends the thread's own row if it needs one. */
static void account(struct update *update, struct thread *thread, const struct reading *reading)
{
	struct amounts amounts = amounts_of(update, thread, reading);
	struct process *process = update->process;

	add_last_cpu(reading, &update->sum);
	process->voluntary_switches += fmax(reading->growth.voluntary_switches, 0);
	process->preempted_switches += fmax(reading->growth.preempted_switches, 0);
	if (reading->status.has_memory)
		process->rss_bytes = count_of(reading->status.rss_bytes);
	thread->foreign =
		reading->status.uid != process->uid || (reading->status.has_memory && !reading->owned);
	if (process->thread_count > 1) {
		send_thread(update, thread, reading, &amounts);
	} else if (thread->listed) {
		report_gone(update->round, &table_threads, thread);
		thread->listed = false;
	}
	thread->rates = scaled(amounts, 1 / update->interval_ns);
	if (thread->behind_since_ns)
		amounts = stand_in(update, thread);
	else
		update->thread_run_ns += fmax(reading->growth.run_ns, 0);
	thread->behind_since_ns = 0;
	add_to_process(update, thread, amounts);
}

static void put_off(struct update *update, struct thread *thread)
{
	if (!thread->behind_since_ns)
		thread->behind_since_ns = update->process->read_ns - (int64_t)update->interval_ns;
	add_to_process(update, thread, stand_in(update, thread));
}

/* Takes the trace's word for a thread that is not its process's first. */
static void count_unread(struct update *update, struct thread *thread)
{
	const struct thread_facts *facts = thread->activity->facts;
	struct known_tasks *known = update->round->known;
	struct amounts amounts = amounts_take_unread(update->round, thread);

	update->thread_run_ns += amounts.run_ns;
	amounts = within_interval(update, amounts);
	thread->rates = scaled(amounts, 1 / update->interval_ns);
	thread->unread = true;
	if (update->round->counted)
		thread->foreign = facts->uid != update->process->uid || facts->guarded;
	update->guarded |= thread->foreign;
	/* Or the sweep would never get past it. */
	if (known->second - thread->read_second >= SWEEP_AGE_MIN)
		known_tasks_note_read(known, thread, false);
	add_to_process(update, thread, amounts);
}

static void update_thread(struct update *update, struct thread *thread)
{
	struct reading reading;

	if (!(thread->activity && thread->activity->facts->ended) &&
	    reading_take(update->round, thread, false, &reading) == 0) {
		account(update, thread, &reading);
		return;
	}
	if (thread->activity)
		count_unread(update, thread);
	forget(update->round, thread);
}

enum selection {
	SELECT_DUE,
	SELECT_CHANGED, /* and those that are due */
	SELECT_ALL,
};

static void update_others(struct update *update, enum selection selection)
{
	struct known_tasks *known = update->round->known;
	bool in_turns = selection != SELECT_ALL && turns_apply_to(update->process);

	for (struct thread *thread = LIST_FIRST(&update->process->others), *next; thread; thread = next) {
		bool due =
			thread->due || selection == SELECT_ALL || (thread->unread && update->round->detailed);
		bool ended = thread->activity && thread->activity->facts->ended;

		next = LIST_NEXT(thread, sibling);
		if (thread->counted_second == known->second ||
		    (!due && !thread->behind_since_ns && selection == SELECT_DUE))
			continue;
		if (update->round->crowded && selection != SELECT_ALL && thread->activity && !ended) {
			count_unread(update, thread);
		} else if (in_turns && !ended && turns_put_off(update->round, thread)) {
			put_off(update, thread);
		} else if (due || reading_would_differ(known, thread)) {
			update_thread(update, thread);
		} else {
			thread->rates = (struct amounts){ 0 };
			thread->behind_since_ns = 0;
		}
	}
}

/* A listing can miss a thread while others end, so those that it lacks are looked at, not just dropped. */
static void list_threads(struct update *update)
{
	struct known_tasks *known = update->round->known;
	int32_t pid = update->process->leader.tid;
	AUTO(closedir) DIR *dir = file_list(known->procfs.fd, "%d/task", pid);

	FOREACH_DIRENT(entry, dir) {
		int tid = parse_numbered_name(entry->d_name, "");
		struct thread *thread = tid > 0 ? known_tasks_add(known, pid, tid) : NULL;

		if (thread)
			thread->found_second = known->second;
	}
	for (struct thread *thread = LIST_FIRST(&update->process->others), *next; thread; thread = next) {
		next = LIST_NEXT(thread, sibling);
		if (thread->found_second == known->second)
			continue;
		if (thread->counted_second != known->second)
			update_thread(update, thread);
		else if (!file_exists(known->procfs.fd, "%d/task/%d", pid, thread->tid))
			forget(update->round, thread);
	}
}

static void update_threads(struct update *update, enum selection selection)
{
	update->process->kernel_thread_count = update->leader.status.threads;
	update_others(update, selection);
	if (update->process->thread_count == update->leader.status.threads)
		return;
	list_threads(update);
	update_others(update, SELECT_DUE);
}

/* Once its memory is gone, /proc no longer tells whether a process was dumpable. */
static bool ended_as_owned(const struct update *update, bool seen)
{
	const struct proc_status *status = &update->leader.status;
	const struct process *process = update->process;
	const struct thread_activity *activity = update->round->counted ? process->leader.activity : NULL;

	if (status->has_memory || status->mixed_ids ||
	    (activity && (activity->facts->guarded || activity->facts->kernel_thread)))
		return false;
	return seen ? process->owned : activity != NULL;
}

/*
 * A second in which the process changed hands is guarded too, since its figures are partly the earlier
 * owner's. Returns whether the rows of its threads must change with it.
 */
static bool update_owner(struct update *update, bool seen)
{
	struct process *process = update->process;
	const struct reading *leader = &update->leader;
	bool new_uid = seen && leader->status.uid != process->uid;
	bool changed = new_uid || (seen && leader->owned != process->owned);
	bool was_guarded = process->guarded;

	update->guarded = process->guarded = !leader->owned || changed;
	if (changed)
		known_tasks_recheck(update->round->known, process->leader.tid);
	process->uid = leader->status.uid;
	process->owned = leader->owned;
	return new_uid || update->guarded != was_guarded;
}

/* Without the process's own clock, stat's coarse total makes up for threads that ended between readings. */
static void update_run_time(struct update *update, bool seen, const uint64_t *clock_ns)
{
	struct process *process = update->process;
	const struct procfs *procfs = &update->round->known->procfs;
	uint64_t coarse_ns = update->leader.cpu_ticks * procfs->tick_ns, step_ns;
	uint64_t summed_ns =
		process->run_ns + (update->leader.wait_known ? (uint64_t)update->thread_run_ns : 0);
	uint64_t run_ns = clock_ns ? *clock_ns : MAX(coarse_ns, summed_ns);
	uint64_t most_ns = reading_most_run_ns(update->round->elapsed_ns) *
	                   MAX(procfs->view->cpu_count, process->thread_count);
	bool sound = counter_step(process->run_ns, run_ns, COUNTER_NEVER_WRAPS, most_ns, &step_ns);

	update->sum.amounts.run_ns = sound && (update->leader.measured || (seen && clock_ns))
	                                     ? (double)step_ns * update->leader.share
	                                     : NAN;
	process->run_ns = sound || clock_ns || !seen ? run_ns : coarse_ns;
}

/* A process that was also read in the round before is measured between its own two readings. */
static double take_interval_ns(const struct round *round, struct process *process)
{
	int64_t before_ns = process->read_ns;

	process->read_ns = clock_now_ns(CLOCK_MONOTONIC);
	return (double)(round->out && before_ns >= round->previous_ns ? process->read_ns - before_ns
	                                                              : round->elapsed_ns);
}

static void send_process(const struct update *update)
{
	struct process *process = update->process;
	const struct proc_status *status = &update->leader.status;
	bool counts_switches = status->voluntary_switches != PROC_UNKNOWN, guarded = update->guarded;
	char state[] = { status->state, '\0' };
	union field row[TASK_COLUMN_COUNT];
	const struct thread *thread;

	process->has_unread = false;
	LIST_FOREACH(thread, &process->others, sibling) {
		guarded |= thread->foreign;
		process->has_unread |= thread->unread;
	}
	work_begin_row(process, row);
	row[TASK_GUARDED].number = guarded;
	row[TASK_STATE].text = state;
	row[TASK_THREADS].number =
		update->round->known->full ? process->kernel_thread_count : process->thread_count;
	row[TASK_AFFINITY].text = status->affinity;
	row[TASK_CPU_TOTAL].number = (double)process->run_ns / NS_PER_S;
	row[TASK_VOLUNTARY_TOTAL].number = counts_switches ? process->voluntary_switches : NAN;
	row[TASK_PREEMPTED_TOTAL].number = counts_switches ? process->preempted_switches : NAN;
	row[TASK_ESTIMATE].number = update->estimate;
	row[TASK_LACKS_THREADS].number = update->lagging || process->has_unread;
	row[TASK_COMMAND_LINE].text = process->command_line;
	work_send_row(&update->sum, update->round, update->interval_ns, &table_tasks, row);
}

/* On a quiet machine these are most of what runs, and they have no memory or owner that could change. */
static bool is_slight(const struct round *round, const struct process *process)
{
	const struct thread_activity *activity = process->leader.activity;

	return round->counted && activity && activity->facts->kernel_thread && !activity->facts->ended &&
	       activity->run_ns < SLIGHT_RUN_NS && process->listed && process->thread_count == 1 &&
	       !process->strays && process->state != 'R' && *process->short_affinity &&
	       round->known->second - process->leader.read_second < SLIGHT_SECONDS;
}

/* Renews the row from BPF's totals and the last reading. */
static void update_slight(const struct round *round, struct process *process)
{
	struct update update = { round, process, .interval_ns = (double)round->elapsed_ns,
		                 .guarded = process->guarded };
	struct amounts amounts = amounts_take_unread(round, &process->leader);

	update.leader.status.state = process->state;
	memcpy(update.leader.status.affinity, process->short_affinity, sizeof(process->short_affinity));
	update.sum.traffic = process->disk.lost ? TRAFFIC_UNKNOWN : (struct traffic){ 0 };
	process->run_ns += (uint64_t)amounts.run_ns;
	add_to_process(&update, &process->leader, within_interval(&update, amounts));
	send_process(&update);
	process->due = process->polled = false;
}

static void update_whole(const struct round *round, struct process *process)
{
	struct update update = { .round = round, .process = process };
	struct thread *leader = &process->leader;
	bool seen = leader->seen, clocked;
	uint64_t clock_ns;

	update.interval_ns = take_interval_ns(round, process);
	clocked = procfs_read_cpu_clock(&round->known->procfs, leader->tid, &clock_ns) == 0;
	if (reading_take(round, leader, !clocked || process->strays, &update.leader) < 0) {
		endings_take_leave(round, process);
		forget(round, leader);
		return;
	}
	update.untraced = process->polled && !(clocked && clock_ns == process->run_ns);
	process->rss_bytes = count_of(update.leader.status.rss_bytes);
	update.leader.owned |= ended_as_owned(&update, seen);
	update.sum.traffic = TRAFFIC_UNKNOWN;
	if (update.leader.measured)
		update.sum.traffic =
			(struct traffic){ update.leader.traffic.read_bytes * update.leader.share,
			                  update.leader.traffic.write_bytes * update.leader.share };
	update_threads(&update, update_owner(&update, seen) ? SELECT_ALL
	                        : update.untraced           ? SELECT_CHANGED
	                                                    : SELECT_DUE);
	account(&update, leader, &update.leader);
	update_run_time(&update, seen, clocked ? &clock_ns : NULL);
	update.estimate |= endings_settle_strays(
		round, process, update.sum.amounts.run_ns - update.thread_run_ns, &update.sum);
	send_process(&update);
	if (update.lagging)
		known_tasks_recheck(round->known, leader->tid);
	process->listed = round->out;
	process->due = process->polled = false;
}

void rows_update(const struct round *round, struct process *process)
{
	if (is_slight(round, process))
		update_slight(round, process);
	else
		update_whole(round, process);
}
