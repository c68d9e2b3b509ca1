#include "sources/tasks/procfs.h"

#include "base/clock.h"
#include "base/file.h"
#include "common/command_line.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define TEXT_SIZE_MIN 4096
#define TEXT_SIZE_MAX (1 << 20) /* status lists up to 65,536 groups */

int procfs_open(struct procfs *procfs, int root_fd, const struct proc_view *view)
{
	*procfs = (struct procfs){
		.fd = file_open(root_fd, O_RDONLY | O_DIRECTORY, "proc"),
		.view = view,
		.tick_ns = NS_PER_S / sysconf(_SC_CLK_TCK),
		.text = malloc(TEXT_SIZE_MIN),
		.text_size = TEXT_SIZE_MIN,
	};
	if (procfs->fd < 0)
		return procfs->fd;
	return procfs->text ? 0 : -ENOMEM;
}

void procfs_close(struct procfs *procfs)
{
	close_fd(&procfs->fd);
	free(TAKE(procfs->text));
}

/* Reads the whole file at once, so that it is one consistent picture. Passes on a failure to open. */
static int read_text(struct procfs *procfs, int fd)
{
	if (fd < 0)
		return fd;
	for (;;) {
		ssize_t length = pread(fd, procfs->text, procfs->text_size, 0);
		char *larger;

		if (length < 0)
			return -errno;
		if ((size_t)length < procfs->text_size) {
			procfs->text[length] = '\0';
			return 0;
		}
		if (procfs->text_size >= TEXT_SIZE_MAX)
			return -EFBIG;
		larger = realloc(procfs->text, procfs->text_size * 2);
		if (!larger)
			return -ENOMEM;
		procfs->text = larger;
		procfs->text_size *= 2;
	}
}

static int read_named(struct procfs *procfs, int dir_fd, const char *name)
{
	AUTO_CLOSE int fd = file_open(dir_fd, O_RDONLY, "%s", name);

	return read_text(procfs, fd);
}

static int open_below_thread(const struct procfs *procfs, int32_t pid, int32_t tid, const char *name,
                             int flags)
{
	return pid == tid ? file_open(procfs->fd, flags, "%d/%s", pid, name)
	                  : file_open(procfs->fd, flags, "%d/task/%d/%s", pid, tid, name);
}

int procfs_open_thread(struct procfs *procfs, int32_t pid, int32_t tid, struct thread_files *ret)
{
	AUTO_CLOSE int dir_fd = open_below_thread(procfs, pid, tid, "", O_PATH | O_DIRECTORY);
	AUTO_CLOSE int status_fd = dir_fd < 0 ? dir_fd : file_open(dir_fd, O_RDONLY, "status");
	int schedstat_fd = status_fd < 0 ? status_fd : file_open(dir_fd, O_RDONLY, "schedstat");

	if (status_fd < 0 || (schedstat_fd < 0 && schedstat_fd != -ENOENT))
		return schedstat_fd;
	*ret = (struct thread_files){ take_fd(&dir_fd), take_fd(&status_fd), schedstat_fd, -1 };
	return 0;
}

void procfs_close_thread(struct thread_files *files)
{
	close_fd(&files->dir_fd);
	close_fd(&files->status_fd);
	close_fd(&files->schedstat_fd);
	close_fd(&files->io_fd);
}

int procfs_read_status(struct procfs *procfs, const struct thread_files *files, struct proc_status *ret)
{
	int r = read_text(procfs, files->status_fd);

	return r < 0 ? r : proc_parse_status(procfs->text, ret);
}

int procfs_read_stat(struct procfs *procfs, const struct thread_files *files, struct proc_stat *ret)
{
	int r = read_named(procfs, files->dir_fd, "stat");

	return r < 0 ? r : proc_parse_stat(procfs->text, ret);
}

int procfs_read_cgroup(struct procfs *procfs, const struct thread_files *files,
                       char ret[static FIELD_TEXT_MAX])
{
	int r = read_named(procfs, files->dir_fd, "cgroup");

	return r < 0 ? r : proc_parse_cgroup(procfs->text, ret);
}

int procfs_read_io(struct procfs *procfs, struct thread_files *files, struct proc_io *ret)
{
	int r;

	if (files->io_fd < 0)
		files->io_fd = file_open(files->dir_fd, O_RDONLY, "io");
	r = read_text(procfs, files->io_fd);
	return r < 0 ? r : proc_parse_io(procfs->text, ret);
}

int procfs_read_thread_io(struct procfs *procfs, const struct thread_files *files, int32_t pid,
                          struct proc_io *ret)
{
	AUTO_CLOSE int fd = file_open(files->dir_fd, O_RDONLY, "task/%d/io", pid);
	int r = read_text(procfs, fd);

	return r < 0 ? r : proc_parse_io(procfs->text, ret);
}

int procfs_read_command_line(const struct thread_files *files, char ret[static COMMAND_LINE_MAX])
{
	AUTO_CLOSE int fd = file_open(files->dir_fd, O_RDONLY, "cmdline");
	char bytes[COMMAND_LINE_MAX + 1];
	ssize_t size = fd < 0 ? fd : read(fd, bytes, sizeof(bytes));

	if (size < 0)
		return fd < 0 ? fd : -errno;
	command_line_join(bytes, size, ret, COMMAND_LINE_MAX);
	return 0;
}

int procfs_read_schedstat(struct procfs *procfs, const struct thread_files *files, int32_t pid, int32_t tid,
                          struct proc_schedstat *ret)
{
	AUTO_CLOSE int fd =
		files->dir_fd < 0 ? open_below_thread(procfs, pid, tid, "schedstat", O_RDONLY) : -1;
	int r = read_text(procfs, files->dir_fd < 0 ? fd : files->schedstat_fd);

	return r < 0 ? r : proc_parse_schedstat(procfs->text, ret);
}

bool procfs_is_owned(const struct procfs *procfs, const struct thread_files *files,
                     const struct proc_status *status)
{
	struct stat file;

	if (status->mixed_ids || !status->has_memory || status->uid == procfs->view->unmapped_uid)
		return false;
	/*
	 * The kernel gives the files of a process that is not dumpable to root (task_dump_owner). It does so
	 * when a path is looked up, so the open descriptor would tell an old story.
	 */
	return status->uid == 0 ||
	       (fstatat(files->dir_fd, "status", &file, 0) == 0 && file.st_uid == status->uid);
}

int procfs_find_status(struct procfs *procfs, int32_t tid, struct proc_status *ret)
{
	AUTO_CLOSE int fd = open_below_thread(procfs, tid, tid, "status", O_RDONLY);
	int r = read_text(procfs, fd);

	return r < 0 ? r : proc_parse_status(procfs->text, ret);
}

int procfs_find_stat(struct procfs *procfs, int32_t tid, struct proc_stat *ret)
{
	AUTO_CLOSE int fd = file_open(procfs->fd, O_RDONLY, "%d/task/%d/stat", tid, tid);
	int r = read_text(procfs, fd);

	return r < 0 ? r : proc_parse_stat(procfs->text, ret);
}

int procfs_read_cpu_clock(const struct procfs *procfs, int32_t pid, uint64_t *ret_ns)
{
	/* MAKE_PROCESS_CPUCLOCK(pid, CPUCLOCK_SCHED). clock_getcpuclockid() would double the system calls. */
	clockid_t clock = (clockid_t)(~(uint32_t)pid << 3 | 2);
	struct timespec time;

	if (!procfs->view->own_pids)
		return -EOPNOTSUPP;
	if (clock_gettime(clock, &time) < 0)
		return -errno;
	*ret_ns = time.tv_sec * NS_PER_S + time.tv_nsec;
	return 0;
}

/* In a container, lxcfs mounts files of its own making over some of the kernel's. */
static bool is_kernels_own(const struct procfs *procfs, const char *name)
{
	struct stat folder, file;

	return fstat(procfs->fd, &folder) == 0 && fstatat(procfs->fd, name, &file, 0) == 0 &&
	       file.st_dev == folder.st_dev;
}

int procfs_read_last_pid(struct procfs *procfs)
{
	const char *last;
	char text[128];

	if (!procfs->view->own_pids || !is_kernels_own(procfs, "loadavg") ||
	    file_read_text(procfs->fd, text, sizeof(text), "loadavg") < 0)
		return -EOPNOTSUPP;
	last = strrchr(text, ' ');
	return last ? parse_numbered_name(last, " ") : -EINVAL;
}
