#include "sources/oa/demand.h"
#include "unit/unit.h"

#include <hwmond/cleanup.h>

static const struct oa_settings automatic = { .mode = OA_MODE_AUTO, .hold_ms = 10000 };

static bool opens(enum oa_mode mode, struct oa_signs signs)
{
	struct oa_settings settings = { .mode = mode, .hold_ms = 10000 };

	return oa_demand_update(&(struct oa_demand){ 0 }, &settings, signs, 1);
}

static void each_mode_opens_for_its_reasons(void **state)
{
	static const struct {
		enum oa_mode mode;
		bool battery, when_idle, for_work;
	} cases[] = {
		{ OA_MODE_AUTO, false, false, true },       { OA_MODE_AUTO, true, false, false },
		{ OA_MODE_ALWAYS, false, true, true },      { OA_MODE_ALWAYS, true, true, true },
		{ OA_MODE_ON_DEMAND, false, false, false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		enum oa_mode mode = cases[i].mode;
		bool battery = cases[i].battery;

		assert_int_equal(opens(mode, (struct oa_signs){ USE_NONE, false, battery }),
		                 cases[i].when_idle);
		assert_int_equal(opens(mode, (struct oa_signs){ USE_SEEN, false, battery }),
		                 cases[i].for_work);
		assert_int_equal(opens(mode, (struct oa_signs){ USE_HIDDEN, false, battery }),
		                 cases[i].for_work);
		assert_true(opens(mode, (struct oa_signs){ USE_NONE, true, battery }));
	}
}

static bool update(struct oa_demand *demand, enum device_use use, bool held, int64_t now_ms)
{
	return oa_demand_update(demand, &automatic, (struct oa_signs){ .use = use, .held = held }, now_ms);
}

static void hold_runs_from_the_end_of_the_need(void **state)
{
	struct oa_demand demand = { 0 };

	assert_true(update(&demand, USE_SEEN, false, 1000));
	assert_true(update(&demand, USE_NONE, true, 60000));
	assert_true(update(&demand, USE_NONE, true, 69999));
	assert_false(update(&demand, USE_NONE, true, 70000));
}

/* The open stream hides the GPU's idle time too, so only its own counter can tell that the work is over. */
static struct oa_demand after_hidden_work(void)
{
	struct oa_demand demand = { 0 };

	assert_true(update(&demand, USE_HIDDEN, false, 1000));
	oa_demand_measured(&demand, &automatic, 0.9, 499000);
	assert_true(update(&demand, USE_HIDDEN, true, 500000));
	for (int64_t now_ms = 501000; now_ms <= 511000; now_ms += 1000) {
		oa_demand_measured(&demand, &automatic, 0, now_ms);
		assert_int_equal(update(&demand, USE_HIDDEN, true, now_ms), now_ms < 511000);
	}
	return demand;
}

static void gpu_that_never_idles_is_looked_at_rarely(void **state)
{
	struct oa_demand demand = after_hidden_work();

	assert_false(update(&demand, USE_HIDDEN, false, 610999));
	assert_true(update(&demand, USE_HIDDEN, false, 611000));
}

static void hidden_work_after_idling_opens_at_once(void **state)
{
	struct oa_demand demand = after_hidden_work();

	assert_false(update(&demand, USE_NONE, false, 513000));
	assert_true(update(&demand, USE_HIDDEN, false, 514000));
}

static void retries_slow_down_to_a_limit(void **state)
{
	static const int64_t delays_ms[] = { 500, 1000, 2000, 4000, 8000, 8000 };
	struct oa_demand demand = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(delays_ms); i++) {
		oa_demand_failed(&demand, OA_RETRY_BUSY_MAX_MS, 0);
		assert_false(oa_demand_may_try(&demand, delays_ms[i] - 1));
		assert_true(oa_demand_may_try(&demand, delays_ms[i]));
	}
	oa_demand_forgive(&demand);
	assert_true(oa_demand_may_try(&demand, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_mode_opens_for_its_reasons),
		cmocka_unit_test(hold_runs_from_the_end_of_the_need),
		cmocka_unit_test(gpu_that_never_idles_is_looked_at_rarely),
		cmocka_unit_test(hidden_work_after_idling_opens_at_once),
		cmocka_unit_test(retries_slow_down_to_a_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
