#include "sources/pmu/groups.h"

#include "base/array.h"
#include "sources/pmu/neighbours.h"

#include <fcntl.h>

/* Descriptors that counters may never take: the worker still has files to read. */
#define SPARE_DESCRIPTORS 16

enum state groups_error_state(int error)
{
	switch (-error) {
	case ENOENT:
	case EINVAL:
	case ENODEV:
	case EOPNOTSUPP:
		return STATE_ABSENT;
	case EACCES:
	case EPERM:
	case ENOSYS: /* a container's seccomp filter */
		return STATE_DENIED;
	case EBUSY:
		return STATE_BUSY;
	default:
		return STATE_FAILED;
	}
}

static int join(struct group *group, const struct plan *plan, int position)
{
	const struct plan_counter *counter = &plan->counters[position];
	int r = perf_group_add(&group->perf, &counter->event, counter->cpu);

	if (r >= 0)
		group->counters[r] = position;
	return r;
}

static int start_group(struct groups *groups, const struct plan *plan, int position)
{
	int r = ARRAY_RESERVE(groups->groups, groups->capacity, groups->count + 1);

	if (r < 0)
		return r;
	groups->groups[groups->count] = (struct group){ 0 };
	r = join(&groups->groups[groups->count], plan, position);
	if (r >= 0)
		groups->count++;
	return r;
}

/* Opens one counter: in the newest group if `joining` and it fits, else in a new one. */
static bool open_counter(struct groups *groups, struct plan *plan, int position, bool joining)
{
	struct plan_counter *counter = &plan->counters[position];
	int r = joining ? join(&groups->groups[groups->count - 1], plan, position) : 0;

	if (!joining || (!counter->whole && (r == -EINVAL || r == -ENOSPC || r == -E2BIG)))
		r = start_group(groups, plan, position);
	counter->state = r < 0 ? groups_error_state(r) : STATE_PENDING;
	if (r < 0 && (groups->error == 0 || groups_error_state(groups->error) == STATE_ABSENT))
		groups->error = r;
	return r >= 0;
}

static void set_baselines(struct groups *groups, size_t first)
{
	struct perf_reading unused;

	for (size_t i = first; i < groups->count; i++)
		(void)perf_group_read(&groups->groups[i].perf, &unused);
}

void groups_open(struct groups *groups, struct plan *plan)
{
	int spares[SPARE_DESCRIPTORS];
	bool joining = false;

	for (size_t i = 0; i < SPARE_DESCRIPTORS; i++)
		spares[i] = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	for (size_t i = 0; i < plan->counter_count; i++) {
		if (i > 0 && plan->counters[i].group != plan->counters[i - 1].group)
			joining = false;
		if (plan->counters[i].state != STATE_DISABLED)
			joining |= open_counter(groups, plan, (int)i, joining);
	}
	for (size_t i = 0; i < SPARE_DESCRIPTORS; i++)
		close_fd(&spares[i]);
	set_baselines(groups, 0);
}

/* Reopens a group as two, at the end of the list, and leaves its own place empty. */
static void split(struct groups *groups, struct plan *plan, size_t index)
{
	struct group old = groups->groups[index];
	size_t first = groups->count;
	bool joining = false;

	perf_group_close(&groups->groups[index].perf);
	for (unsigned i = 0; i < old.perf.count; i++) {
		if (i == (old.perf.count + 1) / 2)
			joining = false;
		joining |= open_counter(groups, plan, old.counters[i], joining);
	}
	set_baselines(groups, first);
}

static void set_rate(struct plan_counter *counter, uint64_t count, const struct perf_reading *delta)
{
	if (delta->running_ns == 0) {
		counter->state = STATE_BUSY;
		return;
	}
	counter->rate = (double)count * NS_PER_S / (double)delta->running_ns;
	counter->coverage = fmin(1, (double)delta->running_ns / (double)delta->enabled_ns);
	counter->state = counter->limit > 0 && counter->rate > counter->limit ? STATE_RESET : STATE_RUNNING;
}

static int read_group(struct group *group, struct plan *plan)
{
	struct perf_reading delta;
	int r = perf_group_read(&group->perf, &delta);

	for (unsigned i = 0; i < group->perf.count; i++) {
		struct plan_counter *counter = &plan->counters[group->counters[i]];

		if (r == 0)
			set_rate(counter, delta.values[i], &delta);
		else
			counter->state = r == -EAGAIN ? STATE_RESET : STATE_FAILED;
	}
	if (r == 0)
		group->starved_ns = delta.running_ns ? 0 : group->starved_ns + (int64_t)delta.enabled_ns;
	return r;
}

/* Its counters keep that state, which makes their sums unknown, until the source opens again. */
static void give_up(struct group *group, struct plan *plan, enum state state)
{
	for (unsigned i = 0; i < group->perf.count; i++)
		plan->counters[group->counters[i]].state = state;
	perf_group_close(&group->perf);
}

static bool takes_turns(const struct plan_counter *counter)
{
	return counter->state == STATE_BUSY ||
	       (counter->state == STATE_RUNNING && counter->coverage < GROUP_ALONE_SHARE);
}

/* Reads all groups of one excluded CPU, from a CPU beside it. */
static int read_by_neighbour(struct groups *groups, struct plan *plan, const struct machine *machine, int cpu)
{
	struct cpuset former;
	bool entered = neighbours_enter(machine, cpu, &former) == 0, stale = false;

	for (size_t i = 0; !stale && i < groups->count; i++) {
		struct group *group = &groups->groups[i];
		const struct plan_counter *leader = &plan->counters[group->counters[0]];

		if (group->perf.count == 0 || leader->cpu != cpu)
			continue;
		if (!entered) {
			give_up(group, plan, STATE_FAILED);
			continue;
		}
		stale = read_group(group, plan) == -ESTALE;
		/* The kernel changes turns by a timer on the owning CPU, hundreds of times a second. */
		if (takes_turns(leader))
			give_up(group, plan, STATE_BUSY);
	}
	if (entered)
		neighbours_leave(&former);
	return stale ? -ESTALE : 0;
}

int groups_read(struct groups *groups, struct plan *plan, const struct machine *machine)
{
	struct cpuset excluded_owners = { 0 };
	size_t count = groups->count;

	for (size_t i = 0; i < count; i++) {
		struct group *group = &groups->groups[i];
		const struct plan_counter *leader = &plan->counters[group->counters[0]];

		if (group->perf.count == 0)
			continue;
		if (leader->by_neighbour) {
			cpuset_add(&excluded_owners, leader->cpu);
			continue;
		}
		if (read_group(group, plan) == -ESTALE)
			return -ESTALE;
		if (group->starved_ns >= GROUP_STARVED_NS && group->perf.count > 1 && !leader->whole)
			split(groups, plan, i);
	}
	FOREACH_CPU(cpu, &excluded_owners)
		if (read_by_neighbour(groups, plan, machine, cpu) < 0)
			return -ESTALE;
	return 0;
}

void groups_close(struct groups *groups)
{
	for (size_t i = 0; i < groups->count; i++)
		perf_group_close(&groups->groups[i].perf);
	free(groups->groups);
	*groups = (struct groups){ 0 };
}
