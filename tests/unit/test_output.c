/* What a value looks like on its way to the server. */
#include "base/counter.h"
#include "sources/output.h"
#include "sources/output_control.h"
#include "unit/unit.h"

#include <string.h>

enum {
	RATE,
	TEMPERATURE,
	SHARE,
	FAN,
	LINK
};

static const struct metric metrics[] = {
	[RATE] = { .unit = "per_second" },
	[TEMPERATURE] = { .unit = "celsius" },
	[SHARE] = { .unit = "ratio" },
	[FAN] = { .unit = "rpm" },
	[LINK] = { .unit = "hertz", .possible = { 1e9, 256e9 } },
};

static const struct source source = { .name = "test",
	                              .metrics = metrics,
	                              .metric_count = ARRAY_SIZE(metrics) };

struct rig {
	struct channel channel;
	struct output out;
	int series;
};

static void rig_open(struct rig *rig, int metric, double tick_seconds)
{
	rig->channel = (struct channel){ .fd = -1 };
	assert_int_equal(output_init(&rig->out, &rig->channel, &source, 0), 0);
	rig->out.tick_seconds = tick_seconds;
	rig->series = output_series(&rig->out, &metrics[metric], NULL);
}

static struct record_value rig_close(struct rig *rig)
{
	struct record_value value;

	assert_non_null(rig->channel.values);
	memcpy(&value, rig->channel.values + 1, sizeof(value));
	output_destroy(&rig->out);
	return value;
}

static struct record_value sent_rate(double tick_seconds, double count, double seconds, double coverage)
{
	struct rig rig;

	rig_open(&rig, RATE, tick_seconds);
	output_rate(&rig.out, rig.series, count, seconds, coverage);
	return rig_close(&rig);
}

static struct record_value sent_gauge(int metric, double value)
{
	struct rig rig;

	rig_open(&rig, metric, 1);
	output_gauge(&rig.out, rig.series, value);
	return rig_close(&rig);
}

static void a_reading_that_cannot_be_true_is_unknown(void **state)
{
	assert_near(sent_gauge(TEMPERATURE, -25).sum, -25, 0);
	assert_near(sent_gauge(TEMPERATURE, 112).sum, 112, 0);
	assert_int_equal(sent_gauge(TEMPERATURE, -273.15).reason, STATE_IMPOSSIBLE);
	assert_int_equal(sent_gauge(TEMPERATURE, 65261.85).reason, STATE_IMPOSSIBLE);
	assert_int_equal(sent_gauge(FAN, 65535).reason, STATE_IMPOSSIBLE);
	assert_int_equal(sent_gauge(SHARE, 2.55).reason, STATE_IMPOSSIBLE);
	assert_int_equal(sent_rate(1, -1, 1, 1).reason, STATE_IMPOSSIBLE);
	assert_int_equal(sent_rate(1, 0x1p63, 1, 1).reason, STATE_IMPOSSIBLE);
}

static void a_share_just_past_its_end_is_the_end(void **state)
{
	assert_near(sent_gauge(SHARE, 1.02).sum, 1, 0);
	assert_near(sent_gauge(SHARE, -0.01).sum, 0, 0);
}

static void a_metric_can_have_a_range_of_its_own(void **state)
{
	assert_near(sent_gauge(LINK, 64e9).sum, 64e9, 0);
	assert_int_equal(sent_gauge(LINK, 0).reason, STATE_IMPOSSIBLE);
}

static void a_retired_id_is_used_again(void **state)
{
	struct rig rig;

	rig_open(&rig, RATE, 1);
	assert_int_equal(output_series(&rig.out, &metrics[RATE], NULL), 1);
	output_retire(&rig.out, 0);
	assert_int_equal(output_series(&rig.out, &metrics[FAN], NULL), 0);
	assert_int_equal(output_series(&rig.out, &metrics[FAN], NULL), 2);
	output_destroy(&rig.out);
}

static void a_wrap_is_told_from_a_reset(void **state)
{
	uint64_t step = 0;

	assert_true(counter_step(4294967290, 44, COUNTER_BITS(32), 1000, &step));
	assert_int_equal(step, 50);
	assert_false(counter_step(70000, 44, COUNTER_BITS(32), 1000, &step));
	assert_false(counter_step(45, 44, COUNTER_NEVER_WRAPS, UINT64_MAX, &step));
	assert_false(counter_step(COUNTER_BITS(33), 44, COUNTER_BITS(32), UINT64_MAX, &step));
	assert_false(counter_step(44, UINT64_MAX, COUNTER_NEVER_WRAPS, 1000, &step));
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
		cmocka_unit_test(a_reading_that_cannot_be_true_is_unknown),
		cmocka_unit_test(a_share_just_past_its_end_is_the_end),
		cmocka_unit_test(a_metric_can_have_a_range_of_its_own),
		cmocka_unit_test(a_retired_id_is_used_again),
		cmocka_unit_test(a_wrap_is_told_from_a_reset),
		cmocka_unit_test(a_late_reading_keeps_its_exact_count),
		cmocka_unit_test(a_count_of_several_ticks_is_scaled_to_one),
		cmocka_unit_test(a_count_of_part_of_a_tick_is_scaled_and_says_so),
		cmocka_unit_test(a_count_of_most_of_a_tick_is_not_taken_for_jitter),
		cmocka_unit_test(a_count_without_time_is_unknown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
