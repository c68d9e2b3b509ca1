#include "sources/tasks/reading.h"

#include "base/clock.h"
#include "base/counter.h"

#include <math.h>
#include <string.h>

/* The nice value and cgroup of a thread that keeps running are read this often. */
#define DETAIL_SECONDS 5

/* A thread found this long after the round in which it started has no rates until it is read again. */
#define FOUND_LATE_NS (2 * NS_PER_S)

/* No CPU switches faster. */
#define SWITCH_MIN_NS 100

bool reading_would_differ(struct known_tasks *known, const struct thread *thread)
{
	struct proc_schedstat now;

	return procfs_read_schedstat(&known->procfs, &thread->files, thread->process->leader.tid, thread->tid,
	                             &now) < 0 ||
	       now.run_ns != thread->counters.run_ns || now.wait_ns != thread->counters.wait_ns;
}

static void read_cgroup(struct procfs *procfs, struct process *process)
{
	char path[FIELD_TEXT_MAX];

	if (procfs_read_cgroup(procfs, &process->leader.files, path) < 0 ||
	    (process->membership && strcmp(process->membership->cgroup, path) == 0))
		return;
	free(process->membership);
	process->membership = membership_new(path);
}

/* Reads stat, which also shows whether newly opened files belong to the thread that had this id before. */
static int read_details(struct known_tasks *known, struct thread *thread, struct reading *reading,
                        struct proc_stat *ret)
{
	int r = procfs_read_stat(&known->procfs, &thread->files, ret);

	if (r < 0)
		return r;
	if (thread->detailed_second && ret->start_ticks != thread->start_ticks)
		return -ESRCH;
	thread->start_ticks = ret->start_ticks;
	thread->nice = ret->nice;
	thread->process->has_reaped |= ret->child_faults > 0;
	reading->last_cpu = ret->last_cpu;
	reading->cpu_ticks = ret->cpu_ticks;
	if (thread->detailed_second && known->second - thread->detailed_second < DETAIL_SECONDS)
		return 0;
	thread->detailed_second = known->second;
	if (thread == &thread->process->leader)
		read_cgroup(&known->procfs, thread->process);
	return 0;
}

/* What only the whole process has. `stat` is NULL if that was not read this time. */
static void read_process(const struct round *round, struct process *process, const struct proc_stat *stat,
                         struct reading *reading)
{
	struct known_tasks *known = round->known;
	struct thread *leader = &process->leader;
	const struct seen_cgroup *cgroup =
		round->counted && leader->activity ? leader->activity->facts->cgroup : NULL;
	char command_line[COMMAND_LINE_MAX];

	if (cgroup && cgroup->id != process->cgroup_id && leader->detailed_second != known->second)
		read_cgroup(&known->procfs, process);
	process->cgroup_id = cgroup ? cgroup->id : process->cgroup_id;
	process->disk.lost |= !known->settings->inspect;
	if (known->settings->inspect)
		reading->traffic = disk_measure(&process->disk, &known->procfs, &leader->files, leader->tid,
		                                stat, process->thread_count == 1);
	if (known->settings->command_lines && procfs_read_command_line(&leader->files, command_line) == 0 &&
	    *command_line) {
		free(process->command_line);
		process->command_line = strdup(command_line);
	}
}

/* A process never changes its pid namespace, but its place names its parent too. */
static void note_status(struct known_tasks *known, struct process *process, const struct proc_status *status)
{
	struct place *place = NULL;

	if (status->depth > 0 && known->settings->inspect &&
	    (!process->place || status->parent_pid != process->parent_pid))
		place = namespaces_find_place(&known->namespaces, &known->procfs, &process->leader.files,
		                              status);
	if (place) {
		free(process->place);
		process->place = place;
	}
	process->parent_pid = status->parent_pid;
	process->state = status->state;
	if (!memccpy(process->short_affinity, status->affinity, '\0', sizeof(process->short_affinity)))
		process->short_affinity[0] = '\0';
	memcpy(process->name, status->name, sizeof(process->name));
}

uint64_t reading_most_run_ns(int64_t elapsed_ns)
{
	return 2 * elapsed_ns + FOUND_LATE_NS;
}

static double step_of(uint64_t before, uint64_t now, uint64_t modulus, uint64_t most)
{
	uint64_t step;

	return before != PROC_UNKNOWN && now != PROC_UNKNOWN &&
	                       counter_step(before, now, modulus, most, &step)
	               ? (double)step
	               : NAN;
}

/* Switches are counted in an unsigned long, which wraps on a 32-bit kernel. A wait is booked when it ends. */
static struct amounts growth_of(const struct thread_counters *before, const struct thread_counters *now,
                                uint64_t most_ns)
{
	return (struct amounts){
		step_of(before->run_ns, now->run_ns, COUNTER_NEVER_WRAPS, most_ns),
		step_of(before->wait_ns, now->wait_ns, COUNTER_NEVER_WRAPS, UINT64_MAX),
		step_of(before->voluntary_switches, now->voluntary_switches, COUNTER_BITS(32),
		        most_ns / SWITCH_MIN_NS),
		step_of(before->preempted_switches, now->preempted_switches, COUNTER_BITS(32),
		        most_ns / SWITCH_MIN_NS),
	};
}

static void measure(const struct round *round, struct thread *thread, const struct thread_counters *now,
                    struct reading *reading)
{
	int64_t elapsed_ns = round->elapsed_ns;

	reading->share = 1;
	if (thread->behind_since_ns)
		elapsed_ns = clock_now_ns(CLOCK_MONOTONIC) - thread->behind_since_ns;
	reading->growth = growth_of(&thread->counters, now,
	                            thread->seen ? reading_most_run_ns(elapsed_ns) : UINT64_MAX);
	if (thread->seen) {
		/* A thread that calls exec takes over its leader's id and start time, with counters of its
		 * own. */
		reading->measured = !isnan(reading->growth.run_ns);
		if (!reading->measured)
			reading->growth = AMOUNTS_UNKNOWN;
	} else {
		double age_ns = (double)clock_now_ns(CLOCK_BOOTTIME) -
		                (double)thread->start_ticks * (double)round->known->procfs.tick_ns;

		reading->measured = age_ns >= 0 && age_ns < (double)(round->elapsed_ns + FOUND_LATE_NS);
		thread->newborn = reading->measured && round->out;
		elapsed_ns = (int64_t)fmin(age_ns, (double)(round->elapsed_ns + FOUND_LATE_NS));
	}
	if (elapsed_ns > round->elapsed_ns)
		reading->share = (double)round->elapsed_ns / (double)elapsed_ns;
	reading->ran = reading->measured && memcmp(&thread->counters, now, sizeof(*now)) != 0;
	thread->counters = *now;
	thread->seen = true;
	thread->unread = false;
}

int reading_take(const struct round *round, struct thread *thread, bool need_stat, struct reading *ret)
{
	struct known_tasks *known = round->known;
	struct procfs *procfs = &known->procfs;
	int32_t pid = thread->process->leader.tid;
	struct proc_schedstat schedstat = { 0 };
	struct proc_stat stat;
	int r = thread->kept ? 0 : procfs_open_thread(procfs, pid, thread->tid, &thread->files);

	*ret = (struct reading){ .last_cpu = -1, .traffic = TRAFFIC_UNKNOWN };
	if (r == 0 && (need_stat || !thread->kept || !thread->activity ||
	               known->second - thread->detailed_second >= DETAIL_SECONDS))
		r = read_details(known, thread, ret, &stat);
	if (r < 0)
		return r;
	ret->wait_known = procfs_read_schedstat(procfs, &thread->files, pid, thread->tid, &schedstat) == 0;
	if (!ret->wait_known && ret->last_cpu < 0 && (r = read_details(known, thread, ret, &stat)) < 0)
		return r;
	if (!ret->wait_known)
		schedstat.run_ns = ret->cpu_ticks * procfs->tick_ns;
	if (thread->tid == pid)
		read_process(round, thread->process, ret->last_cpu >= 0 ? &stat : NULL, ret);

	/* The owner is read last, so a process that has just become someone else's gives nothing away. */
	r = procfs_read_status(procfs, &thread->files, &ret->status);
	if (r < 0 || ret->status.pid != pid)
		return r < 0 ? r : -ESRCH;
	ret->owned = procfs_is_owned(procfs, &thread->files, &ret->status);
	if (thread->tid == pid)
		note_status(known, thread->process, &ret->status);
	measure(round, thread,
	        &(struct thread_counters){ schedstat.run_ns, schedstat.wait_ns,
	                                   ret->status.voluntary_switches, ret->status.preempted_switches },
	        ret);

	/*
	 * A thread can keep its CPU without an event, and a zombie goes without running. A first reading
	 * sends no row.
	 */
	thread->zombie = round->out && (ret->status.state == 'Z' || ret->status.state == 'X');
	if (ret->status.state == 'R' || thread->zombie || !round->out)
		known_tasks_recheck(known, thread->tid);
	known_tasks_note_read(known, thread, ret->ran);
	return 0;
}
