#include "sources/tasks/work.h"

#include "base/clock.h"

#include <string.h>

void amounts_add(struct amounts *sum, struct amounts part)
{
	sum->run_ns += part.run_ns;
	sum->wait_ns += part.wait_ns;
	sum->voluntary_switches += part.voluntary_switches;
	sum->preempted_switches += part.preempted_switches;
}

struct amounts amounts_traced(const struct thread_activity *activity)
{
	return (struct amounts){ (double)activity->run_ns, (double)activity->wait_ns,
		                 activity->voluntary_switches, activity->preempted_switches };
}

struct amounts amounts_without_sleep(struct amounts growth, const struct thread_activity *activity)
{
	if (activity)
		growth.wait_ns -= fmin((double)activity->slept_ns, growth.wait_ns);
	return growth;
}

/* /proc is read a little later than the trace, so a counter can be ahead of its total. */
static double catch_up(uint64_t *counter, uint64_t total)
{
	uint64_t before = *counter;

	if (total < before)
		return 0;
	*counter = total;
	return (double)(total - before);
}

/* Of what was traced in this round, the part that the last reading did not have yet. */
static double beyond(double traced, uint64_t counter, uint64_t total)
{
	return fmin(traced, catch_up(&counter, total));
}

struct amounts amounts_take_unread(const struct round *round, struct thread *thread)
{
	const struct thread_totals *totals = &thread->activity->totals;
	struct thread_counters *counters = &thread->counters;
	bool continues = thread->seen && !thread->behind_since_ns;
	struct amounts growth = amounts_traced(thread->activity);

	if (round->counted) {
		growth =
			(struct amounts){ catch_up(&counters->run_ns, totals->run_ns),
			                  catch_up(&counters->wait_ns, totals->wait_ns),
			                  catch_up(&counters->voluntary_switches, totals->voluntary_switches),
			                  catch_up(&counters->preempted_switches,
			                           totals->preempted_switches) };
		thread->seen = true;
		thread->behind_since_ns = 0;
	} else if (continues && thread->newborn) {
		growth = (struct amounts){ beyond(growth.run_ns, counters->run_ns, totals->run_ns),
			                   beyond(growth.wait_ns, counters->wait_ns, totals->wait_ns),
			                   beyond(growth.voluntary_switches, counters->voluntary_switches,
			                          totals->voluntary_switches),
			                   beyond(growth.preempted_switches, counters->preempted_switches,
			                          totals->preempted_switches) };
	}
	thread->process->voluntary_switches += growth.voluntary_switches;
	thread->process->preempted_switches += growth.preempted_switches;
	return continues ? amounts_without_sleep(growth, thread->activity) : amounts_traced(thread->activity);
}

void work_add_trace(struct work *work, const struct round *round, const struct thread_activity *activity)
{
	if (!activity)
		return;
	for (size_t i = 0; i < round->cpu_words; i++)
		work->cpus.words[i] |= activity->cpus[i];
	wait_spread_add(&work->waits, &activity->waits);
}

void work_set_membership(const struct membership *membership, union field row[static TASK_COLUMN_COUNT])
{
	if (!membership)
		return;
	row[TASK_CGROUP].text = membership->cgroup;
	row[TASK_WORKLOAD_CGROUP].text = membership->workload_cgroup;
	row[TASK_WORKLOAD].text = membership->workload;
}

void work_begin_row(const struct process *process, union field ret[static TASK_COLUMN_COUNT])
{
	for (size_t i = 0; i < TASK_COLUMN_COUNT; i++)
		ret[i] = field_unknown(&table_tasks.columns[i]);
	if (!process)
		return;
	ret[TASK_PID].number = ret[TASK_TID].number = process->leader.tid;
	ret[TASK_START].number = (double)process->leader.start_ticks;
	ret[TASK_UID].number = process->uid;
	ret[TASK_NAME].text = process->name;
	ret[TASK_RSS].number = ret[TASK_RSS_PEAK].number = process->rss_bytes;
	ret[TASK_PARENT].number = process->parent_pid;
	ret[TASK_NICE].number = process->leader.nice;
	ret[TASK_PLACE].text = process->place ? process->place->text : NULL;
	work_set_membership(process->membership, ret);
}

void work_send_row(const struct work *work, const struct round *round, double interval_ns,
                   const struct table *table, const union field row[static TASK_COLUMN_COUNT])
{
	const struct amounts *amounts = &work->amounts;
	double seconds = interval_ns / NS_PER_S;
	union field whole[TASK_COLUMN_COUNT];
	char cpu_list[FIELD_TEXT_MAX];

	if (!round->out)
		return;
	memcpy(whole, row, sizeof(whole));
	cpuset_format(&work->cpus, cpu_list, sizeof(cpu_list));
	whole[TASK_CPUS].text = cpu_list;
	whole[TASK_CPU].number = amounts->run_ns / interval_ns;
	whole[TASK_WAIT].number = amounts->wait_ns / interval_ns;
	whole[TASK_SWITCHES].number = (amounts->voluntary_switches + amounts->preempted_switches) / seconds;
	whole[TASK_PREEMPTED].number = amounts->preempted_switches / seconds;
	whole[TASK_DISK_READ].number = work->traffic.read_bytes / seconds;
	whole[TASK_DISK_WRITE].number = work->traffic.write_bytes / seconds;
	if (work->waits.count > 0) {
		whole[TASK_WAIT_LONGEST].number = wait_spread_longest_seconds(&work->waits);
		whole[TASK_WAIT_P99].number = wait_spread_p99_seconds(&work->waits);
	} else if (amounts->wait_ns == 0 || round->complete) {
		whole[TASK_WAIT_LONGEST].number = whole[TASK_WAIT_P99].number = 0;
	}
	output_row(round->out, table, whole);
}
