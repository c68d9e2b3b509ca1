/* What reaches the server for a set's counters. The output is replaced by a table. */
#include "sources/oa/series.h"
#include "unit/oa_fixture.h"
#include "unit/unit.h"

struct output {
	struct row {
		char name[256];
		double numerator, denominator;
		enum state reason;
	} rows[64];
	int count;
};

int output_series(struct output *out, const struct metric *metric, const char *const *labels)
{
	char *name = out->rows[out->count].name;

	name = stpcpy(name, metric->name);
	for (size_t i = 1; metric->labels[i]; i++)
		name = stpcpy(stpcpy(name, " "), labels[i]);
	return out->count++;
}

void output_retire(struct output *out, int series)
{
	if (series >= 0)
		out->rows[series].name[0] = '\0';
}

void output_missing(struct output *out, int series, enum state reason)
{
	if (series >= 0)
		out->rows[series].reason = reason;
}

void output_ratio(struct output *out, int series, double numerator, double denominator, double coverage)
{
	if (series < 0)
		return;
	out->rows[series].numerator = numerator;
	out->rows[series].denominator = denominator;
	out->rows[series].reason = STATE_RUNNING;
}

void output_rate(struct output *out, int series, double count, double seconds, double coverage)
{
	output_ratio(out, series, count, seconds, coverage);
}

static const struct row *row_named(const struct output *out, const char *name)
{
	for (int i = 0; i < out->count; i++)
		if (strcmp(out->rows[i].name, name) == 0)
			return &out->rows[i];
	return NULL;
}

static double value_of(const struct output *out, const char *name)
{
	const struct row *row = row_named(out, name);

	return row && row->reason == STATE_RUNNING ? row->numerator / row->denominator : NAN;
}

// clang-format off
static const char xml[] = FIXTURE_SET(
	FIXTURE_COUNTER("GpuTime", "uint64", "ns", "GPU_TIME 0 READ 1000000000 UMUL $GpuTimestampFrequency UDIV")
	FIXTURE_COUNTER("GpuCoreClocks", "uint64", "cycles", "GPU_CLOCK 0 READ")
	FIXTURE_COUNTER("XveActive", "float", "percent", "A 7 READ 100 UMUL $GpuCoreClocks FDIV")
	FIXTURE_COUNTER("GtiReadThroughput", "uint64", "bytes", "C 6 READ 64 UMUL")
	FIXTURE_COUNTER("ReadRate", "float", "gbps", "$GtiReadThroughput $GpuTime FDIV")
	FIXTURE_COUNTER("PerThread", "uint64", "cycles", "A 7 READ C 6 READ UDIV")
	FIXTURE_COUNTER("Skewed", "uint64", "eu sends", "A 1 READ C 6 READ USUB")
	FIXTURE_COUNTER("QueryOnly", "uint64", "events", "PERFCNT 0 READ"));
// clang-format on

/* Half a second at 1 GHz. */
static void emit(struct output *out, uint64_t active_clocks, int ticks, const struct oa_set *next)
{
	struct oa_sums sums = {
		.fields = { 6000000, 500000000, [OA_FIELD_A + 7] = active_clocks,
		            [OA_FIELD_C + 6] = 1000000 },
		.switches = 30,
	};
	struct oa_device device = fixture_device(SKYLAKE);
	AUTO(oa_set_free) struct oa_set *set = NULL;
	char problem[OA_PROBLEM_MAX];
	struct oa_series series;

	assert_int_equal(fixture_read(xml, strlen(xml), fixture_keep, &set, problem), 0);
	oa_series_init(&series, out, "gpu", device.chip);
	assert_int_equal(oa_series_use(&series, set, &device), 0);
	while (ticks-- > 0)
		oa_series_emit(&series, &device, &sums, 1);
	if (next)
		assert_int_equal(oa_series_use(&series, next, &device), 0);
	oa_series_clear(&series);
}

static void counters_come_in_honest_units(void **state)
{
	struct output out = { 0 };

	emit(&out, 200000000, 1, NULL);
	assert_near(value_of(&out, "gpu_oa_value S GpuTime seconds_per_second"), 1, 1e-12);
	assert_near(value_of(&out, "gpu_oa_value S GpuCoreClocks cycles_per_second"), 1e9, 0);
	assert_near(value_of(&out, "gpu_oa_value S XveActive ratio"), 0.4, 1e-12);
	assert_near(value_of(&out, "gpu_oa_value S GtiReadThroughput bytes_per_second"), 128e6, 0);
	assert_near(value_of(&out, "gpu_oa_value S ReadRate bytes_per_second"), 128e6, 1e-3);
	assert_near(value_of(&out, "gpu_oa_value S PerThread cycles"), 200, 0);
	assert_near(value_of(&out, "gpu_oa_value S Skewed eu_sends_per_second"), 0, 0);
	assert_null(row_named(&out, "gpu_oa_value S QueryOnly events_per_second"));
}

static void headlines_exist_where_the_set_has_them(void **state)
{
	struct output out = { 0 };

	emit(&out, 200000000, 1, NULL);
	assert_near(value_of(&out, "gpu_eu_active_ratio"), 0.4, 1e-12);
	assert_near(row_named(&out, "gpu_eu_active_ratio")->denominator, 500000000, 0);
	assert_near(value_of(&out, "gpu_oa_clock_hertz"), 1e9, 0);
	assert_near(value_of(&out, "gpu_memory_bytes_per_second read"), 128e6, 0);
	assert_near(value_of(&out, "gpu_context_switches_per_second"), 60, 0);
	assert_null(row_named(&out, "gpu_eu_stall_ratio"));
}

static void impossible_share_leaves_a_gap(void **state)
{
	struct output out = { 0 };

	emit(&out, UINT64_C(1) << 39, 1, NULL);
	assert_int_equal(row_named(&out, "gpu_eu_active_ratio")->reason, STATE_RESET);
	assert_int_equal(row_named(&out, "gpu_memory_bytes_per_second read")->reason, STATE_RESET);
}

static void share_that_stays_impossible_spares_its_neighbours(void **state)
{
	struct output out = { 0 };

	emit(&out, UINT64_C(1) << 39, 2, NULL);
	assert_int_equal(row_named(&out, "gpu_oa_value S XveActive ratio")->reason, STATE_IMPOSSIBLE);
	assert_int_equal(row_named(&out, "gpu_eu_active_ratio")->reason, STATE_IMPOSSIBLE);
	assert_near(value_of(&out, "gpu_memory_bytes_per_second read"), 128e6, 0);
}

static void share_just_past_its_end_is_moved_there(void **state)
{
	struct output out = { 0 };

	emit(&out, 505000000, 1, NULL);
	assert_near(value_of(&out, "gpu_oa_value S XveActive ratio"), 1, 0);
	assert_near(value_of(&out, "gpu_eu_active_ratio"), 1, 0);
}

static void ponte_vecchios_names_are_headlines(void **state)
{
	struct oa_counter counters[] = { { "EU_ACTIVE_CYCLES" },
		                         { "EU_STALL_CYCLES" },
		                         { "EU_THREADS_OCCUPANCY_ALL" } };
	struct oa_set set = { .counters = counters, .counter_count = ARRAY_SIZE(counters) };

	assert_int_equal(oa_headline_find(&set, OA_HEADLINE_ACTIVE), 0);
	assert_int_equal(oa_headline_find(&set, OA_HEADLINE_STALL), 1);
	assert_int_equal(oa_headline_find(&set, OA_HEADLINE_OCCUPANCY), 2);
}

static void another_set_retires_the_series(void **state)
{
	struct output out = { 0 };

	emit(&out, 0, 1, &(struct oa_set){ .name = "Empty" });
	assert_null(row_named(&out, "gpu_eu_active_ratio"));
	assert_null(row_named(&out, "gpu_oa_value S XveActive ratio"));
	assert_non_null(row_named(&out, "gpu_context_switches_per_second"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counters_come_in_honest_units),
		cmocka_unit_test(headlines_exist_where_the_set_has_them),
		cmocka_unit_test(impossible_share_leaves_a_gap),
		cmocka_unit_test(share_that_stays_impossible_spares_its_neighbours),
		cmocka_unit_test(share_just_past_its_end_is_moved_there),
		cmocka_unit_test(ponte_vecchios_names_are_headlines),
		cmocka_unit_test(another_set_retires_the_series),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
