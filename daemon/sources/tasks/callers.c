#include "sources/tasks/callers.h"

static bool find_namespace(struct known_tasks *known, const struct thread_files *files,
                           const struct proc_status *status, struct found_caller *caller)
{
	AUTO_FREE struct place *place = NULL;
	struct proc_status first;

	if (status->depth == 0)
		return true;
	if (known->settings->inspect && status->depth <= PLACE_DEPTH_MAX)
		place = namespaces_find_place(&known->namespaces, &known->procfs, files, status);
	if (!place || procfs_find_status(&known->procfs, place->first_pid, &first) < 0)
		return false;
	caller->namespace = place->levels[place->depth - 1].namespace;
	caller->first_uid = first.uid;
	return true;
}

static void answer(struct known_tasks *known, struct desired_caller asked, struct output *out)
{
	struct found_caller caller = { asked.serial, .first_uid = UINT32_MAX };
	struct thread_files files = THREAD_FILES_CLOSED;
	struct procfs *procfs = &known->procfs;
	char cgroup[FIELD_TEXT_MAX] = "";
	struct proc_status status;
	struct proc_stat stat;

	/* In a /proc of another namespace, the pid would be some other process's. */
	if (procfs->view->own_pids && asked.pid > 0 &&
	    procfs_open_thread(procfs, asked.pid, asked.pid, &files) == 0 &&
	    procfs_read_stat(procfs, &files, &stat) == 0 &&
	    procfs_read_status(procfs, &files, &status) == 0 && status.pid == asked.pid) {
		procfs_read_cgroup(procfs, &files, cgroup);
		caller.uid = status.uid;
		caller.start_ns = (int64_t)stat.start_ticks * procfs->tick_ns;
		caller.found = find_namespace(known, &files, &status, &caller);
	}
	procfs_close_thread(&files);
	output_caller(out, &caller, cgroup);
}

void callers_answer(struct callers *callers, struct known_tasks *known, const struct desired *desired,
                    struct output *out)
{
	for (size_t i = 0; i < DESIRED_CALLERS_MAX; i++) {
		if (desired->callers[i].serial != callers->answered[i])
			answer(known, desired->callers[i], out);
		callers->answered[i] = desired->callers[i].serial;
	}
}
