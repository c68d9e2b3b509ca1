#include "sources/tasks/lookup.h"

#include "sources/tasks/procfs.h"

#include <hwmond/cleanup.h>

static int find(void *procfs, int32_t tid, struct found_thread *ret)
{
	struct thread_files files = THREAD_FILES_CLOSED;
	struct proc_status status;
	int r = procfs_open_thread(procfs, tid, tid, &files);

	if (r == 0)
		r = procfs_read_status(procfs, &files, &status);
	if (r == 0) {
		*ret = (struct found_thread){ status.pid, status.uid,
			                      !procfs_is_owned(procfs, &files, &status) };
		snprintf(ret->name, sizeof(ret->name), "%.*s", THREAD_NAME_SIZE - 1, status.name);
		procfs_read_cgroup(procfs, &files, ret->cgroup);
	}
	procfs_close_thread(&files);
	return r;
}

struct lookup tasks_lookup_new(int root_fd, const struct proc_view *view)
{
	AUTO_FREE struct procfs *procfs = view->global_pids ? malloc(sizeof(*procfs)) : NULL;

	if (procfs && procfs_open(procfs, root_fd, view) == 0)
		return (struct lookup){ find, TAKE(procfs) };
	if (procfs)
		procfs_close(procfs);
	return (struct lookup){ 0 };
}
