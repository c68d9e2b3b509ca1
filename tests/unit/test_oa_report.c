#include "sources/oa/switch_log.h"
#include "unit/oa_fixture.h"
#include "unit/unit.h"

#define TIMER (1u << 19)
#define SWITCH (1u << 22)

union report {
	uint8_t bytes[OA_REPORT_SIZE_MAX];
	uint32_t words[OA_REPORT_SIZE_MAX / 4];
	uint64_t quads[OA_REPORT_SIZE_MAX / 8];
};

static struct oa_decoder decoder_for(uint32_t device_id)
{
	struct oa_device device = fixture_device(device_id);
	struct oa_decoder decoder;

	oa_decoder_init(&decoder, &device, true);
	return decoder;
}

static void feed(struct oa_decoder *decoder, uint32_t id, uint32_t ticks, uint32_t clocks)
{
	oa_decoder_report(decoder, (union report){ .words = { id, ticks, 0x20, clocks } }.bytes);
}

static void sums_go_past_the_counters_width(void **state)
{
	struct oa_decoder decoder = decoder_for(SKYLAKE);

	for (uint64_t i = 0; i <= 1000; i++) {
		uint64_t a7 = i * UINT64_C(5000000000);
		union report report = { .words = { TIMER, (uint32_t)(i * 120000 - 500000), 0,
			                           (uint32_t)(i * 9000000) } };

		report.words[4 + 7] = (uint32_t)a7;
		report.bytes[160 + 7] = (uint8_t)(a7 >> 32);
		oa_decoder_report(&decoder, report.bytes);
	}
	assert_int_equal(decoder.sums.pairs, 1000);
	assert_int_equal(decoder.sums.fields[OA_FIELD_TIME], 120000000);
	assert_int_equal(decoder.sums.fields[OA_FIELD_CLOCK], 9000000000);
	assert_int_equal(decoder.sums.fields[OA_FIELD_A + 7], 5000000000000);
}

static void xe2_reports_have_wide_fields(void **state)
{
	struct oa_decoder decoder = decoder_for(LUNAR_LAKE);
	union report reports[2] = {
		{ .quads = { TIMER, (UINT64_C(1) << 56) - 100, 0, UINT64_MAX, [67] = UINT64_MAX - 4 } },
		{ .quads = { SWITCH, 900, 0, 74999, [67] = UINT64_C(1) << 41 } },
	};

	assert_int_equal(oa_decoder_feed_xe(&decoder, (const uint8_t *)reports, sizeof(reports)), 0);
	assert_int_equal(decoder.sums.fields[OA_FIELD_TIME], 1000);
	assert_int_equal(decoder.sums.fields[OA_FIELD_CLOCK], 75000);
	assert_int_equal(decoder.sums.fields[OA_FIELD_PEC + 63], (UINT64_C(1) << 41) + 5);
	assert_int_equal(decoder.sums.switches, 1);
	assert_int_equal(oa_decoder_feed_xe(&decoder, reports[0].bytes, 575), -EBADMSG);
}

static void only_a_short_loss_is_spanned(void **state)
{
	struct oa_decoder decoder = decoder_for(HASWELL);

	feed(&decoder, TIMER, 0, 0);
	oa_decoder_loss(&decoder);
	feed(&decoder, TIMER, 12000 * 30, 0);
	feed(&decoder, TIMER, 12000 * 80, 0);
	feed(&decoder, TIMER, 12000 * 90, 0);
	assert_int_equal(decoder.sums.fields[OA_FIELD_TIME], 12000 * 40);
	assert_int_equal(decoder.sums.losses, 1);
	assert_int_equal(decoder.sums.gaps, 1);
}

static void reset_and_overflow_leave_a_gap(void **state)
{
	struct oa_decoder decoder = decoder_for(SKYLAKE);

	feed(&decoder, TIMER, 100000, 500000000);
	feed(&decoder, TIMER, 200000, 10);
	feed(&decoder, TIMER, 300000, 1010);
	oa_decoder_overflow(&decoder);
	feed(&decoder, TIMER, 400000, 900000);
	feed(&decoder, TIMER, 50, 901000);
	assert_int_equal(decoder.sums.fields[OA_FIELD_CLOCK], 1000);
	assert_int_equal(decoder.sums.gaps, 2);
	assert_int_equal(decoder.sums.overflows, 1);
}

static void note_context(void *userdata, uint32_t ticks, uint32_t context)
{
	*(uint32_t *)userdata = context;
}

static uint32_t context_after(uint32_t device_id, uint32_t id)
{
	struct oa_decoder decoder = decoder_for(device_id);
	uint32_t context = 0;

	decoder.observer = (struct oa_observer){ .switched = note_context, .userdata = &context };
	feed(&decoder, id, 0, 0);
	return context;
}

static void valid_bit_depends_on_the_generation(void **state)
{
	assert_int_equal(context_after(BROADWELL, SWITCH | 1u << 25), 0x20);
	assert_int_equal(context_after(BROADWELL, SWITCH | 1u << 16), OA_CONTEXT_IDLE);
	assert_int_equal(context_after(DG2, SWITCH | 1u << 16), 0x20);
	assert_int_equal(context_after(DG2, SWITCH), OA_CONTEXT_IDLE);
	assert_int_equal(context_after(DG2, TIMER), 0);
	assert_int_equal(context_after(HASWELL, SWITCH), 0);
}

static void unknown_records_are_skipped_and_bad_sizes_refused(void **state)
{
	struct oa_decoder decoder = decoder_for(SKYLAKE);
	const uint8_t records[] = { 9, 0, 0, 0, 0, 0, 12, 0, 1, 1, 1, 1, 2, 0,
		                    0, 0, 0, 0, 8, 0, 2,  0, 0, 0, 0, 0, 0, 0 };

	assert_int_equal(oa_decoder_feed_i915(&decoder, records, 20), 0);
	assert_int_equal(decoder.sums.losses, 1);
	assert_int_equal(oa_decoder_feed_i915(&decoder, records, 11), -EBADMSG);
	assert_int_equal(oa_decoder_feed_i915(&decoder, records + 20, 8), -EBADMSG);
}

static void switch_log_keeps_the_latest_in_order(void **state)
{
	struct oa_switch_log log = { 0 };

	assert_null(oa_switch_log_at(&log, oa_switch_log_seek(&log, 0)));
	for (int64_t i = 0; i < OA_SWITCH_LOG_ENTRIES + 9; i++)
		oa_switch_log_add(&log, (struct oa_switch){ .time_ns = i * 10 });
	oa_switch_log_add(&log, (struct oa_switch){ .time_ns = 5, .lost = true });

	assert_int_equal(oa_switch_log_at(&log, oa_switch_log_seek(&log, 0))->time_ns, 100);
	assert_true(oa_switch_log_at(&log, oa_switch_log_seek(&log, 0))->lost);
	assert_false(oa_switch_log_at(&log, oa_switch_log_seek(&log, 101))->lost);
	assert_int_equal(oa_switch_log_at(&log, oa_switch_log_seek(&log, 1001))->time_ns, 1010);
	assert_true(
		oa_switch_log_at(&log, oa_switch_log_seek(&log, (OA_SWITCH_LOG_ENTRIES + 8) * 10 + 1))->lost);
	oa_switch_log_clear(&log);
}

static void anchor_dates_reports_across_a_wrap(void **state)
{
	struct oa_anchor anchor = { .ticks = 6000, .ticks_hz = 12000000, .time_ns = 50000000000 };

	assert_int_equal(oa_anchor_time_ns(&anchor, -6000u), 49999000000);
	assert_int_equal(oa_anchor_time_ns(&anchor, 18000), 50001000000);
	assert_int_equal(oa_anchor_time_ns(&anchor, 1000000000), 50000000000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sums_go_past_the_counters_width),
		cmocka_unit_test(xe2_reports_have_wide_fields),
		cmocka_unit_test(only_a_short_loss_is_spanned),
		cmocka_unit_test(reset_and_overflow_leave_a_gap),
		cmocka_unit_test(valid_bit_depends_on_the_generation),
		cmocka_unit_test(unknown_records_are_skipped_and_bad_sizes_refused),
		cmocka_unit_test(switch_log_keeps_the_latest_in_order),
		cmocka_unit_test(anchor_dates_reports_across_a_wrap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
