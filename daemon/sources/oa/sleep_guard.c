#include "sources/oa/sleep_guard.h"
#include "base/clock.h"
#include "base/log.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <systemd/sd-daemon.h>

#define CLOSING_PATIENCE_MS 4000 /* a worker looks at every tick, so at least once a second */
#define DYING_PATIENCE_MS 2000
#define POLL_MS 10

struct bytes {
	off_t start, length; /* a length of 0 has no end */
};

/* The guard locks both for writing. Workers only test the first, and lock a byte of the second for each
 * stream. */
static const struct bytes sleep_byte = { 0, 1 }, stream_bytes = { 1, 0 };

/* Locks of a process, not of a descriptor: only those tell who holds them. */
static bool set_lock(int fd, struct bytes bytes, short type)
{
	struct flock lock = { .l_type = type, .l_start = bytes.start, .l_len = bytes.length };

	return fcntl(fd, F_SETLK, &lock) == 0;
}

/* Another process's lock that is in the way of this one. Its type is F_UNLCK if there is none. */
static struct flock find_obstacle(int fd, struct bytes bytes, short type)
{
	struct flock lock = { .l_type = type, .l_start = bytes.start, .l_len = bytes.length };

	return fcntl(fd, F_GETLK, &lock) == 0 ? lock : (struct flock){ .l_type = F_UNLCK };
}

static int open_file(int root_fd, int access)
{
	int fd;

	mkdirat(root_fd, OA_SLEEP_FOLDER, 0755);
	fd = openat(root_fd, OA_SLEEP_LOCK, access | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	return fd < 0 ? -errno : fd;
}

int oa_sleep_lock_open(int root_fd)
{
	return open_file(root_fd, O_RDONLY);
}

bool oa_sleep_is_near(int fd)
{
	return fd >= 0 && find_obstacle(fd, sleep_byte, F_RDLCK).l_type != F_UNLCK;
}

bool oa_sleep_lock_take(int fd, int key)
{
	return fd < 0 || (!oa_sleep_is_near(fd) &&
	                  set_lock(fd, (struct bytes){ stream_bytes.start + key, 1 }, F_RDLCK));
}

void oa_sleep_lock_release(int fd, int key)
{
	if (fd >= 0)
		set_lock(fd, (struct bytes){ stream_bytes.start + key, 1 }, F_UNLCK);
}

/* A dying process loses its locks a moment before its streams, so this waits for its end. */
static bool end_worker(pid_t pid)
{
	AUTO_CLOSE int pid_fd = (int)syscall(SYS_pidfd_open, pid, 0);

	log_warning("killing process %d, which has not closed its OA streams; hwmond will replace it", pid);
	if (pid_fd < 0 || syscall(SYS_pidfd_send_signal, pid_fd, SIGKILL, NULL, 0) < 0)
		return errno == ESRCH;
	return poll(&(struct pollfd){ pid_fd, POLLIN }, 1, DYING_PATIENCE_MS) == 1;
}

/* Returns 0, -EALREADY if another guard has the bytes, or -EBUSY if a worker cannot be made to let go. */
static int seize(int fd, struct bytes bytes, int64_t deadline_ms)
{
	while (!set_lock(fd, bytes, F_WRLCK)) {
		struct flock holder = find_obstacle(fd, bytes, F_WRLCK);
		int64_t late_ms = clock_monotonic_ms() - deadline_ms;

		if (holder.l_type == F_WRLCK)
			return -EALREADY;
		if (late_ms > DYING_PATIENCE_MS)
			return -EBUSY;
		if (late_ms < 0 || holder.l_type == F_UNLCK)
			poll(NULL, 0, POLL_MS);
		else if (holder.l_pid <= 0 || !end_worker(holder.l_pid))
			return -EBUSY;
	}
	return 0;
}

int oa_sleep_guard_run(int root_fd)
{
	int64_t deadline_ms = clock_monotonic_ms() + CLOSING_PATIENCE_MS;
	AUTO_CLOSE int fd = open_file(root_fd, O_RDWR);
	int r;

	if (fd < 0) {
		log_error("cannot open /" OA_SLEEP_LOCK ": %s", strerror(-fd));
		return EXIT_FAILURE;
	}
	r = seize(fd, sleep_byte, deadline_ms) ?: seize(fd, stream_bytes, deadline_ms);
	if (r == -EALREADY) {
		log_error("another guard already keeps the OA streams closed");
		return EXIT_FAILURE;
	}
	/* Staying on still keeps the next worker from opening one. */
	if (r < 0)
		log_error("a worker is stuck in the GPU's driver, and its OA stream may keep the machine "
		          "awake");
	else
		log_info("OA streams are closed until the machine has slept");
	sd_notify(false, "READY=1");
	for (;;)
		pause();
}
