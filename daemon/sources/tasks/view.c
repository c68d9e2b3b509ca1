#include "sources/tasks/view.h"

#include "base/file.h"
#include "sources/tasks/parse.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#define NO_ID ((uint32_t)-1)
#define OVERFLOW_UID 65534

/* A remount from a third namespace wakes neither table, so they are also read this often. */
#define REREAD_SECONDS 30

static bool is_procfs(int fd)
{
	struct statfs filesystem;

	return fstatfs(fd, &filesystem) == 0 && filesystem.f_type == PROC_SUPER_MAGIC;
}

/* Only the first pid namespace has kernel threads, and there kthreadd is always 2. */
static bool has_global_pids(int proc_fd)
{
	struct proc_stat stat;
	char text[1024];

	return file_read_text(proc_fd, text, sizeof(text), "2/stat") >= 0 &&
	       proc_parse_stat(text, &stat) == 0 && stat.kernel_thread;
}

/* NSpid lists a process's ids from the namespace of that /proc down to its own. */
static bool has_own_pids(int proc_fd)
{
	char text[8192], alone[32];

	snprintf(alone, sizeof(alone), "\nNSpid:\t%d\n", getpid());
	return file_read_text(proc_fd, text, sizeof(text), "self/status") >= 0 &&
	       (strstr(text, alone) || !strstr(text, "\nNSpid:"));
}

static uint32_t find_unmapped_uid(void)
{
	uint64_t uid = OVERFLOW_UID;
	char text[128];

	if (file_read_text(AT_FDCWD, text, sizeof(text), "/proc/self/uid_map") < 0 ||
	    strstr(text, " 4294967295"))
		return NO_ID;
	file_read_u64(AT_FDCWD, &uid, "/proc/sys/kernel/overflowuid");
	return (uint32_t)uid;
}

void proc_view_probe(int root_fd, struct proc_view *ret)
{
	AUTO_CLOSE int proc_fd = file_open(root_fd, O_RDONLY | O_DIRECTORY, "proc");
	struct hidepid hidepid;

	*ret = (struct proc_view){ .root = geteuid() == 0, .unmapped_uid = find_unmapped_uid() };
	if (proc_fd < 0 || !is_procfs(proc_fd))
		return;
	ret->global_pids = has_global_pids(proc_fd);
	ret->own_pids = has_own_pids(proc_fd);
	hidepid_open(&hidepid, proc_fd);
	ret->restricted = hidepid.restricted;
	hidepid_close(&hidepid);
}

/* Finds the last mount of procfs that is this device or, without one, that is on /proc. */
static bool find_mount(int table_fd, const struct stat *device, struct proc_mount *ret)
{
	AUTO_CLOSE int fd = lseek(table_fd, 0, SEEK_SET) == 0 ? fcntl(table_fd, F_DUPFD_CLOEXEC, 0) : -1;
	AUTO(fclose) FILE *file = fd >= 0 ? fdopen(fd, "r") : NULL;
	AUTO_FREE char *line = NULL;
	struct proc_mount mount;
	bool found = false;
	size_t size = 0;

	if (!file)
		return false;
	take_fd(&fd);
	while (getline(&line, &size, file) > 0)
		if (proc_parse_mount(line, &mount) == 0 &&
		    (device ? makedev(mount.major, mount.minor) == device->st_dev : mount.at_proc)) {
			*ret = mount;
			found = true;
		}
	return found;
}

static void read_tables(struct hidepid *hidepid, int proc_fd)
{
	struct proc_mount own = { .exempt_gid = NO_ID }, init = own;
	struct stat device;
	bool live = is_procfs(proc_fd);
	bool own_known = live && fstat(proc_fd, &device) == 0 && find_mount(hidepid->own_fd, &device, &own);
	bool init_known = find_mount(hidepid->init_fd, NULL, &init);

	hidepid->restricted = own.hidden;
	hidepid->hidden = own.hidden || init.hidden || (live && !own_known && !init_known);
	hidepid->exempt_gid = own.hidden ? own.exempt_gid : init.exempt_gid;
	if (own.hidden && init.hidden && own.exempt_gid != init.exempt_gid)
		hidepid->exempt_gid = NO_ID;
}

void hidepid_open(struct hidepid *hidepid, int proc_fd)
{
	*hidepid = (struct hidepid){
		.own_fd = file_open(AT_FDCWD, O_RDONLY, "/proc/self/mountinfo"),
		.init_fd = file_open(proc_fd, O_RDONLY, "1/mountinfo"),
	};
	read_tables(hidepid, proc_fd);
}

void hidepid_close(struct hidepid *hidepid)
{
	close_fd(&hidepid->own_fd);
	close_fd(&hidepid->init_fd);
}

bool hidepid_update(struct hidepid *hidepid, int proc_fd)
{
	struct pollfd tables[] = { { hidepid->own_fd, POLLPRI }, { hidepid->init_fd, POLLPRI } };

	if (poll(tables, ARRAY_SIZE(tables), 0) == 0 && ++hidepid->calls % REREAD_SECONDS != 0)
		return false;
	read_tables(hidepid, proc_fd);
	return true;
}
