#include "sources/tasks/endings.h"

#include "base/array.h"
#include "base/clock.h"

#include <string.h>

#define GENERATIONS_MAX 64

/* What the processes of one row have in common. It is hashed, so it has no padding. */
struct likeness {
	uint64_t cgroup_hash;
	int32_t parent_pid;
	uint32_t uid;
	uint64_t guarded;
	char name[THREAD_NAME_SIZE];
};

struct group {
	struct likeness likeness;
	struct membership *membership;
	unsigned count;
	struct work work;
	char place[FIELD_TEXT_MAX];
};

static const struct thread_facts *facts_of(const struct stray *stray)
{
	return stray->activity->facts;
}

/* With only cgroup v1 mounted, BPF finds everything at the root. */
static const char *cgroup_of(const struct round *round, const struct thread_facts *facts,
                             const struct process *ancestor)
{
	const char *own = round->counted && facts->cgroup ? facts->cgroup->path : NULL;

	return (!own || strcmp(own, "/") == 0) && ancestor && ancestor->membership
	               ? ancestor->membership->cgroup
	               : own;
}

static struct group *find_group(const struct round *round, const struct thread_facts *facts,
                                const struct process *ancestor, int32_t parent_pid)
{
	const char *cgroup = cgroup_of(round, facts, ancestor);
	struct likeness likeness = {
		.cgroup_hash = cgroup ? map_hash(cgroup, strlen(cgroup)) : 0,
		.parent_pid = parent_pid,
		.uid = round->counted ? facts->uid : ancestor->uid,
		.guarded = round->counted ? facts->guarded || facts->kernel_thread : ancestor->guarded,
	};
	struct group *group;
	uint64_t key;

	memcpy(likeness.name, round->counted ? facts->name : facts->thread_name,
	       strnlen(round->counted ? facts->name : facts->thread_name, THREAD_NAME_SIZE - 1));
	key = map_hash(&likeness, sizeof(likeness));
	group = map_get(&round->endings->groups, key);
	if (group)
		return memcmp(&group->likeness, &likeness, sizeof(likeness)) == 0 ? group : NULL;
	group = calloc(1, sizeof(*group));
	if (!group || map_put(&round->endings->groups, key, group) < 0) {
		free(group);
		return NULL;
	}
	group->likeness = likeness;
	group->membership = cgroup ? membership_new(cgroup) : NULL;
	/* A child can be in further namespaces, but is always in those of its parent. */
	if (ancestor && ancestor->place)
		snprintf(group->place, sizeof(group->place), "%s", ancestor->place->child_text);
	return group;
}

static void add_final_traffic(const struct round *round, const struct thread_activity *activity,
                              struct proc_io before, struct traffic *sum)
{
	struct traffic part = { 0 };

	if (!round->counted)
		part = TRAFFIC_UNKNOWN;
	else if (activity->facts->ended)
		part = traffic_between(before, (struct proc_io){ activity->totals.read_bytes,
		                                                 activity->totals.write_bytes });
	sum->read_bytes += part.read_bytes;
	sum->write_bytes += part.write_bytes;
}

static void add_to_group(const struct round *round, const struct thread_activity *activity,
                         const struct process *ancestor, int32_t parent_pid)
{
	const struct thread_facts *facts = activity->facts;
	bool owner_known = round->counted || (ancestor && ancestor->leader.seen);
	struct group *group = owner_known ? find_group(round, facts, ancestor, parent_pid) : NULL;

	if (!group)
		return;
	group->count += facts->ended && (!round->counted || facts->tid == facts->pid);
	amounts_add(&group->work.amounts, amounts_traced(activity));
	work_add_trace(&group->work, round, activity);
	/* An older one has had a row, and its totals include what that showed. */
	if (!round->counted ||
	    clock_now_ns(CLOCK_BOOTTIME) - (int64_t)facts->process_start_ns < 2 * round->elapsed_ns)
		add_final_traffic(round, activity, (struct proc_io){ 0 }, &group->work.traffic);
}

void endings_add_stray(struct endings *endings, const struct thread_activity *activity)
{
	if (ARRAY_RESERVE(endings->strays, endings->stray_capacity, endings->stray_count + 1) == 0)
		endings->strays[endings->stray_count++] = (struct stray){ activity };
}

void endings_attach_strays(const struct round *round)
{
	struct endings *endings = round->endings;
	struct map by_tid = { 0 };

	for (size_t i = 0; i < endings->stray_count; i++)
		map_put(&by_tid, (uint32_t)endings->strays[i].activity->tid, &endings->strays[i]);
	for (size_t i = 0; i < endings->stray_count; i++) {
		struct stray *stray = &endings->strays[i];
		int32_t parent = facts_of(stray)->parent_pid;
		const struct stray *elder;
		struct thread *ancestor;

		for (int generation = 0;
		     generation < GENERATIONS_MAX && (elder = map_get(&by_tid, (uint32_t)parent));
		     generation++)
			parent = facts_of(elder)->parent_pid;
		ancestor = known_tasks_find(round->known, parent);
		if (!ancestor) {
			add_to_group(round, stray->activity, NULL, parent);
			continue;
		}
		stray->next = ancestor->process->strays;
		ancestor->process->strays = stray;
		known_tasks_make_due(round->known, &ancestor->process->leader);
	}
	map_clear(&by_tid, NULL);
}

bool endings_settle_strays(const struct round *round, struct process *process, double unexplained_ns,
                           struct work *work)
{
	double run_ns = 0;
	bool threads;

	for (const struct stray *stray = process->strays; stray; stray = stray->next)
		run_ns += (double)stray->activity->run_ns;
	threads = work && process->strays && !round->counted &&
	          (unexplained_ns > run_ns / 2 || (process->has_had_threads && !process->has_reaped));
	process->has_had_threads |= threads;
	for (const struct stray *stray = TAKE(process->strays); stray; stray = stray->next) {
		struct amounts amounts = amounts_traced(stray->activity);

		if (!threads) {
			add_to_group(round, stray->activity, process, process->leader.tid);
			continue;
		}
		amounts.run_ns = 0;
		amounts_add(&work->amounts, amounts);
		work_add_trace(work, round, stray->activity);
		process->voluntary_switches += amounts.voluntary_switches;
		process->preempted_switches += amounts.preempted_switches;
	}
	return threads;
}

static struct thread *next_thread(const struct thread *thread)
{
	return thread == &thread->process->leader ? LIST_FIRST(&thread->process->others)
	                                          : LIST_NEXT(thread, sibling);
}

/* It was found in /proc, and had gone when its turn came. */
static void pass_to_parent(const struct round *round, struct process *process)
{
	const struct thread *thread = &process->leader, *parent;
	const struct process *ancestor;
	int32_t parent_pid = 0;

	for (; thread && !parent_pid; thread = next_thread(thread))
		parent_pid = thread->activity ? thread->activity->facts->parent_pid : 0;
	parent = known_tasks_find(round->known, parent_pid);
	ancestor = parent ? parent->process : NULL;
	parent_pid = ancestor ? ancestor->leader.tid : parent_pid;
	for (thread = &process->leader; thread; thread = next_thread(thread))
		if (thread->activity)
			add_to_group(round, thread->activity, ancestor, parent_pid);
	for (const struct stray *stray = TAKE(process->strays); stray; stray = stray->next)
		add_to_group(round, stray->activity, ancestor, parent_pid);
}

/* Of its other threads, only the whole process's traffic was read. */
static void add_last_work(const struct round *round, struct thread *thread, struct work *work)
{
	if (thread == &thread->process->leader)
		add_final_traffic(round, thread->activity, thread->process->disk.first_thread,
		                  &work->traffic);
	else if (!thread->seen)
		add_final_traffic(round, thread->activity, (struct proc_io){ 0 }, &work->traffic);
	amounts_add(&work->amounts, amounts_take_unread(round, thread));
	work_add_trace(work, round, thread->activity);
}

static void send_last_row(const struct round *round, struct process *process)
{
	const struct thread_facts *facts = process->leader.activity ? process->leader.activity->facts : NULL;
	struct work work = { .traffic = process->disk.lost ? TRAFFIC_UNKNOWN : (struct traffic){ 0 } };
	bool guarded = process->guarded || !process->owned;
	union field row[TASK_COLUMN_COUNT];

	for (struct thread *thread = &process->leader; thread; thread = next_thread(thread)) {
		guarded |= thread->foreign;
		if (!thread->activity)
			continue;
		guarded |= round->counted &&
		           (thread->activity->facts->guarded || thread->activity->facts->uid != process->uid);
		add_last_work(round, thread, &work);
	}
	if (work.amounts.run_ns + work.amounts.wait_ns == 0)
		return;
	work_begin_row(process, row);
	/* A kernel thread's name is longer in /proc. */
	if (facts && *facts->thread_name &&
	    strncmp(process->name, facts->thread_name, THREAD_NAME_SIZE - 1) != 0)
		snprintf(process->name, sizeof(process->name), "%.*s", THREAD_NAME_SIZE - 1,
		         round->counted ? facts->name : facts->thread_name);
	row[TASK_GUARDED].number = guarded;
	row[TASK_STATE].text = "X";
	row[TASK_THREADS].number = 0;
	row[TASK_CPU_TOTAL].number = ((double)process->run_ns + work.amounts.run_ns) / NS_PER_S;
	row[TASK_VOLUNTARY_TOTAL].number = process->voluntary_switches;
	row[TASK_PREEMPTED_TOTAL].number = process->preempted_switches;
	row[TASK_ESTIMATE].number = !round->counted;
	row[TASK_COMMAND_LINE].text = process->command_line;
	work_send_row(&work, round, (double)round->elapsed_ns, &table_tasks, row);
	process->listed = true;
}

void endings_take_leave(const struct round *round, struct process *process)
{
	if (!process->leader.seen) {
		pass_to_parent(round, process);
		return;
	}
	endings_settle_strays(round, process, 0, NULL);
	if (round->out)
		send_last_row(round, process);
}

static void send_group(const struct round *round, const struct group *group)
{
	const struct likeness *likeness = &group->likeness;
	union field row[TASK_COLUMN_COUNT];

	work_begin_row(NULL, row);
	work_set_membership(group->membership, row);
	row[TASK_START].number = (double)(map_hash(likeness, sizeof(*likeness)) >> 12);
	row[TASK_UID].number = likeness->uid;
	row[TASK_GUARDED].number = (double)likeness->guarded;
	row[TASK_NAME].text = likeness->name;
	row[TASK_PARENT].number = likeness->parent_pid;
	row[TASK_STATE].text = "X";
	row[TASK_ENDED].number = group->count;
	row[TASK_ESTIMATE].number = !round->counted;
	row[TASK_PLACE].text = group->place;
	work_send_row(&group->work, round, (double)round->elapsed_ns, &table_tasks, row);
	output_row_gone(round->out, &table_tasks, row);
}

void endings_send(const struct round *round)
{
	struct endings *endings = round->endings;
	struct group *group;

	for (size_t cursor = 0; (group = map_next(&endings->groups, &cursor));) {
		send_group(round, group);
		free(group->membership);
	}
	map_clear(&endings->groups, free);
	free(endings->strays);
	*endings = (struct endings){ 0 };
}
