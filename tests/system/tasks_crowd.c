/*
 * tasks_crowd threads|processes COUNT WAKEUPS: that many, each of which wakes that often a second. It prints
 * a line once all have started, and all end with its standard input.
 */
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define STACK_SIZE 65536

static long period_ns;

static void *wake_for_ever(void *unused)
{
	const struct timespec period = { period_ns / 1000000000, period_ns % 1000000000 };

	for (;;)
		syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &period, NULL);
	return NULL;
}

static int run_process(void *unused)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	return wake_for_ever(NULL) != NULL;
}

/* Processes share this one's memory, to be cheap. */
static int start(const char *kind, char *stack)
{
	pthread_attr_t attributes;
	pthread_t thread;

	if (strcmp(kind, "processes") == 0)
		return clone(run_process, stack + STACK_SIZE, CLONE_VM | SIGCHLD, NULL) < 0;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, (size_t)4 * STACK_SIZE);
	return pthread_create(&thread, &attributes, wake_for_ever, NULL);
}

int main(int argc, char **argv)
{
	long count = argc == 4 ? strtol(argv[2], NULL, 10) : 0;
	char *stacks = count > 0 ? calloc(count, STACK_SIZE) : NULL;

	if (!stacks)
		return 2;
	period_ns = (long)(1e9 / strtod(argv[3], NULL));
	for (long i = 0; i < count; i++)
		if (start(argv[1], stacks + i * STACK_SIZE) != 0)
			_exit(1);
	puts("started");
	fflush(stdout);
	poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, -1);
	_exit(0);
}
