#include "sources/pmu/perf.h"

#include "base/file.h"
#include "sources/sampler.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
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

int perf_subtract(const struct perf_reading *now, const struct perf_reading *before, struct perf_reading *ret)
{
	if (now->count != before->count || now->enabled_ns < before->enabled_ns ||
	    now->running_ns < before->running_ns)
		return -EAGAIN;
	if (now->enabled_ns == before->enabled_ns)
		return -ESTALE;
	/* The kernel widens every counter to 64 bits, so a decrease is a reset and never a wrap. */
	for (size_t i = 0; i < now->count; i++)
		if (now->values[i] < before->values[i])
			return -EAGAIN;

	ret->count = now->count;
	ret->enabled_ns = now->enabled_ns - before->enabled_ns;
	ret->running_ns = now->running_ns - before->running_ns;
	for (size_t i = 0; i < now->count; i++)
		ret->values[i] = now->values[i] - before->values[i];
	return 0;
}

int perf_group_read(struct perf_group *group, struct perf_reading *ret)
{
	struct perf_reading now = { 0 };
	ssize_t size = group->count ? read(group->fds[0], &now, sizeof(now)) : 0;
	int r;

	if (size < 0)
		return errno == ENODEV ? -ESTALE : -errno;
	/* Taking a CPU offline dissolves its groups, and the leader then answers alone. */
	if (size == 0 || now.count != group->count)
		return -ESTALE;
	r = perf_subtract(&now, &group->last, ret);
	group->last = now;
	return r;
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
