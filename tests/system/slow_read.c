/*
 * Preloaded into the daemon: a read that yields this frequency takes 10 ms, as reads of scaling_cur_freq do
 * on x86 before Linux 5.19. It spins, since a worker's filter may forbid sleeping.
 */
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SLOW_TEXT "2345678\n"

static double now_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

ssize_t pread(int fd, void *buffer, size_t size, off_t offset)
{
	ssize_t length = syscall(SYS_pread64, fd, buffer, size, offset);

	if (length == strlen(SLOW_TEXT) && memcmp(buffer, SLOW_TEXT, length) == 0)
		for (double end = now_seconds() + 0.01; now_seconds() < end;)
			;
	return length;
}
