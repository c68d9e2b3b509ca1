#include "sources/gpu/search.h"

#include "base/clock.h"
#include "base/file.h"
#include "model/task.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define DRM_MAJOR 226
#define STAT_TEXT_MAX 1024
#define STAT_FLAGS 9
#define STAT_START_TICKS 22
#define PF_KTHREAD 0x00200000

/*
 * A process that keeps running is walked every other second, and less often if it has very many descriptors.
 * The halves keep the end of a wait clear of the whole seconds on which searches run.
 */
#define WALK_PAUSE_MS 1500
#define WALK_PAUSE_MAX_MS 29500
#define WALKED_PER_MS 2

static int read_stat(int root_fd, int32_t pid, char ret[static STAT_TEXT_MAX])
{
	return file_read_text(root_fd, ret, STAT_TEXT_MAX, "proc/%d/stat", pid);
}

/* The name, field 2, can hold anything, so fields are counted from its closing bracket. */
static int stat_field(const char *stat, unsigned number, uint64_t *ret)
{
	const char *at = strrchr(stat, ')');

	for (unsigned i = 2; at && i < number; i++)
		at = strchr(at + 1, ' ');
	if (!at)
		return -EINVAL;
	*ret = strtoull(at, NULL, 10);
	return 0;
}

int gpu_process_start_ticks(int root_fd, int32_t pid, uint64_t *ret)
{
	char stat[STAT_TEXT_MAX];
	int r = read_stat(root_fd, pid, stat);

	return r < 0 ? r : stat_field(stat, STAT_START_TICKS, ret);
}

/* The CPU clock of all its threads costs one system call, where /proc costs three and is coarser. */
static uint64_t read_activity(const struct gpu_search *search, int32_t pid)
{
	char stat[STAT_TEXT_MAX];
	int length;

	/* What clock_getcpuclockid() gives, without its system call: MAKE_PROCESS_CPUCLOCK in the kernel. */
	if (search->own_pids)
		return (uint64_t)clock_now_ns((clockid_t)(~(uint32_t)pid << 3 | 2));
	length = read_stat(search->root_fd, pid, stat);
	return length < 0 ? 0 : map_hash(stat, (size_t)length);
}

/*
 * Returns the minor of the DRM node behind a link in proc/PID/fd, or -1. The link's text is checked first,
 * and the lookup never asks a file server, because either could hang on a dead mount.
 */
static int drm_minor(int dir_fd, const char *link)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(dir_fd, link, target, sizeof(target) - 1);
	struct statx node;
	const char *name;
	int minor;

	if (length < 0)
		return -1;
	target[length] = '\0';
	name = strstr(target, "/dri/");
	if (!name)
		return -1;
	/* A container can have a node under another's name, so the number decides. */
	if (statx(dir_fd, link, AT_STATX_DONT_SYNC, STATX_TYPE, &node) == 0)
		return S_ISCHR(node.stx_mode) && node.stx_rdev_major == DRM_MAJOR ? (int)node.stx_rdev_minor
		                                                                  : -1;
	/* A captured machine has the links without the nodes. */
	if (errno != ENOENT)
		return -1;
	name += strlen("/dri/");
	minor = parse_numbered_name(name, "renderD");
	return minor >= 0 ? minor : parse_numbered_name(name, "card");
}

static bool had_handle(const struct gpu_process *process, const struct gpu_handle *handle)
{
	for (size_t i = 0; i < process->handle_count; i++)
		if (process->handles[i].fd == handle->fd && process->handles[i].minor == handle->minor)
			return true;
	return false;
}

static void set_handles(struct gpu_search *search, struct gpu_process *process,
                        const struct gpu_handle *handles, size_t count)
{
	free(process->handles);
	process->handles = count ? calloc(count, sizeof(*handles)) : NULL;
	process->handle_count = process->handles ? count : 0;
	if (process->handles) {
		memcpy(process->handles, handles, count * sizeof(*handles));
		map_put(&search->holders, (uint64_t)process->pid, process);
	} else {
		map_remove(&search->holders, (uint64_t)process->pid);
	}
}

/* Returns how many descriptors it looked at. */
static int64_t walk_descriptors(struct gpu_search *search, struct gpu_process *process)
{
	AUTO(closedir) DIR *dir = file_list(search->root_fd, "proc/%d/fd", process->pid);
	struct gpu_handle handles[GPU_HANDLES_MAX];
	size_t count = 0;
	int64_t walked = 0;

	FOREACH_DIRENT(entry, dir) {
		int minor = drm_minor(dirfd(dir), entry->d_name);

		walked++;
		if (minor < 0 || count == GPU_HANDLES_MAX)
			continue;
		handles[count] =
			(struct gpu_handle){ parse_numbered_name(entry->d_name, ""), (unsigned)minor };
		handles[count].fresh = !had_handle(process, &handles[count]);
		count++;
	}
	set_handles(search, process, handles, count);
	return walked;
}

static void walk(struct gpu_search *search, struct gpu_process *process, int64_t now_ns)
{
	char stat[STAT_TEXT_MAX];
	int64_t pause_ms = WALK_PAUSE_MAX_MS;
	uint64_t flags;

	if (read_stat(search->root_fd, process->pid, stat) < 0 || stat_field(stat, STAT_FLAGS, &flags) < 0 ||
	    stat_field(stat, STAT_START_TICKS, &process->start_ticks) < 0) {
		set_handles(search, process, NULL, 0);
		return;
	}
	if (!(flags & PF_KTHREAD))
		pause_ms = walk_descriptors(search, process) / WALKED_PER_MS;
	if (pause_ms < WALK_PAUSE_MS)
		pause_ms = WALK_PAUSE_MS;
	if (pause_ms > WALK_PAUSE_MAX_MS)
		pause_ms = WALK_PAUSE_MAX_MS;
	process->next_walk_ns = now_ns + pause_ms * NS_PER_MS;
}

static struct gpu_process *add_process(struct gpu_search *search, int32_t pid)
{
	AUTO_FREE struct gpu_process *process = calloc(1, sizeof(*process));

	if (!process || search->processes.count >= TASKS_MAX ||
	    map_put(&search->processes, (uint64_t)pid, process) < 0)
		return NULL;
	process->pid = pid;
	return TAKE(process);
}

/* Returns whether the process is in the table. */
static bool visit(struct gpu_search *search, int32_t pid, int64_t now_ns)
{
	struct gpu_process *process = map_get(&search->processes, (uint64_t)pid) ?: add_process(search, pid);
	uint64_t activity;

	if (!process)
		return false;
	process->round = search->round;
	for (size_t i = 0; i < process->handle_count; i++)
		process->handles[i].fresh = false;
	if (now_ns < process->next_walk_ns)
		return true;
	activity = read_activity(search, pid);
	if (activity != process->activity || process->next_walk_ns == 0) {
		process->activity = activity;
		walk(search, process, now_ns);
	}
	return true;
}

static void free_process(void *pointer)
{
	struct gpu_process *process = pointer;

	free(process->handles);
	free(process);
}

static void drop_exited(struct gpu_search *search, size_t count)
{
	AUTO_FREE uint64_t *pids = calloc(count, sizeof(*pids));
	struct gpu_process *process;
	size_t found = 0;

	for (size_t cursor = 0; pids && found < count && (process = map_next(&search->processes, &cursor));)
		if (process->round != search->round)
			pids[found++] = (uint64_t)process->pid;
	for (size_t i = 0; i < found; i++) {
		map_remove(&search->holders, pids[i]);
		free_process(map_remove(&search->processes, pids[i]));
	}
}

void gpu_search_run(struct gpu_search *search, int64_t now_ns)
{
	AUTO(closedir) DIR *proc = file_list(search->root_fd, "proc");
	size_t alive = 0;

	search->round++;
	FOREACH_DIRENT(entry, proc) {
		int pid = parse_numbered_name(entry->d_name, "");

		if (pid > 0)
			alive += visit(search, pid, now_ns);
	}
	if (search->processes.count > alive)
		drop_exited(search, search->processes.count - alive);
}

int gpu_search_check(const struct gpu_search *search)
{
	char target[PATH_MAX];

	if (!file_exists(search->root_fd, "proc"))
		return -ENOENT;
	/* hidepid hides init altogether; without it, init's links are closed to those who may not trace it.
	 */
	if (search->own_pids && file_read_link(search->root_fd, target, sizeof(target), "proc/1/cwd") < 0)
		return -EACCES;
	return 0;
}

int gpu_search_read(const struct gpu_search *search, const struct gpu_process *process,
                    const struct gpu_handle *handle, char *ret, size_t size)
{
	AUTO_CLOSE int fd = -1;
	char link[48];
	ssize_t length;

	snprintf(link, sizeof(link), "proc/%d/fd/%d", process->pid, handle->fd);
	if (drm_minor(search->root_fd, link) != (int)handle->minor)
		return -ESTALE;
	fd = file_open(search->root_fd, O_RDONLY, "proc/%d/fdinfo/%d", process->pid, handle->fd);
	if (fd < 0)
		return fd;
	length = read(fd, ret, size - 1);
	if (length < 0)
		return -errno;
	ret[length] = '\0';
	return 0;
}

void gpu_search_clear(struct gpu_search *search)
{
	map_clear(&search->holders, NULL);
	map_clear(&search->processes, free_process);
}
