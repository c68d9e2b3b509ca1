/*
 * bench_crowd SLEEPERS WAKERS: processes that never run, and ones that wake once a second.
 * Prints a line when all exist. They last until their pid namespace ends.
 */
#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static _Noreturn void idle(unsigned seconds_asleep)
{
	for (;;)
		sleep(seconds_asleep);
}

int main(int argc, char **argv)
{
	long sleepers, wakers;

	if (argc != 3)
		errx(EXIT_FAILURE, "usage: bench_crowd SLEEPERS WAKERS");
	sleepers = strtol(argv[1], NULL, 10);
	wakers = strtol(argv[2], NULL, 10);
	for (long i = 0; i < sleepers + wakers; i++) {
		pid_t pid = fork();

		if (pid < 0)
			err(EXIT_FAILURE, "cannot start process %ld", i);
		if (pid == 0)
			idle(i < sleepers ? UINT_MAX : 1);
	}
	puts("ready");
	fflush(stdout);
	pause();
}
