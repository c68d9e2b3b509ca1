#include "sources/tasks/rows.h"

#include "base/clock.h"
#include "base/cpuset.h"
#include "base/file.h"

#include <string.h>

/* The nice value and cgroup of a thread that keeps running are read this often. */
#define DETAIL_SECONDS 5

/* A thread found this long after the round in which it started has no rates until it is read again. */
#define FOUND_LATE_NS (2 * NS_PER_S)

/* One reading of one thread. */
struct reading {
	struct proc_status status;
	bool owned;
	bool measured; /* `growth` is known */
	bool ran;
	bool wait_known;
	double share;       /* of `growth` that falls into this round */
	int last_cpu;       /* -1 unless stat was read */
	uint64_t cpu_ticks; /* 0 unless stat was read */
	struct thread_counters growth;
};

struct amounts {
	double run_ns, wait_ns, voluntary_switches, preempted_switches;
};

/* One update of one process. */
struct update {
	const struct round *round;
	struct process *process;
	struct reading leader;
	double interval_ns;
	bool guarded;
	uint64_t rss_bytes;
	uint64_t thread_run_ns; /* the growth of all its threads */
	struct amounts sum;
	struct cpuset cpus;
};

bool rows_thread_changed(struct task_table *table, const struct thread *thread)
{
	struct proc_schedstat now;

	return procfs_read_schedstat(&table->procfs, &thread->files, thread->process->leader.tid, thread->tid,
	                             &now) < 0 ||
	       now.run_ns != thread->counters.run_ns || now.wait_ns != thread->counters.wait_ns;
}

static void read_cgroup(struct procfs *procfs, struct process *process)
{
	char path[TASK_TEXT_MAX];

	if (procfs_read_cgroup(procfs, &process->leader.files, path) < 0 ||
	    (process->cgroup && strcmp(process->cgroup, path) == 0))
		return;
	free(process->cgroup);
	process->cgroup = strdup(path);
}

/* Reads stat, which also shows whether newly opened files belong to the thread that had this id before. */
static int read_details(struct task_table *table, struct thread *thread, struct reading *reading)
{
	struct proc_stat stat;
	int r = procfs_read_stat(&table->procfs, &thread->files, &stat);

	if (r < 0)
		return r;
	if (thread->known && stat.start_ticks != thread->start_ticks)
		return -ESRCH;
	thread->start_ticks = stat.start_ticks;
	thread->nice = stat.nice;
	reading->last_cpu = stat.last_cpu;
	reading->cpu_ticks = stat.cpu_ticks;
	if (thread->known && table->second - thread->detailed_second < DETAIL_SECONDS)
		return 0;
	thread->detailed_second = table->second;
	if (thread == &thread->process->leader)
		read_cgroup(&table->procfs, thread->process);
	return 0;
}

/* A thread that calls exec takes over its leader's id and start time, with counters of its own. */
static bool is_continuation(const struct round *round, const struct thread_counters *before,
                            const struct thread_counters *now)
{
	return now->run_ns >= before->run_ns && now->wait_ns >= before->wait_ns &&
	       now->voluntary_switches >= before->voluntary_switches &&
	       now->preempted_switches >= before->preempted_switches &&
	       now->run_ns - before->run_ns < (uint64_t)(2 * round->elapsed_ns + FOUND_LATE_NS);
}

static void measure(const struct round *round, struct thread *thread, const struct thread_counters *now,
                    struct reading *reading)
{
	const struct thread_counters *before = &thread->counters;

	reading->share = 1;
	if (thread->known) {
		reading->measured = is_continuation(round, before, now);
	} else {
		double age_ns = (double)clock_now_ns(CLOCK_BOOTTIME) -
		                (double)thread->start_ticks * (double)round->table->procfs.tick_ns;

		reading->measured = age_ns >= 0 && age_ns < (double)(round->elapsed_ns + FOUND_LATE_NS);
		if (age_ns > (double)round->elapsed_ns)
			reading->share = (double)round->elapsed_ns / age_ns;
	}
	if (reading->measured || !thread->known)
		reading->growth = (struct thread_counters){
			now->run_ns - before->run_ns,
			now->wait_ns - before->wait_ns,
			now->voluntary_switches - before->voluntary_switches,
			now->preempted_switches - before->preempted_switches,
		};
	reading->ran = reading->measured && memcmp(before, now, sizeof(*now)) != 0;
	thread->counters = *now;
	thread->known = true;
}

static int read_thread(const struct round *round, struct thread *thread, bool need_stat,
                       struct reading *reading)
{
	struct task_table *table = round->table;
	struct procfs *procfs = &table->procfs;
	int32_t pid = thread->process->leader.tid;
	struct proc_schedstat schedstat = { 0 };
	int r = thread->kept ? 0 : procfs_open_thread(procfs, pid, thread->tid, &thread->files);

	*reading = (struct reading){ .last_cpu = -1 };
	if (r == 0 && (need_stat || !thread->kept || !thread->activity || thread->files.schedstat_fd < 0 ||
	               table->second - thread->detailed_second >= DETAIL_SECONDS))
		r = read_details(table, thread, reading);
	if (r < 0)
		return r;
	reading->wait_known =
		procfs_read_schedstat(procfs, &thread->files, pid, thread->tid, &schedstat) == 0;
	if (!reading->wait_known)
		schedstat.run_ns = reading->cpu_ticks * procfs->tick_ns;

	/* The owner is read last, so a process that has just become someone else's gives nothing away. */
	r = procfs_read_status(procfs, &thread->files, &reading->status);
	if (r < 0 || reading->status.pid != pid)
		return r < 0 ? r : -ESRCH;
	reading->owned = procfs_is_owned(procfs, &thread->files, &reading->status);
	measure(round, thread,
	        &(struct thread_counters){ schedstat.run_ns, schedstat.wait_ns,
	                                   reading->status.voluntary_switches,
	                                   reading->status.preempted_switches },
	        reading);

	/*
	 * A thread can keep its CPU without an event, and a zombie goes without running. A first reading
	 * sends no row.
	 */
	thread->zombie = round->out && (reading->status.state == 'Z' || reading->status.state == 'X');
	if (reading->status.state == 'R' || thread->zombie || !round->out)
		task_table_recheck(table, thread->tid);
	task_table_note_read(table, thread, reading->ran);
	return 0;
}

static void forget(const struct round *round, struct thread *thread)
{
	struct process *process = thread->process;
	bool leader = thread == &process->leader;

	if (leader ? process->listed : thread->listed)
		output_task_gone(round->out, process->leader.tid, leader ? 0 : thread->tid);
	/* The id may be in use again, and what the trace said of it may have been about its new holder. */
	if (thread->known)
		task_table_recheck(round->table, thread->tid);
	task_table_remove(round->table, thread);
}

static struct amounts amounts_of(const struct update *update, const struct thread *thread,
                                 const struct reading *reading)
{
	double wait_ns = (double)reading->growth.wait_ns * reading->share;

	if (!reading->measured)
		return (struct amounts){ NAN, NAN, NAN, NAN };
	if (!reading->wait_known && reading->ran)
		wait_ns = thread->activity ? (double)thread->activity->wait_ns : NAN;
	/* The kernel books a wait when it ends, and running time at its own ticks: both can come in lumps. */
	return (struct amounts){
		fmin((double)reading->growth.run_ns * reading->share, update->interval_ns),
		wait_ns > update->interval_ns ? update->interval_ns : wait_ns,
		(double)reading->growth.voluntary_switches * reading->share,
		(double)reading->growth.preempted_switches * reading->share,
	};
}

static void send_row(const struct update *update, struct task_figures *figures, const struct reading *reading,
                     const struct amounts *amounts, const struct cpuset *cpus)
{
	const struct process *process = update->process;
	double seconds = update->interval_ns / NS_PER_S;
	char cpu_list[TASK_TEXT_MAX];
	const char *texts[TASK_TEXT_COUNT] = {
		[TASK_NAME] = reading->status.name,
		[TASK_CGROUP] = process->cgroup,
		[TASK_AFFINITY] = reading->status.affinity,
		[TASK_CPUS] = cpu_list,
	};

	if (!update->round->out)
		return;
	cpuset_format(cpus, cpu_list, sizeof(cpu_list));
	figures->pid = process->leader.tid;
	figures->parent_pid = update->leader.status.parent_pid;
	figures->uid = process->uid;
	figures->start_ticks = process->leader.start_ticks;
	figures->state = reading->status.state;
	figures->rss_bytes = update->rss_bytes;
	figures->cpu_seconds_per_second = (float)(amounts->run_ns / update->interval_ns);
	figures->wait_seconds_per_second = (float)(amounts->wait_ns / update->interval_ns);
	figures->switches_per_second =
		(float)((amounts->voluntary_switches + amounts->preempted_switches) / seconds);
	figures->preempted_per_second = (float)(amounts->preempted_switches / seconds);
	output_task(update->round->out, figures, texts);
}

static void find_cpus(const struct update *update, const struct thread *thread, const struct reading *reading,
                      struct cpuset *ret)
{
	*ret = (struct cpuset){ 0 };
	if (thread->activity)
		memcpy(ret->words, thread->activity->cpus, update->round->cpu_words * sizeof(uint64_t));
	if (reading->ran && reading->last_cpu >= 0 && cpuset_next(ret, 0) < 0)
		cpuset_add(ret, reading->last_cpu);
}

/* Adds a thread's reading to its process, and sends the thread's own row if it needs one. */
static void account(struct update *update, struct thread *thread, const struct reading *reading)
{
	struct amounts amounts = amounts_of(update, thread, reading);
	struct process *process = update->process;
	struct cpuset cpus;

	find_cpus(update, thread, reading, &cpus);
	for (size_t i = 0; i < ARRAY_SIZE(cpus.words); i++)
		update->cpus.words[i] |= cpus.words[i];
	update->sum.wait_ns += amounts.wait_ns;
	update->sum.voluntary_switches += amounts.voluntary_switches;
	update->sum.preempted_switches += amounts.preempted_switches;
	update->thread_run_ns += reading->growth.run_ns;
	process->voluntary_switches += reading->growth.voluntary_switches;
	process->preempted_switches += reading->growth.preempted_switches;
	if (reading->status.has_memory)
		update->rss_bytes = reading->status.rss_bytes;
	thread->foreign =
		reading->status.uid != process->uid || (reading->status.has_memory && !reading->owned);
	if (process->thread_count > 1) {
		struct task_figures figures = {
			.tid = thread->tid,
			.threads = 1,
			.guarded = update->guarded || thread->foreign || !reading->owned,
			.nice = thread->nice,
			.voluntary_switches = thread->counters.voluntary_switches,
			.preempted_switches = thread->counters.preempted_switches,
			.cpu_seconds = (double)thread->counters.run_ns / NS_PER_S,
		};

		send_row(update, &figures, reading, &amounts, &cpus);
		thread->listed = update->round->out;
	} else if (thread->listed) {
		output_task_gone(update->round->out, thread->tid, thread->tid);
		thread->listed = false;
	}
	thread->due = false;
	thread->activity = NULL;
}

enum selection {
	SELECT_DUE,
	SELECT_CHANGED, /* and those that are due */
	SELECT_ALL,
};

static void update_others(struct update *update, enum selection selection)
{
	struct task_table *table = update->round->table;
	struct reading reading;

	for (struct thread *thread = LIST_FIRST(&update->process->others), *next; thread; thread = next) {
		next = LIST_NEXT(thread, sibling);
		if (thread->known && thread->read_second == table->second)
			continue;
		if (!thread->due && (selection == SELECT_DUE ||
		                     (selection == SELECT_CHANGED && !rows_thread_changed(table, thread))))
			continue;
		if (read_thread(update->round, thread, false, &reading) < 0)
			forget(update->round, thread);
		else
			account(update, thread, &reading);
	}
}

static void update_threads(struct update *update, enum selection selection)
{
	struct process *process = update->process;
	AUTO(closedir) DIR *dir = NULL;
	int32_t pid = process->leader.tid;

	update_others(update, selection);
	if (process->thread_count == update->leader.status.threads)
		return;
	dir = file_list(update->round->table->procfs.fd, "%d/task", pid);
	FOREACH_DIRENT(entry, dir) {
		int tid = parse_numbered_name(entry->d_name, "");

		if (tid > 0)
			task_table_add(update->round->table, pid, tid);
	}
	update_others(update,
	              process->thread_count > update->leader.status.threads ? SELECT_CHANGED : SELECT_DUE);
}

/*
 * A second in which the process changed hands is guarded too, since its figures are partly the earlier
 * owner's. Returns whether the rows of its threads must change with it.
 */
static bool update_owner(struct update *update, bool known)
{
	struct process *process = update->process;
	const struct reading *leader = &update->leader;
	bool new_uid = known && leader->status.uid != process->uid;
	bool changed = new_uid || (known && leader->owned != process->owned);
	bool was_guarded = process->guarded;

	update->guarded = process->guarded = !leader->owned || changed;
	if (changed)
		task_table_recheck(update->round->table, process->leader.tid);
	process->uid = leader->status.uid;
	process->owned = leader->owned;
	return new_uid || update->guarded != was_guarded;
}

static bool has_foreign_thread(const struct process *process)
{
	const struct thread *thread;

	LIST_FOREACH(thread, &process->others, sibling)
		if (thread->foreign)
			return true;
	return false;
}

/* Without the process's own clock, stat's coarse total makes up for threads that ended between readings. */
static void update_run_time(struct update *update, const uint64_t *clock_ns)
{
	struct process *process = update->process;
	uint64_t coarse_ns = update->leader.cpu_ticks * update->round->table->procfs.tick_ns;
	uint64_t summed_ns = process->run_ns + (update->leader.wait_known ? update->thread_run_ns : 0);
	uint64_t run_ns = coarse_ns > summed_ns ? coarse_ns : summed_ns;

	if (clock_ns)
		run_ns = *clock_ns;
	update->sum.run_ns = update->leader.measured && run_ns >= process->run_ns
	                             ? (double)(run_ns - process->run_ns) * update->leader.share
	                             : NAN;
	process->run_ns = run_ns;
}

/* A process that was also read in the round before is measured between its own two readings. */
static double take_interval_ns(const struct round *round, struct process *process)
{
	int64_t before_ns = process->read_ns;

	process->read_ns = clock_now_ns(CLOCK_MONOTONIC);
	return (double)(round->out && before_ns >= round->previous_ns ? process->read_ns - before_ns
	                                                              : round->elapsed_ns);
}

void rows_update(const struct round *round, struct process *process)
{
	struct update update = { .round = round, .process = process };
	struct thread *leader = &process->leader;
	enum selection selection = process->polled ? SELECT_CHANGED : SELECT_DUE;
	bool known = leader->known, clocked;
	uint64_t clock_ns;

	update.interval_ns = take_interval_ns(round, process);
	clocked = procfs_read_cpu_clock(&round->table->procfs, leader->tid, &clock_ns) == 0;
	if (read_thread(round, leader, !clocked, &update.leader) < 0) {
		forget(round, leader);
		return;
	}
	update.rss_bytes = update.leader.status.rss_bytes;
	if (update_owner(&update, known))
		selection = SELECT_ALL;
	update_threads(&update, selection);
	account(&update, leader, &update.leader);
	update_run_time(&update, clocked ? &clock_ns : NULL);
	send_row(&update,
	         &(struct task_figures){
			 .threads = process->thread_count,
			 .guarded = update.guarded || has_foreign_thread(process),
			 .nice = leader->nice,
			 .voluntary_switches = process->voluntary_switches,
			 .preempted_switches = process->preempted_switches,
			 .cpu_seconds = (double)process->run_ns / NS_PER_S,
		 },
	         &update.leader, &update.sum, &update.cpus);
	process->listed = round->out;
	process->due = process->polled = false;
}
