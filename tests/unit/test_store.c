#include "model/schedule.h"
#include "unit/random.h"
#include "unit/store_fixture.h"

#include <sys/mman.h>

/* The naive model: every sample that was ever added, searched from the start for each question. */
struct sample {
	int64_t end_ms, length_ms;
	double sum, weight;
};

struct model {
	struct sample samples[PEAK + 1][6000];
	size_t counts[PEAK + 1];
};

static double model_value(const struct model *model, int metric, int64_t from_ms, int64_t until_ms)
{
	double sum = 0, weight = 0, peak = NAN;

	for (const struct sample *s = model->samples[metric];
	     s < model->samples[metric] + model->counts[metric]; s++) {
		if (s->end_ms <= from_ms || s->end_ms > until_ms)
			continue;
		sum += metric == SIZE ? s->sum * (double)s->length_ms : s->sum;
		weight += metric == SIZE ? (double)s->length_ms : s->weight;
		peak = fmax(peak, s->sum);
	}
	return metric == PEAK ? peak : sum / weight;
}

static void compare_with_model(const struct store *store, const struct series *series,
                               const struct model *model, int metric, enum level level, int64_t from_ms,
                               int64_t until_ms)
{
	struct reading got = read_at(store, series, level, from_ms, until_ms - from_ms);
	double expected = model_value(model, metric, from_ms, until_ms), min = NAN, max = NAN;
	int64_t grain_ms = level == LEVEL_SECONDS ? 100 : 1000;

	if (isnan(expected)) {
		assert_true(isnan(got.value) && got.reason != STATE_RUNNING);
		return;
	}
	for (int64_t time_ms = from_ms; time_ms < until_ms; time_ms += grain_ms) {
		min = fmin(min, model_value(model, metric, time_ms, time_ms + grain_ms));
		max = fmax(max, model_value(model, metric, time_ms, time_ms + grain_ms));
	}
	assert_near(got.value, expected, expected * 1e-3);
	assert_near(got.min, min, min * 1e-6 + (metric == SIZE));
	assert_near(got.max, max, max * 1e-6 + (metric == SIZE));
}

static void run_against_model(uint64_t seed)
{
	static const int64_t periods_ms[] = { 100, 200, 500, 1000, 1000, 1000 };
	AUTO(store_free)
	struct store *store = make_store(&(struct ring_limits){ { 30, 70, 20, 9 }, 1 << 30 });
	AUTO_FREE struct model *model = calloc(1, sizeof(*model));
	struct series *series[PEAK + 1];
	int64_t now_ms = START_MS, period_ms = 1000;
	double total = 0;

	for (int metric = SIZE; metric <= PEAK; metric++)
		series[metric] = live_series(store, metric, 0);
	for (int tick = 0; tick < 2500; tick++) {
		if (now_ms % 1000 == 0 && random_below(&seed, 8) == 0)
			period_ms = periods_ms[random_below(&seed, ARRAY_SIZE(periods_ms))];
		if (now_ms % 1000 == 0 && random_below(&seed, 150) == 0)
			now_ms += 1000 * (int64_t)random_below(&seed, 200);
		now_ms += period_ms;
		for (int metric = SIZE; metric <= PEAK; metric++) {
			struct sample s = { now_ms, period_ms, (double)(1 + random_below(&seed, 1000000)),
				            1 };

			if (random_below(&seed, 10) == 0)
				continue;
			s.weight = metric == RATE    ? (double)period_ms / 1000
			           : metric == RATIO ? (double)(1 + random_below(&seed, 999))
			                             : 1;
			series_add(series[metric], s.sum, s.weight, 1, period_ms);
			model->samples[metric][model->counts[metric]++] = s;
			total += metric == RATE ? s.sum : 0;
		}
		store_close_tick(store, now_ms, period_ms);

		if (now_ms % 1000 == 0 && random_below(&seed, 6) == 0) {
			enum level level = 1 + random_below(&seed, LEVEL_COUNT - 1);
			int64_t step_ms = level_step_ms(level), count = 1 + (int64_t)random_below(&seed, 3);
			int64_t until_ms =
				time_floor(now_ms, step_ms) -
				step_ms * (int64_t)random_below(&seed, store->ring.rows[level] - count);
			int metric = (int)random_below(&seed, PEAK + 1);

			/* A bucket that a gap left unfinished is closed only with the next one of the level
			 * below. */
			if (until_ms <= store->levels[level].open_bucket * step_ms ||
			    store->levels[level].open_bucket < 0)
				if (level < LEVEL_MINUTES ||
				    until_ms <= store->levels[LEVEL_TENS].last.end_ms)
					compare_with_model(store, series[metric], model, metric, level,
					                   until_ms - count * step_ms, until_ms);
		}
	}
	assert_near(series[RATE]->totals[0], total, 0);
}

static void ring_agrees_with_a_naive_model(void **state)
{
	for (uint64_t seed = 1; seed <= 6; seed++)
		run_against_model(seed);
}

static void tick_gauge(struct store *store, struct series *series, int64_t end_ms, double value)
{
	series_add(series, value, 1, 1, 1000);
	store_close_tick(store, end_ms, 1000);
}

static void sizes_stay_exact_at_every_level(void **state)
{
	AUTO(store_free) struct store *store = make_store(&usual_limits);
	struct series *constant = live_series(store, SIZE, 0), *varying = live_series(store, SIZE, 1);
	const double size = 0x1p46 + 1;

	for (int second = 1; second <= 61; second++) {
		series_add(varying, size + second, 1, 1, 1000);
		tick_gauge(store, constant, START_MS + second * 1000, size);
	}
	for (enum level level = LEVEL_SECONDS; level < LEVEL_COUNT; level++) {
		assert_near(read_at(store, constant, level, START_MS, 60000).value, size, 0);
		assert_near(read_at(store, varying, level, START_MS, 60000).min, size + 1, 0);
		assert_near(read_at(store, varying, level, START_MS, 60000).max, size + 60, 0);
	}
}

static void gap_keeps_its_reason_and_old_buckets_expire(void **state)
{
	AUTO(store_free) struct store *store = make_store(&(struct ring_limits){ { 5, 5, 5, 5 }, 1 << 30 });
	struct series *series = live_series(store, SIZE, 0);

	tick_gauge(store, series, START_MS + 1000, 7);
	series_add_missing(series, STATE_ASLEEP);
	store_close_tick(store, START_MS + 2000, 1000);
	store_close_tick(store, START_MS + 3000, 1000);
	tick_gauge(store, series, START_MS + 5000, 8);
	assert_near(read_at(store, series, LEVEL_SECONDS, START_MS, 1000).value, 7, 0);
	assert_int_equal(read_at(store, series, LEVEL_SECONDS, START_MS + 1000, 1000).reason, STATE_ASLEEP);
	assert_int_equal(read_at(store, series, LEVEL_SECONDS, START_MS + 2000, 1000).reason, STATE_IDLE);
	assert_int_equal(read_at(store, series, LEVEL_SECONDS, START_MS + 3000, 1000).reason, STATE_ABSENT);
	assert_near(read_at(store, series, LEVEL_SECONDS, START_MS, 5000).coverage, 0.4, 1e-6);
	tick_gauge(store, series, START_MS + 7000, 9);
	assert_int_equal(read_at(store, series, LEVEL_SECONDS, START_MS, 1000).reason, STATE_ABSENT);
}

static void quantile_comes_from_the_merged_histogram(void **state)
{
	AUTO(store_free) struct store *store = make_store(&usual_limits);
	const uint64_t waits_ns[] = { 10000, 10000000 }, counts[] = { 1000, 10 };
	struct reading both;

	live_series(store, HISTOGRAM, 0);
	for (int second = 0; second < 2; second++) {
		for (unsigned bin = 0; bin < HISTOGRAM_BINS; bin++)
			series_add(store->families[HISTOGRAM].series[bin],
			           bin == histogram_bin(waits_ns[second]) ? (double)counts[second] : 0, 1, 1,
			           1000);
		store_close_tick(store, START_MS + 1000 + second * 1000, 1000);
	}
	/* The mean of the two medians would be 5 ms. */
	both = read_at(store, store->families[MEDIAN].series[0], LEVEL_SECONDS, START_MS, 2000);
	assert_near(both.value, 10e-6, 2.5e-6);
	assert_near(both.max, 10e-3, 2.5e-3);
	for (uint64_t ns = 1; ns < 3000000000; ns += ns / 7 + 1)
		assert_true(histogram_bin_start_seconds(histogram_bin(ns)) <= (double)ns * 1.000001e-9 &&
		            (double)ns * 1.000001e-9 <
		                    histogram_bin_start_seconds(histogram_bin(ns) + 1) * 1.000001);
}

static void cap_shortens_history_and_drops_no_series(void **state)
{
	AUTO(store_free)
	struct store *store = make_store(&(struct ring_limits){ { 600, 900, 1080, 1440 }, 7 << 20 });
	struct series *first = live_series(store, SIZE, 0), *last = NULL;

	for (int second = 1; second <= 900; second++)
		tick_gauge(store, first, START_MS + second * 1000, second);
	assert_near(read_at(store, first, LEVEL_SECONDS, START_MS, 1000).value, 1, 0);
	for (int id = 1; id < 640; id++)
		last = live_series(store, SIZE, id);
	tick_gauge(store, last, START_MS + 901000, 5);

	assert_true(ring_bytes(&store->ring) <= 7 << 20 && ring_bytes(&store->ring) > 5 << 20);
	assert_near(read_at(store, last, LEVEL_SECONDS, START_MS + 900000, 1000).value, 5, 0);
	assert_true(isnan(read_at(store, first, LEVEL_SECONDS, START_MS, 1000).value));
	for (int second = 830; second <= 900; second++)
		assert_near(read_at(store, first, LEVEL_SECONDS, START_MS + (second - 1) * 1000, 1000).value,
		            second, 0);
}

static void cap_takes_the_tens_before_the_day_or_the_seconds(void **state)
{
	AUTO(store_free) struct store *store = make_store(&usual_limits);

	for (int id = 0; id < 8710; id++)
		live_series(store, RATE, id);
	assert_in_range(ring_bytes(&store->ring), 1, usual_limits.bytes);
	assert_int_equal(store->ring.rows[LEVEL_SECONDS], usual_limits.rows[LEVEL_SECONDS]);
	assert_int_equal(store->ring.rows[LEVEL_MINUTES], usual_limits.rows[LEVEL_MINUTES]);
}

static void series_fits_in_96_kib_and_is_resident_only_when_written(void **state)
{
	AUTO(store_free) struct store *store = make_store(&usual_limits);
	struct series *series = live_series(store, SIZE, 0);
	size_t page = sysconf(_SC_PAGESIZE), resident = 0;
	static unsigned char pages[2048];

	assert_true(ring_bytes(&store->ring) / RING_BLOCK_COLUMNS + sizeof(*series) + 128 <= 96 * 1024);
	for (int second = 1; second <= 20; second++)
		tick_gauge(store, series, START_MS + second * 1000, 1);
	assert_int_equal(mincore(store->ring.blocks[0].slots, ring_bytes(&store->ring), pages), 0);
	for (size_t i = 0; i < ring_bytes(&store->ring) / page; i++)
		resident += pages[i] & 1;
	assert_in_range(resident, 1, 12);
}

static void clock_set_back_keeps_the_history_until_patience_ends(void **state)
{
	AUTO(store_free) struct store *store = make_store(&usual_limits);
	struct series *series = live_series(store, SIZE, 0);
	int64_t now_ms = START_MS - 3600000;

	for (int second = 1; second <= 100; second++)
		tick_gauge(store, series, START_MS + second * 1000, 1);
	for (int second = 51; second <= 102; second++) {
		tick_gauge(store, series, START_MS + second * 1000, 2);
		assert_near(store_read(store, series, &store->levels[LEVEL_SECONDS].last, &clear_lens).value,
		            2, 0);
	}
	assert_near(read_at(store, series, LEVEL_SECONDS, START_MS, 100000).max, 1, 0);
	assert_near(read_at(store, series, LEVEL_SECONDS, START_MS + 100000, 2000).value, 2, 0);

	for (int second = 0; second < CLOCK_PATIENCE_MS / 1000 + 5; second++)
		tick_gauge(store, series, now_ms += 1000, 3);
	assert_near(read_at(store, series, LEVEL_SECONDS, now_ms - 3000, 2000).value, 3, 0);
	assert_true(isnan(read_at(store, series, LEVEL_MINUTES, START_MS, 60000).value));
}

static void a_false_time_is_not_recorded_by_a_level_that_is_still_empty(void **state)
{
	AUTO(store_free) struct store *store = make_store(&usual_limits);
	struct series *series = live_series(store, SIZE, 0);

	for (int second = 1; second <= 40; second++)
		tick_gauge(store, series,
		           START_MS + INT64_C(1000) * (second > 5 && second <= 8 ? second - 600 : second), 1);
	for (enum level level = LEVEL_SECONDS; level < LEVEL_COUNT; level++)
		assert_false(store_holds(store, level, START_MS - 594000));
	assert_true(store_holds(store, LEVEL_TENS, START_MS));
}

static void small_step_back_over_a_boundary_loses_no_minute(void **state)
{
	AUTO(store_free) struct store *store = make_store(&usual_limits);
	struct series *series = live_series(store, SIZE, 0);

	for (int second = 1; second <= 71; second++)
		tick_gauge(store, series, START_MS + second * 1000, 1);
	for (int second = 59; second <= 121; second++)
		tick_gauge(store, series, START_MS + second * 1000, 2);
	assert_near(read_at(store, series, LEVEL_MINUTES, START_MS, 60000).value, 1, 0);
	assert_near(read_at(store, series, LEVEL_MINUTES, START_MS + 60000, 60000).coverage, 1, 0);
}

static void churn_is_pruned_before_a_device_with_a_long_past(void **state)
{
	AUTO(store_free) struct store *store = make_store(&usual_limits);
	struct series *old = live_series(store, SIZE, 0);
	int64_t now_ms = START_MS;

	while (now_ms < START_MS + 100000)
		tick_gauge(store, old, now_ms += 1000, 42);
	old->gap_reason = NULL;
	for (int id = 1; id <= 5000; id++) {
		struct series *brief = live_series(store, RATE, id);

		/* A column that is used again must not show its last owner's values. */
		assert_true(isnan(read_at(store, brief, LEVEL_SECONDS, now_ms - 60000, 60000).value));
		series_add(brief, 1, 1, 1, 1000);
		brief->gap_reason = NULL;
		if (id % 500 == 0) {
			store_close_tick(store, now_ms += 1000, 1000);
			store_prune(store);
		}
	}
	assert_true(store->series_count <= RETIRED_MIN);
	assert_near(read_at(store, live_series(store, SIZE, 0), LEVEL_SECONDS, START_MS, 1000).value, 42, 0);
}

/* Two signals with the same 10 s means: one steady, one with all of it in a burst at a varying moment. */
static void coarse_lens_cannot_tell_two_signals_with_equal_means_apart(void **state)
{
	static const struct lens lens = { LEVEL_TENS, true, true };
	AUTO(store_free) struct store *store = make_store(&usual_limits);
	struct series *steady = live_series(store, RATE, 0), *bursty = live_series(store, RATE, 1);
	uint64_t seed = 7, burst = 0;

	store->families[RATE].lenses[0] = lens;
	for (int64_t tick = 0; tick < 1900; tick++) {
		int64_t now_ms = START_MS + (tick + 1) * 100, bucket = tick / 100;
		double amount = 12345.0 * (double)(1 + bucket % 3);

		burst = tick % 100 == 0 ? random_below(&seed, 100) : burst;
		series_add(steady, amount / 100, 0.1, 1, 100);
		series_add(bursty, (uint64_t)tick % 100 == burst ? amount : 0, 0.1, 1, 100);
		store_close_tick(store, now_ms, 100);
		assert_near(bursty->totals[0], steady->totals[0], 1e-6);
		for (enum level level = LEVEL_TENS; level < LEVEL_COUNT; level++)
			for (int64_t count = 1; count <= 3; count++) {
				struct window window = { level, time_ceil(now_ms, level_step_ms(level)),
					                 count * level_step_ms(level) };
				struct reading a = store_read(store, steady, &window, &lens),
					       b = store_read(store, bursty, &window, &lens);

				assert_int_equal(a.reason, b.reason);
				assert_true(a.reason != STATE_RUNNING ||
				            (a.value == b.value && a.min == b.min && a.max == b.max &&
				             a.coverage == b.coverage));
			}
	}
	assert_near(steady->totals[0], 10 * (7 * 1230 + 6 * 2470 + 6 * 3700), 1e-6);
	assert_true(read_at(store, bursty, LEVEL_TENS, START_MS, 10000).max > 12000);
}

static void coarse_lens_hides_a_bucket_that_holds_one_second(void **state)
{
	static const struct lens lens = { LEVEL_TENS, true, true };
	AUTO(store_free) struct store *store = make_store(&usual_limits);
	struct series *series = live_series(store, RATE, 0);

	store->families[RATE].lenses[0] = lens;
	for (int second = 1; second <= 60; second++) {
		if (second >= 10)
			series_add(series, second == 10 ? 999 : 1, 1, 1, 1000);
		store_close_tick(store, START_MS + second * 1000, 1000);
	}
	assert_true(isnan(
		store_read(store, series, &(struct window){ LEVEL_TENS, START_MS + 10000, 10000 }, &lens)
			.value));
	/* Else it would follow from the minute and the other five. */
	assert_true(isnan(
		store_read(store, series, &(struct window){ LEVEL_MINUTES, START_MS + 60000, 60000 }, &lens)
			.value));
	assert_near(series->totals[0], 50, 1e-9);
}

static void totals_neither_jump_nor_lose_when_the_step_changes(void **state)
{
	AUTO(store_free) struct store *store = make_store(&usual_limits);
	struct series *series = live_series(store, RATE, 0);
	struct family *family = &store->families[RATE];
	uint64_t seed = 3;
	double before = 0;

	for (int64_t tenth = 1; tenth <= 30000; tenth++) {
		if (random_below(&seed, 150) == 0)
			family_set_lens(family, 0, (struct lens){ random_below(&seed, LEVEL_COUNT) });
		series_add(series, 7, 0.1, 1, 100);
		store_close_tick(store, START_MS + tenth * 100, 100);
		assert_true(series->totals[0] >= before && series->totals[0] <= 7 * (double)tenth + 1e-6);
		if (tenth * 100 % level_step_ms(family->lenses[0].floor) == 0)
			assert_near(series->totals[0], 7 * (double)tenth, 1e-6);
		before = series->totals[0];
	}
}

static void full_store_prefers_live_series_and_small_metrics(void **state)
{
	AUTO(store_free) struct store *store = make_store(&(struct ring_limits){ { 2, 2, 2, 2 }, 1 << 30 });
	const int most = RING_COLUMNS_MAX - RESERVED_COLUMNS;

	for (int id = 0; id < most; id++)
		live_series(store, RATE, id);
	assert_null(store_series(store, &store->families[RATE], "late", 5));
	live_series(store, SIZE, 0);
	for (int id = 0; id < 10; id++)
		live_series(store, RATE, id)->gap_reason = NULL;
	store_close_tick(store, START_MS, 1000);
	assert_non_null(store_series(store, &store->families[RATE], "late", 5));
	assert_int_equal(store->families[RATE].count, most - 9);
}

static void levels_say_what_they_hold(void **state)
{
	AUTO(store_free) struct store *store = make_store(&(struct ring_limits){ { 2, 30, 9, 9 }, 1 << 30 });

	assert_int_equal(store_oldest_ms(store, LEVEL_SECONDS), -1);
	for (int64_t second = 1; second <= 50; second++)
		if (second <= 15 || second > 25)
			store_close_tick(store, START_MS + second * 1000, 1000);
	assert_int_equal(store_oldest_ms(store, LEVEL_SECONDS), START_MS + 25000);
	assert_int_equal(store_oldest_ms(store, LEVEL_TENS), START_MS);
	assert_int_equal(store_oldest_ms(store, LEVEL_MINUTES), -1);
	assert_false(store_holds(store, LEVEL_SECONDS, START_MS + 24999));
	assert_true(store_holds(store, LEVEL_SECONDS, START_MS + 25000));
}

static void rounding_agrees_with_printf(void **state)
{
	uint64_t seed = 3;
	char text[32];

	for (int i = 0; i < 20000; i++) {
		double value = ldexp((double)random_below(&seed, UINT64_C(1) << 53),
		                     (int)random_below(&seed, 70) - 85) *
		               (i % 2 ? 1 : -1);

		snprintf(text, sizeof(text), "%.3g", value);
		assert_near(round_to_three_digits(value), strtod(text, NULL), fabs(value) * 1e-15);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ring_agrees_with_a_naive_model),
		cmocka_unit_test(sizes_stay_exact_at_every_level),
		cmocka_unit_test(gap_keeps_its_reason_and_old_buckets_expire),
		cmocka_unit_test(quantile_comes_from_the_merged_histogram),
		cmocka_unit_test(cap_shortens_history_and_drops_no_series),
		cmocka_unit_test(cap_takes_the_tens_before_the_day_or_the_seconds),
		cmocka_unit_test(series_fits_in_96_kib_and_is_resident_only_when_written),
		cmocka_unit_test(clock_set_back_keeps_the_history_until_patience_ends),
		cmocka_unit_test(a_false_time_is_not_recorded_by_a_level_that_is_still_empty),
		cmocka_unit_test(small_step_back_over_a_boundary_loses_no_minute),
		cmocka_unit_test(churn_is_pruned_before_a_device_with_a_long_past),
		cmocka_unit_test(coarse_lens_cannot_tell_two_signals_with_equal_means_apart),
		cmocka_unit_test(coarse_lens_hides_a_bucket_that_holds_one_second),
		cmocka_unit_test(totals_neither_jump_nor_lose_when_the_step_changes),
		cmocka_unit_test(full_store_prefers_live_series_and_small_metrics),
		cmocka_unit_test(levels_say_what_they_hold),
		cmocka_unit_test(rounding_agrees_with_printf),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
