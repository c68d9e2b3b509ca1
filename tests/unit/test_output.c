/* What a rate looks like on its way to the server. */
#include "sources/channel.h"
#include "unit/unit.h"

#include <string.h>

static struct record_value sent_rate(double tick_seconds, double count, double seconds, double coverage)
{
	struct channel channel = { .fd = -1 };
	struct output out = { &channel, .tick_seconds = tick_seconds, .used_ids = { 1 } };
	struct record_value value;

	output_rate(&out, 0, count, seconds, coverage);
	assert_non_null(channel.values);
	memcpy(&value, channel.values + 1, sizeof(value));
	return value;
}

static void a_late_reading_keeps_its_exact_count(void **state)
{
	struct record_value value = sent_rate(0.1, 300, 0.3, 1);

	assert_near(value.sum, 300, 0);
	assert_near(value.weight, 0.3, 0);
}

static void a_count_of_several_ticks_is_scaled_to_one(void **state)
{
	struct record_value value = sent_rate(0.1, 1000, 1, 1);

	assert_near(value.sum, 100, 1e-9);
	assert_near(value.weight, 0.1, 0);
}

static void a_count_of_part_of_a_tick_is_scaled_and_says_so(void **state)
{
	struct record_value value = sent_rate(1, 50, 0.25, 0.25);

	assert_near(value.sum, 200, 1e-9);
	assert_near(value.weight, 1, 0);
	assert_near(value.coverage, 0.25, 0);
}

static void a_count_of_most_of_a_tick_is_not_taken_for_jitter(void **state)
{
	struct record_value value = sent_rate(1, 90, 0.9, 0.9);

	assert_near(value.sum, 100, 1e-9);
	assert_near(value.weight, 1, 0);
}

static void a_count_without_time_is_unknown(void **state)
{
	assert_int_equal(sent_rate(1, 50, 0, 1).reason, STATE_PENDING);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_late_reading_keeps_its_exact_count),
		cmocka_unit_test(a_count_of_several_ticks_is_scaled_to_one),
		cmocka_unit_test(a_count_of_part_of_a_tick_is_scaled_and_says_so),
		cmocka_unit_test(a_count_of_most_of_a_tick_is_not_taken_for_jitter),
		cmocka_unit_test(a_count_without_time_is_unknown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
