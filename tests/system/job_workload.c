/*
 * job_workload STEP...: a job that knows its own wait. At the end it prints the sum of what its threads read
 * in their own schedstat, in seconds.
 *
 *   threads|processes|orphans COUNT MILLISECONDS ROUNDS   in each round, so many use that much CPU time
 *   spin COUNT SECONDS   so many threads stay runnable for that long
 *   pin CPU              for what follows
 *   hold MIB NODE        touches memory, on that NUMA node unless it is -1
 */
#include <linux/mempolicy.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define THREADS_MAX 256

struct work {
	clockid_t clock;
	double seconds;
	uint64_t *waited_ns;
};

static void check(int ok, const char *what)
{
	if (!ok) {
		perror(what);
		exit(1);
	}
}

static double now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void *run(void *argument)
{
	const struct work *work = argument;
	double end = now(work->clock) + work->seconds;
	FILE *file = fopen("/proc/thread-self/schedstat", "re");
	char text[128];

	while (now(work->clock) < end)
		for (volatile int i = 0; i < 10000; i++)
			;
	check(file && fgets(text, sizeof(text), file), "schedstat");
	__atomic_add_fetch(work->waited_ns, strtoull(strchr(text, ' '), NULL, 10), __ATOMIC_RELAXED);
	fclose(file);
	return NULL;
}

static void in_threads(struct work work, int count)
{
	pthread_t threads[THREADS_MAX];

	for (int i = 0; i < count; i++)
		check(pthread_create(&threads[i], NULL, run, &work) == 0, "pthread_create");
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

/* The pipe ends when all have, orphans too. */
static void in_processes(struct work work, int count, int orphaned)
{
	int ends[2];
	char byte;

	check(pipe(ends) == 0, "pipe");
	for (int i = 0; i < count; i++) {
		if (fork() != 0)
			continue;
		if (orphaned && fork() != 0)
			work.seconds = 0;
		run(&work);
		_exit(0);
	}
	close(ends[1]);
	check(read(ends[0], &byte, 1) == 0, "read");
	close(ends[0]);
	while (wait(NULL) > 0)
		;
}

static void hold(size_t bytes, int node)
{
	char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	unsigned long nodes = node < 0 ? 0 : 1ul << node;

	check(memory != MAP_FAILED, "mmap");
	check(node < 0 || syscall(SYS_mbind, memory, bytes, MPOL_BIND, &nodes, 64, 0) == 0, "mbind");
	memset(memory, 1, bytes);
}

static int number(char ***words)
{
	check(**words != NULL, "a number is missing");
	return (int)strtol(*(*words)++, NULL, 10);
}

int main(int argc, char **argv)
{
	uint64_t *waited_ns = mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	for (char **words = argv + 1; *words;) {
		const char *step = *words++;
		int first = number(&words);

		if (strcmp(step, "pin") == 0) {
			cpu_set_t cpus = { 0 };

			CPU_SET(first, &cpus);
			check(sched_setaffinity(0, sizeof(cpus), &cpus) == 0, "pin");
		} else if (strcmp(step, "hold") == 0) {
			hold((size_t)first << 20, number(&words));
		} else if (strcmp(step, "spin") == 0) {
			in_threads((struct work){ CLOCK_MONOTONIC, number(&words), waited_ns }, first);
		} else {
			struct work work = { CLOCK_THREAD_CPUTIME_ID, number(&words) / 1e3, waited_ns };

			for (int rounds = number(&words); rounds > 0; rounds--)
				if (strcmp(step, "threads") == 0)
					in_threads(work, first);
				else
					in_processes(work, first, strcmp(step, "orphans") == 0);
		}
	}
	run(&(struct work){ CLOCK_MONOTONIC, 0, waited_ns });
	fprintf(stderr, "waited %.6f\n", (double)*waited_ns / 1e9);
	return 0;
}
