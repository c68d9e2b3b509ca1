#include "sources/tasks/disk.h"

struct traffic traffic_between(struct proc_io before, struct proc_io now)
{
	if (now.read_bytes < before.read_bytes || now.write_bytes < before.write_bytes)
		return TRAFFIC_UNKNOWN;
	return (struct traffic){ (double)(now.read_bytes - before.read_bytes),
		                 (double)(now.write_bytes - before.write_bytes) };
}

static bool are_equal(struct traffic a, struct traffic b)
{
	return a.read_bytes == b.read_bytes && a.write_bytes == b.write_bytes;
}

/* `now->whole` has grown. */
static int tell_from_children(const struct disk_counters *before, struct disk_counters *now,
                              struct procfs *procfs, struct thread_files *files, int32_t pid, bool alone,
                              struct traffic *ret)
{
	struct traffic whole = traffic_between(before->whole, now->whole), first;
	struct proc_stat stat;
	int r = procfs_read_stat(procfs, files, &stat);

	if (r == 0)
		r = procfs_read_thread_io(procfs, files, pid, &now->first_thread);
	if (r < 0)
		return r;
	now->child_faults = stat.child_faults;
	if (now->child_faults == before->child_faults) {
		*ret = whole;
		return 0;
	}
	first = traffic_between(before->first_thread, now->first_thread);
	*ret = alone || are_equal(first, whole) ? first : TRAFFIC_UNKNOWN;
	/* The child may have been reaped only after the first reading. */
	return procfs_read_io(procfs, files, &now->whole);
}

struct traffic disk_measure(struct disk_counters *counters, struct procfs *procfs, struct thread_files *files,
                            int32_t pid, const struct proc_stat *stat, bool alone)
{
	struct disk_counters now = *counters;
	struct traffic traffic = { 0 };
	int r = procfs_read_io(procfs, files, &now.whole);

	if (r == 0 && !are_equal(traffic_between(counters->whole, now.whole), traffic))
		r = tell_from_children(counters, &now, procfs, files, pid, alone, &traffic);
	else if (r == 0 && stat)
		now.child_faults = stat->child_faults;
	if (r < 0 || counters->lost)
		traffic = TRAFFIC_UNKNOWN;
	now.lost = r < 0;
	*counters = now;
	return traffic;
}
