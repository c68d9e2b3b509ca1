/* From pages on two CPUs to counts, waits, activity and the log of single events. */
#include "base/clock.h"
#include "common/tables/tasks.h"
#include "sources/sched/reader.h"
#include "unit/sched_pages.h"
#include "unit/unit.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	RUNNABLE = 0,
	SLEEPING = 1,
	ZOMBIE = 0x20,
	PREEMPTED_IN_KERNEL = 0x100
};

#define START_NS 1000
#define LOG_BYTES (128 << 10)

struct bench {
	struct tracker *tracker;
	struct trace_reader *reader;
	int pipes[2][2], stats_fd;
	struct trace_event events[EVENTS_PER_PAGE];
	size_t event_count;
};

static void set_overrun(const struct bench *bench, int count)
{
	lseek(bench->stats_fd, 0, SEEK_SET);
	dprintf(bench->stats_fd, "entries: 0\noverrun: %d\ncommit overrun: 0\n", count);
}

static int set_up(void **state)
{
	struct bench *bench = *state = calloc(1, sizeof(*bench));

	bench->tracker = tracker_new(2, LOG_BYTES);
	bench->reader = trace_reader_new(&test_layout, bench->tracker);
	bench->stats_fd = memfd_create("stats", MFD_CLOEXEC);
	set_overrun(bench, 100);
	for (int cpu = 0; cpu < 2; cpu++)
		if (pipe2(bench->pipes[cpu], O_NONBLOCK | O_CLOEXEC) < 0 ||
		    trace_reader_add_cpu(bench->reader, cpu, bench->pipes[cpu][0], bench->stats_fd,
		                         START_NS) < 0)
			return -1;
	return 0;
}

static int tear_down(void **state)
{
	struct bench *bench = *state;

	for (int i = 0; i < 4; i++)
		close(bench->pipes[i / 2][i % 2]);
	close(bench->stats_fd);
	trace_reader_free(bench->reader);
	tracker_free(bench->tracker);
	free(bench);
	return 0;
}

static void record(const struct bench *bench, int cpu, const struct test_page *page)
{
	assert_int_equal(write(bench->pipes[cpu][1], page, sizeof(*page)), sizeof(*page));
}

static void record_switch(const struct bench *bench, int cpu, int64_t time_ns, int pid, int state,
                          int next_pid)
{
	struct test_page page = { .time_ns = time_ns };

	test_page_switch(&page, 0, pid, state, next_pid);
	record(bench, cpu, &page);
}

static void record_waking(const struct bench *bench, int cpu, int64_t time_ns, int pid)
{
	struct test_page page = { .time_ns = time_ns };

	test_page_waking(&page, 0, 99, pid);
	record(bench, cpu, &page);
}

static const struct waits *drain(const struct bench *bench)
{
	assert_true(trace_reader_drain(bench->reader, NS_PER_S) >= 0);
	return &bench->tracker->waits;
}

static bool keep_event(void *user, const struct trace_event *event)
{
	struct bench *bench = user;

	bench->events[bench->event_count++] = *event;
	return bench->event_count < EVENTS_PER_PAGE;
}

static size_t read_log(struct bench *bench, int64_t since_ns, int64_t until_ns)
{
	bench->event_count = 0;
	event_log_read(&bench->tracker->log, since_ns, until_ns, keep_event, bench);
	return bench->event_count;
}

static void switches_are_told_apart_by_what_left(void **state)
{
	struct bench *bench = *state;
	const uint64_t *switches = bench->tracker->counts[1].switches;

	record_switch(bench, 1, START_NS - 1, 0, RUNNABLE, 5);
	record_switch(bench, 1, 2000, 0, RUNNABLE, 5);
	record_switch(bench, 1, 3000, 5, RUNNABLE, 6);
	record_switch(bench, 1, 4000, 6, PREEMPTED_IN_KERNEL, 5);
	record_switch(bench, 1, 5000, 5, SLEEPING, 6);
	drain(bench);
	assert_int_equal(switches[SWITCH_IDLE], 1);
	assert_int_equal(switches[SWITCH_PREEMPTED], 2);
	assert_int_equal(switches[SWITCH_VOLUNTARY], 1);
	assert_int_equal(bench->tracker->counts[0].switches[SWITCH_IDLE], 0);
}

static void a_wait_runs_from_one_cpu_to_another(void **state)
{
	struct bench *bench = *state;

	record_switch(bench, 1, 2000, 5, SLEEPING, 0);
	record_waking(bench, 1, 10000, 5);
	record_switch(bench, 0, 13000, 0, RUNNABLE, 5);
	record_switch(bench, 0, 14000, 5, RUNNABLE, 6);
	record_waking(bench, 1, 15000, 5);
	record_switch(bench, 0, 24000, 6, SLEEPING, 5);
	assert_int_equal(drain(bench)->count, 2);
	assert_int_equal(drain(bench)->total_ns, 3000 + 10000);
	assert_int_equal(drain(bench)->max_ns, 10000);
	assert_int_equal(drain(bench)->bins[histogram_bin(3000)], 1);
	assert_int_equal(bench->tracker->counts[0].migrations, 1);
	assert_int_equal(bench->tracker->counts[1].migrations, 0);
}

static void a_sleep_is_never_taken_for_a_wait(void **state)
{
	struct bench *bench = *state;

	record_switch(bench, 0, 2000, 0, RUNNABLE, 5);
	record_waking(bench, 1, 3000, 5); /* it was still running, and runs on */
	record_switch(bench, 0, NS_PER_MS, 5, SLEEPING, 0);
	record_switch(bench, 0, 500 * NS_PER_MS, 0, RUNNABLE, 5);
	assert_int_equal(drain(bench)->count, 0);
}

static void a_wakeup_just_before_the_sleep_counts(void **state)
{
	struct bench *bench = *state;

	record_switch(bench, 0, 2000, 0, RUNNABLE, 5);
	record_waking(bench, 1, 3000, 5);
	record_switch(bench, 0, 3500, 5, SLEEPING, 0);
	record_switch(bench, 0, 4200, 0, RUNNABLE, 5);
	assert_int_equal(drain(bench)->total_ns, 700);
}

static void later_events_wait_for_the_next_drain(void **state)
{
	struct bench *bench = *state;

	record_waking(bench, 0, 2000, 5);
	record_waking(bench, 0, 4000, 6);
	trace_reader_drain(bench->reader, 3000);
	assert_int_equal(bench->tracker->counts[0].wakeups, 1);
	drain(bench);
	assert_int_equal(bench->tracker->counts[0].wakeups, 2);
}

static void an_overrun_is_counted_and_marked_and_ends_waits(void **state)
{
	struct bench *bench = *state;
	struct test_page page = { .time_ns = 900000, .commit = PAGE_MISSED_EVENTS };

	tracker_take_activity(bench->tracker, START_NS);
	set_overrun(bench, 142);
	record_switch(bench, 0, 2000, 5, RUNNABLE, 6);
	record_switch(bench, 1, 800000, 0, RUNNABLE, 5);
	test_page_switch(&page, 0, 6, SLEEPING, 0);
	record(bench, 0, &page);
	assert_int_equal(drain(bench)->count, 0);
	assert_int_equal(bench->tracker->counts[0].lost, 42);
	assert_int_equal(bench->tracker->counts[0].lost_ns, 900000 - 2000);
	assert_int_equal(read_log(bench, 0, INT64_MAX), 4);
	assert_int_equal(bench->events[2].kind, EVENT_LOST);
	assert_int_equal(bench->events[2].number, 42);
	assert_false(tracker_take_activity(bench->tracker, NS_PER_S)->complete);
	assert_true(tracker_take_activity(bench->tracker, 2 * NS_PER_S)->complete);
}

static void activity_lists_who_ran_and_where(void **state)
{
	struct bench *bench = *state;
	const struct activity *activity;

	record_switch(bench, 0, 2000, 5, RUNNABLE, 0);
	record_switch(bench, 1, 2500, 6, ZOMBIE, 5);
	drain(bench);
	activity = tracker_take_activity(bench->tracker, NS_PER_S);
	assert_int_equal(activity->count, 2);
	for (size_t i = 0; i < 2; i++) {
		assert_int_equal(activity->threads[i].cpus[0], activity->threads[i].tid == 5 ? 3 : 2);
		assert_int_equal(activity->threads[i].wait_ns, activity->threads[i].tid == 5 ? 500 : 0);
	}
	assert_int_equal(bench->tracker->threads.count, 1);

	activity = tracker_take_activity(bench->tracker, 2 * NS_PER_S);
	assert_int_equal(activity->count, 1);
	assert_int_equal(activity->threads[0].tid, 5);
	assert_int_equal(activity->threads[0].cpus[0], 2);
}

static void activity_counts_each_threads_switches_once(void **state)
{
	struct bench *bench = *state;
	const struct activity *activity;

	record_switch(bench, 0, 2000, 5, RUNNABLE, 0);
	record_switch(bench, 0, 3000, 5, SLEEPING, 0);
	record_switch(bench, 1, 4000, 5, SLEEPING, 0);
	drain(bench);
	activity = tracker_take_activity(bench->tracker, 5000);
	assert_int_equal(activity->threads[0].voluntary_switches, 2);
	assert_int_equal(activity->threads[0].preempted_switches, 1);
	record_switch(bench, 0, 6000, 5, SLEEPING, 0);
	drain(bench);
	activity = tracker_take_activity(bench->tracker, 7000);
	assert_int_equal(activity->threads[0].voluntary_switches, 1);
	assert_int_equal(activity->threads[0].preempted_switches, 0);
}

static void a_run_on_an_untraced_cpu_is_no_wait(void **state)
{
	struct bench *bench = *state;

	bench->tracker->partial = true;
	record_switch(bench, 0, 2000, 5, RUNNABLE, 0);
	record_waking(bench, 0, 900 * NS_PER_MS - 700, 6);
	record_switch(bench, 0, 900 * NS_PER_MS, 0, RUNNABLE, 6);
	record_switch(bench, 0, 901 * NS_PER_MS, 6, SLEEPING, 5);
	assert_int_equal(drain(bench)->total_ns, 700);
	tracker_take_activity(bench->tracker, NS_PER_S);
	assert_false(tracker_take_activity(bench->tracker, 2 * NS_PER_S)->complete);
}

static void add_wakeup(const struct bench *bench, int64_t time_ns, int pid, int name)
{
	struct page_event event = { time_ns, TRACEPOINT_WAKING, .next_pid = pid,
		                    .next_name = event.spare[0] };

	snprintf(event.spare[0], TRACE_NAME_SIZE, "n%d", name);
	tracker_add_all(bench->tracker, 0, &event, 1);
}

static void threads_are_bounded_and_forgotten(void **state)
{
	struct bench *bench = *state;

	tracker_take_activity(bench->tracker, 0);
	for (int pid = 1; pid <= TASKS_MAX + 10; pid++)
		add_wakeup(bench, pid, pid, 0);
	assert_int_equal(bench->tracker->threads.count, TASKS_MAX);
	assert_int_equal(bench->tracker->counts[0].wakeups, TASKS_MAX + 10);
	assert_false(tracker_take_activity(bench->tracker, NS_PER_S)->complete);
	tracker_take_activity(bench->tracker, 3600 * NS_PER_S);
	assert_int_equal(bench->tracker->threads.count, 0);
}

static void the_log_keeps_the_latest_with_the_names_of_their_time(void **state)
{
	struct bench *bench = *state;
	enum {
		COUNT = 50000
	};
	size_t kept;

	for (int i = 1; i <= COUNT; i++)
		add_wakeup(bench, i, 1 + i % 7, i / 1000);
	kept = read_log(bench, 0, INT64_MAX);
	assert_in_range(kept, LOG_CHUNK_RECORDS * 9 / 10, LOG_BYTES / 16);
	for (size_t i = 0; i < kept; i++) {
		int64_t number = COUNT - kept + 1 + i;
		char name[24];

		snprintf(name, sizeof(name), "n%d", (int)number / 1000);
		assert_int_equal(bench->events[i].time_ns, number);
		assert_int_equal(bench->events[i].next_pid, 1 + number % 7);
		assert_string_equal(bench->events[i].next_name, name);
	}
	assert_int_equal(read_log(bench, COUNT - 10, COUNT - 4), 6);
}

static void log_times_rise_strictly_and_old_events_expire(void **state)
{
	struct bench *bench = *state;

	add_wakeup(bench, 50, 1, 1);
	add_wakeup(bench, 50, 2, 2);
	add_wakeup(bench, 60 * NS_PER_S, 1, 1);
	assert_int_equal(read_log(bench, 0, INT64_MAX), 3);
	assert_int_equal(bench->events[1].time_ns, 51);
	event_log_expire(&bench->tracker->log, 30 * NS_PER_S);
	assert_int_equal(read_log(bench, 0, INT64_MAX), 1);
	assert_int_equal(bench->events[0].time_ns, 60 * NS_PER_S);
	assert_string_equal(bench->events[0].next_name, "n1");
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(switches_are_told_apart_by_what_left),
		TEST(a_wait_runs_from_one_cpu_to_another),
		TEST(a_sleep_is_never_taken_for_a_wait),
		TEST(a_wakeup_just_before_the_sleep_counts),
		TEST(later_events_wait_for_the_next_drain),
		TEST(an_overrun_is_counted_and_marked_and_ends_waits),
		TEST(activity_lists_who_ran_and_where),
		TEST(activity_counts_each_threads_switches_once),
		TEST(a_run_on_an_untraced_cpu_is_no_wait),
		TEST(threads_are_bounded_and_forgotten),
		TEST(the_log_keeps_the_latest_with_the_names_of_their_time),
		TEST(log_times_rise_strictly_and_old_events_expire),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
