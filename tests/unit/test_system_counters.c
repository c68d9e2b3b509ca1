/* Counters of CPUs and devices that wrap, restart, dip and leap. */
#include "sources/system/cpu_shares.h"
#include "sources/system/device_counters.h"
#include "unit/unit.h"

#include <math.h>

#define WRAP (UINT64_C(1) << 32)

/* Two columns of bytes, a second after the last reading. The result is valid until the next call. */
static const double *advance(struct device_counters *counters, uint64_t first, uint64_t second)
{
	static const struct device_column columns[DEVICE_COUNTERS_MAX] = { { 1e12, 1e8 }, { 1e12, 1e8 } };
	static double growth[DEVICE_COUNTERS_MAX];

	device_counters_advance(counters, (uint64_t[DEVICE_COUNTERS_MAX]){ first, second }, columns, 1,
	                        growth);
	return growth;
}

static void only_a_small_step_across_32_bits_is_a_wrap(void **state)
{
	assert_near(advance(&(struct device_counters){ { WRAP - 100 } }, 100, 0)[0], 200, 0);
	assert_near(advance(&(struct device_counters){ { WRAP - 100 } }, WRAP + 100, 0)[0], 200, 0);
	assert_true(isnan(advance(&(struct device_counters){ { WRAP / 4 * 3 } }, 100, 0)[0]));
	assert_true(isnan(advance(&(struct device_counters){ { 2 * WRAP - 100 } }, 100, 0)[0]));
}

static void a_restart_is_no_wrap_even_for_the_column_that_was_near_its_end(void **state)
{
	struct device_counters counters = { { WRAP - 100, 5000 } };
	const double *growth = advance(&counters, 8, 1);

	assert_true(isnan(growth[0]) && isnan(growth[1]));
	assert_near(advance(&counters, 24, 2)[0], 16, 0);
}

static void a_column_that_shows_zero_for_a_while_returns_without_a_spike(void **state)
{
	struct device_counters counters = { { 70000000000, 5000 } };

	assert_true(isnan(advance(&counters, 0, 5100)[0]));
	assert_near(advance(&counters, 0, 5200)[1], 100, 0);
	assert_true(isnan(advance(&counters, 70000000900, 5300)[0]));
	assert_near(advance(&counters, 70000001000, 5400)[0], 100, 0);
}

static struct cpu_shares measure_second(int user, int idle, int iowait, int64_t steal)
{
	const struct cpu_times before = { { 9000, 0, 0, 9000, 9000, 0, 0, 9000 }, CPU_TIME_COUNT };
	struct cpu_times now = before;

	now.ticks[CPU_TIME_USER] += user;
	now.ticks[CPU_TIME_IDLE] += idle;
	now.ticks[CPU_TIME_IOWAIT] += iowait;
	now.ticks[CPU_TIME_STEAL] += steal;
	return cpu_shares_measure(&before, &now, 100);
}

static void steal_that_falls_or_leaps_spoils_only_itself(void **state)
{
	assert_near(measure_second(30, 50, 0, 20).modes[CPU_TIME_STEAL].value, 0.2, 1e-9);
	for (int64_t steal = -4000; steal < 1000000; steal += 900000) {
		struct cpu_shares shares = measure_second(30, 70, 0, steal);

		assert_int_equal(shares.modes[CPU_TIME_STEAL].state, STATE_RESET);
		assert_near(shares.busy.value, 0.3, 1e-9);
	}
}

static void time_that_moves_between_idle_and_iowait_is_not_counted_twice(void **state)
{
	assert_near(measure_second(30, 570, -500, 0).busy.value, 0.3, 1e-9);
	assert_near(measure_second(30, -500, 570, 0).busy.value, 0.3, 1e-9);
	assert_near(measure_second(30, 70, -20, 0).busy.value, 0.3, 1e-9);
}

static void idle_that_falls_does_not_make_a_cpu_full(void **state)
{
	assert_near(measure_second(30, -5000, 0, 0).busy.value, 0.3, 1e-9);
	assert_int_equal(measure_second(-5000, 70, 0, 0).busy.state, STATE_RESET);
	assert_int_equal(measure_second(0, 0, 0, 0).busy.state, STATE_IDLE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_small_step_across_32_bits_is_a_wrap),
		cmocka_unit_test(a_restart_is_no_wrap_even_for_the_column_that_was_near_its_end),
		cmocka_unit_test(a_column_that_shows_zero_for_a_while_returns_without_a_spike),
		cmocka_unit_test(steal_that_falls_or_leaps_spoils_only_itself),
		cmocka_unit_test(time_that_moves_between_idle_and_iowait_is_not_counted_twice),
		cmocka_unit_test(idle_that_falls_does_not_make_a_cpu_full),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
