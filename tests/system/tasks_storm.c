/*
 * tasks_storm processes|grandchildren|threads COUNT MILLISECONDS: after a line of input, starts that many,
 * four at a time, which each use that much CPU time and are named "brief". It then prints the seconds of CPU
 * time that its children used and the seconds for which the brief ones waited, and ends with its standard
 * input.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define AT_ONCE 4

static long spin_ns;
static uint64_t *waited_ns;

static void *work(void *unused)
{
	struct timespec used;
	char text[128] = "";
	FILE *file;

	prctl(PR_SET_NAME, "brief");
	do
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	while (used.tv_sec * 1000000000 + used.tv_nsec < spin_ns);
	file = fopen("/proc/thread-self/schedstat", "re");
	if (!file || !fgets(text, sizeof(text), file))
		_exit(1);
	fclose(file);
	__atomic_add_fetch(waited_ns, strtoull(strchr(text, ' '), NULL, 10), __ATOMIC_RELAXED);
	return NULL;
}

static void start_process(int generations)
{
	if (fork() != 0)
		return;
	if (generations > 1) {
		prctl(PR_SET_NAME, "between");
		start_process(generations - 1);
		wait(NULL);
	} else {
		work(NULL);
	}
	_exit(0);
}

static void run_some(const char *kind)
{
	pthread_t threads[AT_ONCE];

	if (strcmp(kind, "threads") == 0) {
		for (int i = 0; i < AT_ONCE; i++)
			pthread_create(&threads[i], NULL, work, NULL);
		for (int i = 0; i < AT_ONCE; i++)
			pthread_join(threads[i], NULL);
		return;
	}
	for (int i = 0; i < AT_ONCE; i++)
		start_process(strcmp(kind, "grandchildren") == 0 ? 2 : 1);
	while (wait(NULL) > 0)
		;
}

int main(int argc, char **argv)
{
	struct rusage usage;

	if (argc != 4 || getchar() == EOF)
		return 2;
	spin_ns = strtol(argv[3], NULL, 10) * 1000000;
	waited_ns = mmap(NULL, sizeof(*waited_ns), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	for (long left = strtol(argv[2], NULL, 10); left > 0; left -= AT_ONCE)
		run_some(argv[1]);
	getrusage(RUSAGE_CHILDREN, &usage);
	printf("%f %f\n",
	       (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
	               (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6,
	       (double)*waited_ns / 1e9);
	fflush(stdout);
	while (getchar() != EOF)
		;
	return 0;
}
