#include "server/ingest/ticker.h"
#include "unit/unit.h"

#define EPOCH_MS INT64_C(1800000000000)

/* `ms` after EPOCH_MS in wall time, on a machine that booted 100 s before that. */
#define AT(ms) (&(struct now){ (100000 + (ms)) * NS_PER_MS, (EPOCH_MS - 100000) * NS_PER_MS })

static struct ticker started(void)
{
	struct ticker ticker;

	ticker_start(&ticker, 1000, AT(300));
	assert_int_equal(ticker.next_ms, EPOCH_MS + 1000);
	return ticker;
}

static void a_tick_closes_on_time_once_everyone_has_delivered(void **state)
{
	struct ticker ticker = started();

	assert_false(ticker_awaits(&ticker, EPOCH_MS + 1000));
	assert_false(ticker_is_due(&ticker, false, AT(990)));
	assert_true(ticker_is_due(&ticker, false, AT(1000)));
}

static void a_late_worker_is_awaited_for_most_of_a_period(void **state)
{
	struct ticker ticker = started();

	assert_true(ticker_awaits(&ticker, EPOCH_MS));
	assert_false(ticker_is_due(&ticker, true, AT(1790)));
	assert_true(ticker_is_due(&ticker, true, AT(1800)));
	ticker_advance(&ticker, AT(1800));
	assert_int_equal(ticker.next_ms, EPOCH_MS + 2000);
}

static void a_worker_far_behind_holds_nobody_up(void **state)
{
	struct ticker ticker = started();

	assert_false(ticker_awaits(&ticker, EPOCH_MS - 2000));
}

static void a_server_that_fell_behind_skips_ahead(void **state)
{
	struct ticker ticker = started();

	ticker_advance(&ticker, AT(60500));
	assert_int_equal(ticker.next_ms, EPOCH_MS + 59000);
	assert_true(ticker_is_overtaken(&ticker, EPOCH_MS + 60000, AT(60500)));
	ticker_skip_to(&ticker, EPOCH_MS + 60000, AT(60500));
	assert_int_equal(ticker.next_ms, EPOCH_MS + 60000);
}

static void a_tick_from_the_future_moves_nothing(void **state)
{
	struct ticker ticker = started();

	assert_false(ticker_is_overtaken(&ticker, EPOCH_MS + 5000, AT(1000)));
}

static void a_new_period_starts_on_a_second_that_workers_can_reach(void **state)
{
	struct ticker ticker = started();

	ticker_set_period(&ticker, 100, AT(990));
	ticker_advance(&ticker, AT(1000));
	assert_int_equal(ticker.next_ms, EPOCH_MS + 2000);
	ticker_advance(&ticker, AT(2000));
	assert_int_equal(ticker.next_ms, EPOCH_MS + 2100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_tick_closes_on_time_once_everyone_has_delivered),
		cmocka_unit_test(a_late_worker_is_awaited_for_most_of_a_period),
		cmocka_unit_test(a_worker_far_behind_holds_nobody_up),
		cmocka_unit_test(a_server_that_fell_behind_skips_ahead),
		cmocka_unit_test(a_tick_from_the_future_moves_nothing),
		cmocka_unit_test(a_new_period_starts_on_a_second_that_workers_can_reach),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
