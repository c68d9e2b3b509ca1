/*
 * Preloaded into the daemon: each read of a port's counters/, state or rate takes a millisecond, as a command
 * to mlx5's firmware can. So does the first of hw_counters/, which the kernel fetches together.
 */
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int openat(int dir_fd, const char *path, int flags, ...)
{
	va_list args;
	mode_t mode;

	va_start(args, flags);
	mode = flags & O_CREAT ? va_arg(args, mode_t) : 0;
	va_end(args);
	if (strncmp(path, "counters/", strlen("counters/")) == 0 || strcmp(path, "state") == 0 ||
	    strcmp(path, "rate") == 0 || strcmp(path, "hw_counters/np_cnp_sent") == 0)
		nanosleep(&(struct timespec){ .tv_nsec = 1000000 }, NULL);
	return (int)syscall(SYS_openat, dir_fd, path, flags, mode);
}
