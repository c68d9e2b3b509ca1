#include "sources/ftrace.h"

#include "base/clock.h"
#include "base/file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#define NAME_PREFIX "hwmond-"
#define CREATE_ATTEMPTS 8
#define WATERMARK_PERCENT_MAX 25

/* The mount is attached nowhere, so no other process sees it, and it ends with its last open file. */
static int mount_privately(void)
{
	AUTO_CLOSE int context_fd = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	int fd;

	if (context_fd < 0 || syscall(SYS_fsconfig, context_fd, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -errno;
	fd = (int)syscall(SYS_fsmount, context_fd, FSMOUNT_CLOEXEC,
	                  MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC);
	return fd < 0 ? -errno : fd;
}

/* Only the running kernel's own empty mount point is a reason to mount: a captured or masked one is not. */
int ftrace_open(int root_fd)
{
	AUTO_CLOSE int fd = file_open(root_fd, O_PATH | O_DIRECTORY, "sys/kernel/tracing");
	struct statfs filesystem;

	if (fd < 0)
		return fd;
	if (fstatfs(fd, &filesystem) < 0)
		return -errno;
	if (filesystem.f_type == TRACEFS_MAGIC)
		return take_fd(&fd);
	return filesystem.f_type == SYSFS_MAGIC ? mount_privately() : -ENOENT;
}

void ftrace_remove_unused(int root_fd)
{
	AUTO_CLOSE int tracefs_fd = ftrace_open(root_fd);
	AUTO(closedir) DIR *dir = tracefs_fd >= 0 ? file_list(tracefs_fd, "instances") : NULL;

	if (!dir)
		return;
	FOREACH_DIRENT(entry, dir)
		if (strncmp(entry->d_name, NAME_PREFIX, strlen(NAME_PREFIX)) == 0)
			unlinkat(dirfd(dir), entry->d_name, AT_REMOVEDIR);
}

int ftrace_open_file(struct tracefs_instance *directory, const char *name, int flags)
{
	int fd = tracefs_instance_file_open(directory, name, flags | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

/* Until a file is open, a neighbour's clean-up may take the new instance for a dead one. Then try again. */
int ftrace_create(int tracefs_fd, int *on_fd, struct tracefs_instance **ret)
{
	char path[32];

	/* Left to itself, libtracefs would mount tracefs for the whole machine. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", tracefs_fd);
	if (tracefs_set_tracing_dir(path) < 0)
		return -ENOMEM;
	tracefs_set_loglevel(TEP_LOG_NONE);
	for (int attempt = 0; attempt < CREATE_ATTEMPTS; attempt++) {
		AUTO(tracefs_instance_free) struct tracefs_instance *directory = NULL;
		char name[64];

		/* The time keeps daemons apart that have the same pid in different namespaces. */
		snprintf(name, sizeof(name), NAME_PREFIX "%d-%llx", getpid(),
		         (unsigned long long)clock_now_ns(CLOCK_MONOTONIC));
		errno = ENOMEM;
		directory = tracefs_instance_create(name);
		if (!directory)
			return -errno;
		*on_fd = ftrace_open_file(directory, "tracing_on", O_WRONLY);
		if (*on_fd >= 0) {
			*ret = TAKE(directory);
			return 0;
		}
		if (*on_fd != -ENOENT && *on_fd != -ENODEV)
			break;
	}
	return *on_fd;
}

int ftrace_configure(struct tracefs_instance *directory, size_t bytes, size_t watermark_bytes)
{
	/* An instance starts with the global options, and these would make events dear or polling useless. */
	static const char *const options[] = { "nostacktrace", "nouserstacktrace", "noblock", "overwrite" };
	size_t percent = watermark_bytes * 100 / bytes;
	char text[24];

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		tracefs_instance_file_append(directory, "trace_options", options[i]);
	snprintf(text, sizeof(text), "%zu",
	         percent > WATERMARK_PERCENT_MAX ? WATERMARK_PERCENT_MAX : percent + (percent == 0));
	tracefs_instance_file_write(directory, "buffer_percent", text);
	if (tracefs_instance_file_write(directory, "trace_clock", "mono") < 0)
		return -EOPNOTSUPP;
	return tracefs_instance_set_buffer_size(directory, (bytes + 1023) / 1024, -1) < 0 ? -ENOMEM : 0;
}

int64_t ftrace_clock_offset_ns(void)
{
	char text[256], *end;
	int64_t seconds;

	/* The first line is "monotonic SECONDS NANOSECONDS". */
	if (file_read_text(AT_FDCWD, text, sizeof(text), "/proc/self/timens_offsets") < 0)
		return 0;
	seconds = strtoll(text + strcspn(text, " "), &end, 10);
	return seconds * NS_PER_S + strtoll(end, NULL, 10);
}
