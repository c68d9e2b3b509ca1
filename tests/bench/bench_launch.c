/* bench_launch COUNT PROGRAM [ARGUMENT...]: runs it COUNT times, and prints the nanoseconds of each run. */
#include "base/clock.h"

#include <err.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	posix_spawn_file_actions_t actions;

	if (argc < 3)
		errx(EXIT_FAILURE, "usage: bench_launch COUNT PROGRAM [ARGUMENT...]");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
		int64_t start_ns = clock_now_ns(CLOCK_MONOTONIC);
		int status;
		pid_t pid;

		if (posix_spawn(&pid, argv[2], &actions, NULL, argv + 2, environ) != 0 ||
		    waitpid(pid, &status, 0) < 0 || status != 0)
			errx(EXIT_FAILURE, "%s failed", argv[2]);
		printf("%lld\n", (long long)(clock_now_ns(CLOCK_MONOTONIC) - start_ns));
	}
	return EXIT_SUCCESS;
}
