#include "sources/pmu/groups.h"

#include "base/array.h"
#include "base/counter.h"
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
	groups->groups[groups->count] =
		(struct group){ .perf.opens_stopped = plan->counters[position].turns };
	r = join(&groups->groups[groups->count], plan, position);
	if (r >= 0)
		groups->count++;
	return r;
}

/* Opens one counter: in the group `*at` if there is one and it fits, else in a new one, which `*at` becomes.
 */
static void open_counter(struct groups *groups, struct plan *plan, int position, ssize_t *at)
{
	struct plan_counter *counter = &plan->counters[position];
	int r = *at >= 0 ? join(&groups->groups[*at], plan, position) : 0;

	if (*at < 0 || (!counter->whole && (r == -EINVAL || r == -ENOSPC || r == -E2BIG))) {
		r = start_group(groups, plan, position);
		*at = r >= 0 ? (ssize_t)groups->count - 1 : *at;
	}
	counter->state = r < 0 ? groups_error_state(r) : STATE_PENDING;
	groups->lacking_descriptors += r == -EMFILE;
	if (r < 0 && (groups->error == 0 || groups_error_state(groups->error) == STATE_ABSENT))
		groups->error = r;
}

static void set_baselines(struct groups *groups, size_t first)
{
	struct perf_reading unused;

	for (size_t i = first; i < groups->count; i++)
		(void)perf_group_fetch(&groups->groups[i].perf, &unused);
}

static ssize_t find_steady_group(const struct groups *groups, const struct plan *plan, int cpu)
{
	for (size_t i = 0; i < groups->count; i++) {
		const struct plan_counter *leader = &plan->counters[groups->groups[i].counters[0]];

		if (leader->cpu == cpu && !leader->turns)
			return (ssize_t)i;
	}
	return -1;
}

void groups_open(struct groups *groups, struct plan *plan)
{
	int spares[SPARE_DESCRIPTORS];
	ssize_t at = -1;

	for (size_t i = 0; i < SPARE_DESCRIPTORS; i++)
		spares[i] = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	for (size_t i = 0; i < plan->counter_count; i++) {
		const struct plan_counter *counter = &plan->counters[i];

		if (i == 0 || counter->group != counter[-1].group)
			at = counter->joins ? find_steady_group(groups, plan, counter->cpu) : -1;
		if (counter->state != STATE_DISABLED)
			open_counter(groups, plan, (int)i, &at);
	}
	for (size_t i = 0; i < SPARE_DESCRIPTORS; i++)
		close_fd(&spares[i]);
	set_baselines(groups, 0);
}

/* Events that only joined the group need no counter, so they leave it first. */
static unsigned find_cut(const struct group *group, const struct plan *plan)
{
	for (unsigned i = 1; i < group->perf.count; i++)
		if (plan->counters[group->counters[i]].group != plan->counters[group->counters[0]].group)
			return i;
	return (group->perf.count + 1) / 2;
}

/* Reopens a group as two, at the end of the list, and leaves its own place empty. */
static void split(struct groups *groups, struct plan *plan, size_t index)
{
	struct group old = groups->groups[index];
	unsigned cut = find_cut(&old, plan);
	size_t first = groups->count;
	ssize_t at = -1;

	perf_group_close(&groups->groups[index].perf);
	for (unsigned i = 0; i < old.perf.count; i++) {
		if (i == cut)
			at = -1;
		open_counter(groups, plan, old.counters[i], &at);
	}
	set_baselines(groups, first);
}

bool groups_split_starved(struct groups *groups, struct plan *plan)
{
	bool any = false;

	for (size_t i = 0, count = groups->count; i < count; i++) {
		const struct group *group = &groups->groups[i];

		if (group->starved_ns < GROUP_STARVED_NS ||
		    group->starved_readings < GROUP_STARVED_READINGS || group->perf.count < 2 ||
		    plan->counters[group->counters[0]].whole)
			continue;
		split(groups, plan, i);
		any = true;
	}
	return any;
}

static enum state take_rate(struct plan_counter *counter, uint64_t before, uint64_t now, uint64_t running_ns)
{
	double seconds = (double)running_ns / NS_PER_S;
	double most = counter->limit > 0 ? fmin(counter->limit * seconds, 0x1p63) : 0x1p63;
	uint64_t count;

	if (running_ns == 0)
		return STATE_BUSY;
	/* The kernel widens every counter to 64 bits, so a decrease is a reset and never a wrap. */
	if (!counter_step(before, now, COUNTER_NEVER_WRAPS, (uint64_t)most, &count))
		return STATE_RESET;
	counter->rate = (double)count / seconds;
	return count == 0 && counter->never_still ? STATE_IMPOSSIBLE : STATE_RUNNING;
}

static void set_states(const struct group *group, struct plan *plan, enum state state)
{
	for (unsigned i = 0; i < group->perf.count; i++)
		plan->counters[group->counters[i]].state = state;
}

/* Each counter is judged by itself: one that was reset does not cost its neighbours their values. */
static int take_reading(struct group *group, struct plan *plan, const struct perf_reading *before,
                        double share)
{
	const struct perf_reading *now = &group->perf.last;
	uint64_t enabled_ns, running_ns;

	if (now->count != before->count ||
	    !counter_step(before->enabled_ns, now->enabled_ns, COUNTER_NEVER_WRAPS, INT64_MAX, &enabled_ns) ||
	    !counter_step(before->running_ns, now->running_ns, COUNTER_NEVER_WRAPS, INT64_MAX, &running_ns))
		return -EAGAIN;
	if (enabled_ns == 0)
		return -ESTALE;
	for (unsigned i = 0; i < group->perf.count; i++) {
		struct plan_counter *counter = &plan->counters[group->counters[i]];

		counter->state = take_rate(counter, before->values[i], now->values[i], running_ns);
		counter->coverage = share * fmin(1, (double)running_ns / (double)enabled_ns);
	}
	group->starved_readings = running_ns ? 0 : group->starved_readings + 1;
	group->starved_ns =
		running_ns ? 0
			   : group->starved_ns + (double)enabled_ns / (group->perf.opens_stopped ? share : 1);
	return 0;
}

static bool nears_saturation(const struct group *group, const struct plan *plan)
{
	for (unsigned i = 0; i < group->perf.count; i++)
		if (plan->counters[group->counters[i]].event.saturates &&
		    group->perf.last.values[i] >= GROUP_RENEWAL_COUNT)
			return true;
	return false;
}

/* The counters keep their rates, so no tick is lost. */
static int renew(struct group *group, const struct plan *plan)
{
	unsigned count = group->perf.count;
	struct perf_reading unused;

	perf_group_close(&group->perf);
	for (unsigned i = 0; i < count; i++)
		if (join(group, plan, group->counters[i]) < 0)
			return -ESTALE;
	return perf_group_fetch(&group->perf, &unused);
}

void groups_read(struct groups *groups, struct plan *plan, size_t index, double share)
{
	struct group *group = &groups->groups[index];
	struct perf_reading before;
	int r = perf_group_fetch(&group->perf, &before);

	if (r == 0)
		r = take_reading(group, plan, &before, share);
	if (r == 0 && nears_saturation(group, plan))
		r = renew(group, plan);
	if (r < 0)
		set_states(group, plan, r == -EAGAIN ? STATE_RESET : STATE_FAILED);
	groups->stale |= r == -ESTALE;
}

/* Its counters keep that state, which makes their sums unknown, until the source opens again. */
static void give_up(struct group *group, struct plan *plan, enum state state)
{
	set_states(group, plan, state);
	perf_group_close(&group->perf);
}

static bool is_rotated(const struct plan_counter *counter)
{
	return counter->state == STATE_BUSY ||
	       (counter->state == STATE_RUNNING && counter->coverage < GROUP_ALONE_SHARE);
}

/* Reads all groups of one excluded CPU, from a CPU beside it. */
static void read_by_neighbour(struct groups *groups, struct plan *plan, const struct machine *machine,
                              int cpu)
{
	struct cpuset former;
	bool entered = neighbours_enter(machine, cpu, &former) == 0;

	for (size_t i = 0; i < groups->count; i++) {
		struct group *group = &groups->groups[i];
		const struct plan_counter *leader = &plan->counters[group->counters[0]];

		if (group->perf.count == 0 || leader->cpu != cpu)
			continue;
		if (!entered) {
			give_up(group, plan, STATE_FAILED);
			continue;
		}
		groups_read(groups, plan, i, 1);
		/* The kernel rotates groups by a timer on the owning CPU, hundreds of times a second. */
		if (is_rotated(leader))
			give_up(group, plan, STATE_BUSY);
	}
	if (entered)
		neighbours_leave(&former);
}

void groups_read_by_neighbours(struct groups *groups, struct plan *plan, const struct machine *machine)
{
	struct cpuset owners = { 0 };

	for (size_t i = 0; i < groups->count; i++) {
		const struct plan_counter *leader = &plan->counters[groups->groups[i].counters[0]];

		if (groups->groups[i].perf.count > 0 && leader->by_neighbour)
			cpuset_add(&owners, leader->cpu);
	}
	FOREACH_CPU(cpu, &owners)
		read_by_neighbour(groups, plan, machine, cpu);
}

void groups_close(struct groups *groups)
{
	for (size_t i = 0; i < groups->count; i++)
		perf_group_close(&groups->groups[i].perf);
	free(groups->groups);
	*groups = (struct groups){ 0 };
}
