#include "sources/pmu/perf.h"

#include "base/counter.h"
#include "base/file.h"
#include "sources/sampler.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

int perf_group_add(struct perf_group *group, const struct pmu_event *event, int cpu)
{
	/* Uncore, msr, power and cstate PMUs refuse every exclude_* bit and any sample period. */
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = event->type,
		.config = event->config[0],
		.config1 = event->config[1],
		.config2 = event->config[2],
		.disabled = group->opens_stopped && group->count == 0,
		.exclude_user = event->exclude_user,
		.exclude_kernel = event->exclude_kernel,
		.read_format =
			PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
	};
	long fd;

	if (group->count == PERF_GROUP_MAX)
		return -E2BIG;
	fd = syscall(SYS_perf_event_open, &attr, -1, cpu, group->count ? group->fds[0] : -1,
	             PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return -errno;
	group->fds[group->count] = (int)fd;
	return (int)group->count++;
}

void perf_group_enable(const struct perf_group *group, bool on)
{
	/* The siblings follow their leader. PERF_IOC_FLAG_GROUP would cost an interrupt for each. */
	if (group->count > 0)
		(void)ioctl(group->fds[0], on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static bool step(uint64_t before, uint64_t now, uint64_t *ret)
{
	return counter_step(before, now, COUNTER_NEVER_WRAPS, UINT64_MAX, ret);
}

int perf_subtract(const struct perf_reading *now, const struct perf_reading *before, struct perf_reading *ret)
{
	ret->count = now->count;
	if (now->count != before->count || !step(before->enabled_ns, now->enabled_ns, &ret->enabled_ns) ||
	    !step(before->running_ns, now->running_ns, &ret->running_ns))
		return -EAGAIN;
	if (ret->enabled_ns == 0)
		return -ESTALE;
	for (size_t i = 0; i < now->count; i++)
		if (!step(before->values[i], now->values[i], &ret->values[i]))
			return -EAGAIN;
	return 0;
}

int perf_group_fetch(struct perf_group *group, struct perf_reading *ret_before)
{
	struct perf_reading now = { 0 };
	ssize_t size = group->count ? read(group->fds[0], &now, sizeof(now)) : 0;

	if (size < 0)
		return errno == ENODEV ? -ESTALE : -errno;
	/* Taking a CPU offline dissolves its groups, and the leader then answers alone. */
	if (size == 0 || now.count != group->count)
		return -ESTALE;
	*ret_before = group->last;
	group->last = now;
	return 0;
}

int perf_group_read(struct perf_group *group, struct perf_reading *ret)
{
	struct perf_reading before = { 0 };
	int r = perf_group_fetch(group, &before);

	return r < 0 ? r : perf_subtract(&group->last, &before, ret);
}

void perf_group_close(struct perf_group *group)
{
	/* The leader goes last, or the kernel would first make a group of each sibling. */
	while (group->count > 0)
		close_fd(&group->fds[--group->count]);
	group->last.count = 0;
}

uint64_t perf_capabilities(void)
{
	int64_t paranoid = 2;

	/* The running kernel decides, whatever a --sysroot holds. */
	(void)file_read_i64(AT_FDCWD, &paranoid, "/proc/sys/kernel/perf_event_paranoid");
	if (paranoid > 2)
		return CAPABILITY(CAP_SYS_ADMIN);
	return paranoid > 0 ? CAPABILITY(CAP_PERFMON) : 0;
}
