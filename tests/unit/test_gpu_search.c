#include "unit/unit.h"

#include "base/clock.h"
#include "base/file.h"
#include "sources/gpu/search.h"
#include "sources/gpu/sleep.h"

#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define AMPLE_BUDGET_NS (60 * NS_PER_S)

static void wait_until_asleep(pid_t pid)
{
	char stat[1024];

	while (file_read_text(AT_FDCWD, stat, sizeof(stat), "/proc/%d/stat", pid) > 0 &&
	       !strstr(stat, ") S "))
		poll(NULL, 0, 1);
	/* The state is set a moment before the process leaves its CPU. */
	poll(NULL, 0, 50);
}

static int64_t walked_until(struct gpu_search *search, pid_t pid, int second)
{
	const struct gpu_process *process;

	gpu_search_run(search, second * NS_PER_S, AMPLE_BUDGET_NS);
	process = map_get(&search->processes, (uint64_t)pid);
	return process ? process->next_walk_ns / NS_PER_S : -1;
}

static void only_a_process_that_ran_is_walked_again(void **state)
{
	struct gpu_search search;
	int sockets[2];
	char byte = 0;
	pid_t child;

	gpu_search_init(&search, open("/", O_PATH | O_CLOEXEC), true);
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
	child = fork();
	if (child == 0) {
		close(sockets[0]);
		while (read(sockets[1], &byte, 1) == 1 && write(sockets[1], &byte, 1) == 1)
			;
		_exit(0);
	}
	wait_until_asleep(child);
	assert_int_equal(walked_until(&search, child, 10), 11);
	assert_int_equal(walked_until(&search, child, 20), 11);

	assert_int_equal(write(sockets[0], &byte, 1) + read(sockets[0], &byte, 1), 2);
	wait_until_asleep(child);
	assert_int_equal(walked_until(&search, child, 30), 31);
	/* This process runs all the time, and is walked every other second. */
	assert_int_equal(walked_until(&search, getpid(), 31), 31);
	assert_int_equal(walked_until(&search, getpid(), 32), 33);

	close(sockets[0]);
	close(sockets[1]);
	waitpid(child, NULL, 0);
	assert_int_equal(walked_until(&search, child, 40), -1);
	gpu_search_clear(&search);
	close(search.root_fd);
}

/* Takes as many descriptors as it may, up to a million, and returns how many that is. */
static int take_descriptors(int first_fd)
{
	struct rlimit limit;
	int count = 0;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = MIN(limit.rlim_max, 1000000);
	setrlimit(RLIMIT_NOFILE, &limit);
	while (dup(first_fd) >= 0)
		count++;
	return count;
}

static void spent_budget_ends_a_run_and_the_next_goes_on(void **state)
{
	const struct gpu_process *process = NULL;
	struct gpu_search search;
	int64_t walked = 0;
	int sockets[2], count;
	pid_t child;

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
	child = fork();
	if (child == 0) {
		close(sockets[0]);
		count = take_descriptors(sockets[1]);
		_exit(write(sockets[1], &count, sizeof(count)) < 0 || read(sockets[1], &count, 1) < 0);
	}
	assert_int_equal(read(sockets[0], &count, sizeof(count)), sizeof(count));
	assert_true(count > 2 * DESCRIPTOR_SLICE_MAX);

	gpu_search_init(&search, open("/", O_PATH | O_CLOEXEC), true);
	while (!process || process->queue) {
		gpu_search_run(&search, NS_PER_S, 0);
		process = map_get(&search.processes, (uint64_t)child);
		if (!process)
			continue;
		assert_in_range(process->walked - walked, 0, 2 * DESCRIPTOR_SLICE_MAX);
		walked = process->walked;
	}
	assert_in_range(walked, count, count + 64);

	close(sockets[0]);
	close(sockets[1]);
	waitpid(child, NULL, 0);
	gpu_search_clear(&search);
	close(search.root_fd);
}

static void idle_device_rests_for_longer_than_its_delay(void **state)
{
	struct pace pace = { 0 };

	pace_note_reading(&pace, 1 * NS_PER_S, NAN, 5000);
	assert_true(pace_allows(&pace, 2 * NS_PER_S));
	pace_note_reading(&pace, 2 * NS_PER_S, 0.5, 5000);
	assert_true(pace_allows(&pace, 3 * NS_PER_S));
	pace_note_reading(&pace, 3 * NS_PER_S, 0, 5000);
	assert_false(pace_allows(&pace, 9 * NS_PER_S));
	assert_true(pace_allows(&pace, 10 * NS_PER_S));
	pace_note_reading(&pace, 10 * NS_PER_S, NAN, 5000);
	assert_false(pace_allows(&pace, 11 * NS_PER_S));
	pace_note_reading(&pace, 20 * NS_PER_S, 0, -1);
	assert_true(pace_allows(&pace, 20 * NS_PER_S));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_process_that_ran_is_walked_again),
		cmocka_unit_test(spent_budget_ends_a_run_and_the_next_goes_on),
		cmocka_unit_test(idle_device_rests_for_longer_than_its_delay),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
