/* What a second's search for GPU clients costs among idle processes, beside a walk of all their descriptors.
 */
#include "base/clock.h"
#include "sources/gpu/search.h"

#include <fcntl.h>
#include <hwmond/cleanup.h>
#include <sys/param.h>
#include <sys/wait.h>

#define PROCESSES 500
#define DESCRIPTORS 100
#define TRIALS 7

static void add_idle_process(const int gate[2], int ready_fd)
{
	char byte = 0;

	if (fork() != 0)
		return;
	close(gate[1]);
	for (int i = 0; i < DESCRIPTORS; i++)
		if (dup(gate[0]) < 0)
			_exit(1);
	close(ready_fd);
	_exit((int)read(gate[0], &byte, 1));
}

static int64_t time_search(struct gpu_search *search, int64_t now_ns)
{
	int64_t start_ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID);

	gpu_search_run(search, now_ns, NS_PER_S * 60);
	return clock_now_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

int main(void)
{
	struct gpu_search search;
	int64_t full_ns = INT64_MAX, steady_ns = INT64_MAX;
	int gate[2], ready[2];
	char byte;

	gpu_search_init(&search, open("/", O_PATH | O_CLOEXEC), true);
	if (pipe(gate) < 0 || pipe(ready) < 0)
		return 1;
	for (int i = 0; i < PROCESSES; i++)
		add_idle_process(gate, ready[1]);
	close(ready[1]);
	if (read(ready[0], &byte, 1) != 0)
		return 1;

	for (int trial = 0; trial < TRIALS; trial++) {
		int64_t first_ns = time_search(&search, NS_PER_S),
			later_ns = time_search(&search, 3 * NS_PER_S);

		full_ns = MIN(full_ns, first_ns);
		steady_ns = MIN(steady_ns, later_ns);
		gpu_search_clear(&search);
	}
	close(gate[1]);
	while (wait(NULL) > 0)
		;
	printf("GPU client search, %d idle processes with %d descriptors each: %.2f ms a second, %.0f times "
	       "less "
	       "than a full walk (%.1f ms)\n",
	       PROCESSES, DESCRIPTORS, (double)steady_ns / NS_PER_MS, (double)full_ns / (double)steady_ns,
	       (double)full_ns / NS_PER_MS);
	return 0;
}
