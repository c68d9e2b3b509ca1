#include "store/task_history.h"
#include "unit/random.h"
#include "unit/unit.h"

#include <math.h>

static int put(struct roster *roster, struct task_figures figures)
{
	return roster_put(roster, &figures, "name\0\0\0", 8);
}

static void map_agrees_with_an_array(void **state)
{
	static char present[512];
	struct map map = { 0 };
	uint64_t seed = 2;

	for (int step = 0; step < 200000; step++) {
		uint64_t key = random_below(&seed, sizeof(present));

		assert_ptr_equal(map_get(&map, key << 40), present[key] ? &present[key] : NULL);
		/* Phases of growing and of shrinking. */
		present[key] = (char)(random_below(&seed, 20) < (step / 5000 % 2 ? 1 : 18));
		if (present[key])
			assert_int_equal(map_put(&map, key << 40, &present[key]), 0);
		else
			map_remove(&map, key << 40);
	}
	map_clear(&map, NULL);
}

static void rates_last_one_second_and_the_dead_are_shown_once(void **state)
{
	struct roster roster = { 0 };

	roster_begin(&roster);
	put(&roster, (struct task_figures){ .pid = 1, .cpu_seconds_per_second = 1 });
	put(&roster, (struct task_figures){ .pid = 2, .threads = 2, .rss_bytes = 4096 });
	put(&roster, (struct task_figures){ .pid = 2, .tid = 3 });
	roster_remove(&roster, 2, 0);
	assert_int_equal(roster.processes.count, 2);
	roster_begin(&roster);
	assert_int_equal(roster.processes.count + roster.threads.count, 1);
	assert_near(roster.rss_bytes, 0, 0);
	assert_near(roster_figures(&roster, map_get(&roster.processes, 1)).cpu_seconds_per_second, 0, 0);
	roster_destroy(&roster);
}

static void reused_pid_gets_nothing_of_the_earlier_owner(void **state)
{
	struct task_figures earlier = { .pid = 9, .uid = 1, .start_ticks = 100, .cpu_seconds_per_second = 1 };
	struct task_figures later = {
		.pid = 9, .uid = 2, .start_ticks = 200, .cpu_seconds_per_second = 0.25f
	};
	struct task_history history = { 0 };
	struct roster roster = { 0 };
	const struct frame *frame;

	task_history_set_lengths(&history, (const uint32_t[LEVEL_COUNT]){ 0, 4, 4, 4 });
	roster_begin(&roster);
	put(&roster, earlier);
	put(&roster, (struct task_figures){ .pid = 9, .tid = 10, .uid = 1, .start_ticks = 100 });
	roster_add_gpu(&roster, NULL, &(struct task_gpu){ .pid = 9, .start_ticks = 100, .memory_bytes = 1 });
	assert_non_null(roster_next_gpu(&roster, &earlier, NULL));
	task_history_add(&history, &roster);

	roster_begin(&roster);
	put(&roster, later);
	assert_null(roster_next_gpu(&roster, &later, NULL));
	assert_null(roster_process_of(&roster, map_get(&roster.threads, 10)));
	task_history_add(&history, &roster);
	task_history_close(&history, LEVEL_TENS, 1);
	frame = task_history_get(&history, LEVEL_TENS, 1);
	assert_int_equal(frame->row_count, 2);
	assert_int_equal(frame->rows[1].uid, 2);
	assert_near(frame->rows[1].rates[TASK_RATE_CPU], 0.125, 0);
	assert_true(isnan(frame->rows[1].gpu_memory_bytes));
	roster_destroy(&roster);
	task_history_destroy(&history);
}

static void history_keeps_the_busiest_of_each_user_and_the_sum_of_all(void **state)
{
	struct task_history history = { 0 };
	struct roster roster = { 0 };
	const struct frame *frame;

	task_history_set_lengths(&history, (const uint32_t[LEVEL_COUNT]){ 0, 4, 4, 4 });
	for (int pid = 1; pid <= 100; pid++)
		put(&roster, (struct task_figures){
				     .pid = pid, .uid = pid > 1, .cpu_seconds_per_second = (float)pid });
	task_history_add(&history, &roster);
	task_history_close(&history, LEVEL_SECONDS, 7);
	task_history_set_lengths(&history, (const uint32_t[LEVEL_COUNT]){ 0, 3, 4, 4 });
	frame = task_history_get(&history, LEVEL_SECONDS, 7);
	assert_int_equal(frame->row_count, FRAME_ROWS_PER_USER + 1);
	assert_int_equal(frame->rows[0].pid, 100);
	assert_int_equal(frame->rows[FRAME_ROWS_PER_USER].pid, 1);
	assert_near(frame->rates[TASK_RATE_CPU], 5050, 0);
	assert_null(task_history_get(&history, LEVEL_SECONDS, 4));
	roster_destroy(&roster);
	task_history_destroy(&history);
}

static void roster_has_a_bound(void **state)
{
	struct roster roster = { 0 };

	for (int pid = 1; pid <= TASKS_MAX; pid++)
		assert_int_equal(put(&roster, (struct task_figures){ .pid = pid }), 0);
	roster_begin(&roster);
	assert_true(put(&roster, (struct task_figures){ .pid = TASKS_MAX + 1 }) < 0);
	assert_int_equal(put(&roster, (struct task_figures){ .pid = 1 }), 0);
	roster_destroy(&roster);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(map_agrees_with_an_array),
		cmocka_unit_test(rates_last_one_second_and_the_dead_are_shown_once),
		cmocka_unit_test(reused_pid_gets_nothing_of_the_earlier_owner),
		cmocka_unit_test(history_keeps_the_busiest_of_each_user_and_the_sum_of_all),
		cmocka_unit_test(roster_has_a_bound),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
