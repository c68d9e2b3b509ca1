/* stage NAME SECONDS ACT [ARGUMENT...]: under that name, plays one part in an incident for that long. */
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MIB (1 << 20)

static double now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void compute(double seconds)
{
	for (double end = now(CLOCK_THREAD_CPUTIME_ID) + seconds; now(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (volatile int i = 0; i < 20000; i++)
			continue;
}

static void run_child(double seconds)
{
	if (fork() == 0) {
		compute(seconds);
		_exit(0);
	}
	wait(NULL);
}

static int open_or_die(const char *path, int flags)
{
	int fd = open(path, flags);

	if (fd < 0)
		err(EXIT_FAILURE, "%s", path);
	return fd;
}

/* One round of an act, whose arguments follow it. */
static void play(char **act, long round)
{
	static _Alignas(4096) char block[MIB / 4];
	static int fd;
	bool fine = true;

	if (strcmp(*act, "spin") == 0) {
		compute(0.02);
	} else if (strcmp(*act, "serve") == 0) {
		compute(0.02);
		usleep(30000);
	} else if (strcmp(*act, "storm") == 0) {
		run_child(0.005);
	} else if (strcmp(*act, "grow") == 0) {
		static char *volatile memory;

		fine = (memory = malloc(2 * MIB)) && memset(memory, 1, 2 * MIB);
		usleep(100000);
	} else if (strcmp(*act, "reread") == 0) { /* DEVICE: 64 MiB of it, through the page cache */
		fd = fd ?: open_or_die(act[1], O_RDONLY);
		fine = pread(fd, block, sizeof(block), round % 256 * (off_t)sizeof(block)) > 0;
	} else if (strcmp(*act, "look-up") == 0) { /* DEVICE */
		fd = fd ?: open_or_die(act[1], O_RDONLY | O_DIRECT);
		fine = pread(fd, block, 4096, 0) > 0;
		usleep(50000);
	} else if (strcmp(*act, "flood") == 0) { /* DEVICE */
		fd = fd ?: open_or_die(act[1], O_WRONLY | O_DIRECT);
		fine = pwrite(fd, block, sizeof(block), 128 * MIB) > 0;
	} else if (strcmp(*act, "render") == 0) { /* DEVICE PERCENT, for kmod/fake_gpu.c */
		fine = fd || dprintf(fd = open_or_die(act[1], O_RDWR), "%s\n", act[2]) > 0;
		usleep(100000);
	} else {
		errx(EXIT_FAILURE, "there is no act %s", *act);
	}
	if (!fine)
		err(EXIT_FAILURE, "%s", *act);
}

/* COPIES in the environment makes it that many processes. */
int main(int argc, char **argv)
{
	long copies = strtol(getenv("COPIES") ?: "1", NULL, 10);
	double end;

	if (argc < 4)
		errx(EXIT_FAILURE, "usage: stage NAME SECONDS ACT [ARGUMENT...]");
	prctl(PR_SET_NAME, argv[1]);
	end = now(CLOCK_MONOTONIC) + strtod(argv[2], NULL);
	while (--copies > 0 && fork() > 0)
		continue;
	for (long round = 0; now(CLOCK_MONOTONIC) < end; round++)
		play(argv + 3, round);
	return EXIT_SUCCESS;
}
