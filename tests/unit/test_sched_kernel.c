/* The decoder on the running kernel's own trace, against what wait4 says. It needs root and tracefs. */
#include "base/clock.h"
#include "base/file.h"
#include "sources/ftrace.h"
#include "sources/sched/instance.h"
#include "sources/sched/reader.h"
#include "sources/tasks/view.h"
#include "unit/unit.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define ROUNDS 50000
#define BUFFER_BYTES (16 << 20)

struct player {
	pid_t pid;
	long voluntary, preempted;
	bool ended;
};

struct game {
	int root_fd;
	struct trace_instance *instance;
	struct tracker *tracker;
	struct trace_reader *reader;
	struct player players[2];
	int64_t counted_ns;
};

static pid_t start_player(int in_fd, int out_fd, bool serves)
{
	pid_t pid = fork();
	char ball = 0;

	if (pid != 0)
		return pid;
	for (int i = 0; i < 2 * ROUNDS; i++)
		if ((i % 2 != serves ? write(out_fd, &ball, 1) : read(in_fd, &ball, 1)) != 1)
			_exit(1);
	_exit(0);
}

static bool count_switch(void *user, const struct trace_event *event)
{
	struct game *game = user;

	game->counted_ns = event->time_ns;
	for (struct player *player = game->players; player < game->players + 2; player++)
		if (event->kind == EVENT_SWITCH && event->pid == player->pid) {
			*(event->state == 'R' ? &player->preempted : &player->voluntary) += 1;
			player->ended = event->state == 'Z';
		}
	return true;
}

static void start_tracing(struct game *game)
{
	const struct sched_settings settings = { .buffer_bytes = BUFFER_BYTES };
	struct trace_problem problem;
	struct proc_view view;

	proc_view_probe(game->root_fd, &view);
	if (geteuid() != 0 || !view.global_pids || !file_exists(game->root_fd, "sys/kernel/tracing")) {
		print_message("needs root, tracefs and the first pid namespace\n");
		skip();
	}
	game->instance = trace_instance_new(game->root_fd, &settings, &problem);
	if (!game->instance) {
		fail_msg("%s", problem.detail);
		return;
	}
	game->tracker = tracker_new(game->instance->cpu_count, 64 << 20);
	game->reader = trace_reader_new(&game->instance->layout, game->tracker);
	for (size_t cpu = 0; cpu < game->instance->cpu_count; cpu++)
		assert_int_equal(trace_reader_add_cpu(game->reader, cpu, game->instance->cpus[cpu].pages_fd,
		                                      game->instance->cpus[cpu].stats_fd, 0),
		                 0);
	assert_int_equal(trace_instance_record(game->instance, true), 0);
}

static void decoded_switches_equal_wait4(void **state)
{
	int64_t deadline_ns = clock_now_ns(CLOCK_MONOTONIC) + 120 * NS_PER_S;
	struct game *game = *state;
	int there[2], back[2];

	start_tracing(game);
	assert_int_equal(pipe(there), 0);
	assert_int_equal(pipe(back), 0);
	game->players[0].pid = start_player(back[0], there[1], true);
	game->players[1].pid = start_player(there[0], back[1], false);

	/* A zombie has not always made its last switch, so nobody is reaped before the trace shows that one.
	 */
	while (!game->players[0].ended || !game->players[1].ended) {
		assert_true(clock_now_ns(CLOCK_MONOTONIC) < deadline_ns);
		usleep(20000);
		trace_reader_drain(game->reader, clock_now_ns(CLOCK_MONOTONIC));
		event_log_read(&game->tracker->log, game->counted_ns + 1, INT64_MAX, count_switch, game);
	}
	for (const struct player *player = game->players; player < game->players + 2; player++) {
		struct rusage usage;
		int status;

		assert_int_equal(wait4(player->pid, &status, 0, &usage), player->pid);
		assert_int_equal(status, 0);
		assert_true(usage.ru_nvcsw + usage.ru_nivcsw > ROUNDS / 10);
		assert_int_equal(player->voluntary, usage.ru_nvcsw);
		assert_int_equal(player->preempted, usage.ru_nivcsw);
	}
}

int main(void)
{
	struct game game = { .root_fd = file_open(AT_FDCWD, O_RDONLY | O_DIRECTORY, "/") };
	const struct CMUnitTest tests[] = { cmocka_unit_test_prestate(decoded_switches_equal_wait4, &game) };
	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	trace_reader_free(game.reader);
	tracker_free(game.tracker);
	trace_instance_free(game.instance);
	ftrace_remove_unused(game.root_fd);
	return failures;
}
