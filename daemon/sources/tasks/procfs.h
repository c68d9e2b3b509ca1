/* Reads one thread's files in /proc. Everything returns a negative errno on failure. */
#pragma once

#include "sources/tasks/parse.h"
#include "sources/tasks/view.h"

#define COMMAND_LINE_MAX 256

struct procfs {
	int fd;
	const struct proc_view *view;
	int64_t tick_ns; /* the unit of times in stat */
	char *text;      /* the file read last */
	size_t text_size;
};

/* They all belong to one thread: after it ends they fail, even if its id is used again. */
struct thread_files {
	int dir_fd, status_fd, schedstat_fd;
	int io_fd; /* it is opened when it is first read */
};

#define THREAD_FILES_CLOSED ((struct thread_files){ -1, -1, -1, -1 })
#define THREAD_FILES_DESCRIPTORS 4

/* The view must outlive the reader. procfs_close() is due even after a failure. */
int procfs_open(struct procfs *procfs, int root_fd, const struct proc_view *view);
void procfs_close(struct procfs *procfs);

int procfs_open_thread(struct procfs *procfs, int32_t pid, int32_t tid, struct thread_files *ret);
void procfs_close_thread(struct thread_files *files);

int procfs_read_status(struct procfs *procfs, const struct thread_files *files, struct proc_status *ret);
int procfs_read_cgroup(struct procfs *procfs, const struct thread_files *files,
                       char ret[static FIELD_TEXT_MAX]);

/* For a process's first thread, the times are those of the whole process. */
int procfs_read_stat(struct procfs *procfs, const struct thread_files *files, struct proc_stat *ret);

/* For a process's first thread. One gives the traffic of the process and its reaped children, one its own. */
int procfs_read_io(struct procfs *procfs, struct thread_files *files, struct proc_io *ret);
int procfs_read_thread_io(struct procfs *procfs, const struct thread_files *files, int32_t pid,
                          struct proc_io *ret);

/* Its words are joined by blanks, and a longer one ends in "...". It is empty for a kernel thread or a
 * zombie. */
int procfs_read_command_line(const struct thread_files *files, char ret[static COMMAND_LINE_MAX]);

/* Works with closed files too. Kernels built without CONFIG_SCHED_INFO give -ENOENT, and see parse.h. */
int procfs_read_schedstat(struct procfs *procfs, const struct thread_files *files, int32_t pid, int32_t tid,
                          struct proc_schedstat *ret);

/* Whether the thread is plainly its real user's: not setuid or setgid, and dumpable. Any doubt is false. */
bool procfs_is_owned(const struct procfs *procfs, const struct thread_files *files,
                     const struct proc_status *status);

/* For a thread whose process is not known. */
int procfs_find_status(struct procfs *procfs, int32_t tid, struct proc_status *ret);
int procfs_find_stat(struct procfs *procfs, int32_t tid, struct proc_stat *ret);

/* A process's exact CPU time, ended threads included, without opening a file. Needs view->own_pids. */
int procfs_read_cpu_clock(const struct procfs *procfs, int32_t pid, uint64_t *ret_ns);

/* Returns the id that the kernel gave out last. Needs view->own_pids. */
int procfs_read_last_pid(struct procfs *procfs);
