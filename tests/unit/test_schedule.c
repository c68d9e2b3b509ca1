#include "model/schedule.h"
#include "unit/unit.h"

#define NOON_MS INT64_C(1800000000000)

static void ticks_fall_on_multiples_of_the_period(void **state)
{
	struct schedule schedule = { 200, 200 };

	assert_int_equal(schedule_next(&schedule, NOON_MS + 199, NOON_MS + 199), NOON_MS + 200);
	assert_int_equal(schedule_next(&schedule, NOON_MS + 200, NOON_MS + 203), NOON_MS + 400);
}

static void a_new_period_waits_for_its_second(void **state)
{
	struct schedule schedule = { 500, 100, NOON_MS + 1000 };

	assert_int_equal(schedule_advance(&schedule, NOON_MS), NOON_MS + 500);
	assert_int_equal(schedule_advance(&schedule, NOON_MS + 500), NOON_MS + 1000);
	assert_int_equal(schedule_advance(&schedule, NOON_MS + 1000), NOON_MS + 1100);
}

static void waking_early_does_not_repeat_a_tick(void **state)
{
	struct schedule schedule = { 100, 100 };

	assert_int_equal(schedule_next(&schedule, NOON_MS, NOON_MS - 1), NOON_MS + 100);
}

static void a_step_back_during_a_tick_holds_back_neither_the_next_nor_a_new_period(void **state)
{
	struct schedule schedule = { 1000, 100, NOON_MS + 1000 };
	int64_t stepped_ms = NOON_MS - 600000;

	assert_int_equal(schedule_next(&schedule, NOON_MS, stepped_ms + 3), stepped_ms + 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ticks_fall_on_multiples_of_the_period),
		cmocka_unit_test(a_new_period_waits_for_its_second),
		cmocka_unit_test(waking_early_does_not_repeat_a_tick),
		cmocka_unit_test(a_step_back_during_a_tick_holds_back_neither_the_next_nor_a_new_period),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
