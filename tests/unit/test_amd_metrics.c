/* Tables of our own, with the offsets that kgd_pp_interface.h gives each version. */
#include "unit/unit.h"

#include "sources/gpu/amd_metrics.h"
#include "sources/gpu/figures.h"

#include <hwmond/cleanup.h>
#include <string.h>

struct table {
	uint8_t bytes[AMD_METRICS_SIZE_MAX];
	size_t size;
};

static void put(struct table *table, size_t offset, size_t size, uint64_t value)
{
	for (size_t i = 0; i < size; i++)
		table->bytes[offset + i] = (uint8_t)(value >> 8 * i);
}

static void begin(struct table *table, uint8_t format, uint8_t content, size_t size)
{
	memset(table->bytes, 0xff, sizeof(table->bytes));
	table->size = size;
	put(table, 2, 2, format | content << 8);
}

static struct amd_metrics decoded(struct table *table, double hotspot_limit_celsius)
{
	struct amd_metrics metrics;

	put(table, 0, 2, table->size);
	assert_int_equal(amd_metrics_decode(table->bytes, table->size, hotspot_limit_celsius, &metrics), 0);
	return metrics;
}

static void every_fixed_layout_decodes(void **state)
{
	static const double expected[AMD_VALUE_COUNT] = { 0.93, 0.41, 45, 2100e6, 1300e6, 52, 67, 58 };
	static const uint32_t discrete[AMD_VALUE_COUNT] = { 93, 41, 45, 2100, 1300, 52, 67, 58 };
	static const uint32_t integrated[AMD_VALUE_COUNT] = { 93, 41, 45000, 2100, 1300, 5200 };
	static const struct {
		uint8_t format, content;
		size_t size, offsets[AMD_VALUE_COUNT];
	} versions[] = {
		{ 1, 0, 80, { 28, 30, 34, 54, 58, 16, 18, 20 } },
		{ 1, 1, 96, { 16, 18, 22, 54, 58, 4, 6, 8 } },
		{ 1, 2, 104, { 16, 18, 22, 54, 58, 4, 6, 8 } },
		{ 1, 3, 120, { 16, 18, 22, 54, 58, 4, 6, 8 } },
		{ 1, 4, 288, { 12, 14, 10, 240, 280, 0, 4, 6 } },
		{ 1, 5, 360, { 12, 14, 10, 312, 352, 0, 4, 6 } },
		{ 1, 6, 1664, { 12, 14, 10, 264, 304, 0, 4, 6 } },
		{ 1, 7, 2208, { 12, 14, 10, 296, 336, 0, 4, 6 } },
		{ 1, 8, 3872, { 12, 14, 10, 296, 336, 0, 4, 6 } },
		{ 2, 0, 120, { 0, 0, 44, 80, 84, 16 } },
		{ 2, 1, 120, { 0, 0, 40, 76, 80, 4 } },
		{ 2, 4, 168, { 0, 0, 40, 76, 80, 4 } },
		{ 3, 0, 264, { 42, 0, 112, 174, 186, 4 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		const size_t *offsets = versions[i].offsets;
		struct amd_metrics metrics;
		struct table table;

		begin(&table, versions[i].format, versions[i].content, versions[i].size);
		for (enum amd_value which = 0; which < AMD_VALUE_COUNT; which++)
			if (offsets[which])
				put(&table, offsets[which],
				    versions[i].format == 3 && which == AMD_POWER_WATTS ? 4 : 2,
				    (versions[i].format == 1 ? discrete : integrated)[which]);
		metrics = decoded(&table, 0);
		for (enum amd_value which = 0; which < AMD_VALUE_COUNT; which++)
			if (offsets[which])
				assert_near(metrics.values[which], expected[which], 1e-9);
			else
				assert_true(isnan(metrics.values[which]));
		assert_false(metrics.has_throttles || metrics.has_throttle_counts);
	}
}

static void throttle_counts_are_sorted_by_cause(void **state)
{
	static const struct {
		uint8_t format, content;
		size_t offset, count;
		uint32_t power, thermal;
	} versions[] = {
		{ 1, 6, 36, 5, 0x02, 0x1d },
		{ 1, 7, 44, 5, 0x02, 0x1d },
		{ 1, 8, 44, 5, 0x02, 0x1d },
		{ 3, 0, 228, 7, 0x0e, 0x71 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		struct amd_metrics metrics;
		struct table table;

		begin(&table, versions[i].format, versions[i].content, 400);
		for (size_t k = 0; k < versions[i].count; k++)
			put(&table, versions[i].offset + 4 * k, 4, 1u << k);
		metrics = decoded(&table, 0);
		assert_true(metrics.has_throttle_counts);
		assert_int_equal(metrics.power_throttle_count, versions[i].power);
		assert_int_equal(metrics.thermal_throttle_count, versions[i].thermal);
	}
}

static unsigned throttles_at(unsigned hotspot_celsius, double limit_celsius, unsigned bit)
{
	struct table table;

	begin(&table, 1, 3, 120);
	put(&table, 6, 2, hotspot_celsius);
	put(&table, 112, 8, UINT64_C(1) << bit);
	return decoded(&table, limit_celsius).throttles;
}

static void hotspot_bit_counts_only_near_the_limit(void **state)
{
	assert_int_equal(throttles_at(54, 110, 36), 0);
	assert_int_equal(throttles_at(95, 110, 36), 0);
	assert_int_equal(throttles_at(101, 110, 36), GPU_THROTTLE_THERMAL);
	assert_int_equal(throttles_at(54, 0, 36), 0);
	assert_int_equal(throttles_at(99, 0, 36), GPU_THROTTLE_THERMAL);
	assert_int_equal(throttles_at(54, 110, 34), GPU_THROTTLE_THERMAL);
	assert_int_equal(throttles_at(54, 110, 0), GPU_THROTTLE_POWER);
	assert_int_equal(throttles_at(54, 110, 16), GPU_THROTTLE_CURRENT);
}

enum {
	U8 = 0,
	U16 = 2,
	U32 = 4,
	U64 = 6
};

/* The values count up from `first`. */
static void add_entry(struct table *table, unsigned id, unsigned type, unsigned instances, uint64_t first)
{
	size_t size = (size_t)1 << type / 2;

	put(table, table->size, 8, 2u << 24 | type << 20 | id << 10 | instances);
	table->size += 8;
	for (unsigned i = 0; i < instances; i++, table->size += size)
		put(table, table->size, size, first + i);
	table->bytes[4]++;
}

static void version_1_9_describes_itself(void **state)
{
	struct amd_metrics metrics;
	struct table table;

	begin(&table, 1, 9, 8);
	put(&table, 4, 4, 0);
	add_entry(&table, 0, U16, 1, 67);
	add_entry(&table, 1, U16, 1, 0xffff);
	add_entry(&table, 900, U8, 3, 1);
	add_entry(&table, 3, U16, 1, 550);
	add_entry(&table, 4, U32, 1, 93);
	add_entry(&table, 5, U8, 1, 41);
	for (unsigned id = 10; id <= 14; id++)
		add_entry(&table, id, id % 2 ? U64 : U32, 1, 1u << (id - 10));
	add_entry(&table, 33, U16, 8, 2100);
	add_entry(&table, 37, U16, 1, 1300);

	metrics = decoded(&table, 0);
	assert_near(metrics.values[AMD_HOTSPOT_CELSIUS], 67, 0);
	assert_true(isnan(metrics.values[AMD_MEMORY_CELSIUS]));
	assert_near(metrics.values[AMD_POWER_WATTS], 550, 0);
	assert_near(metrics.values[AMD_BUSY_RATIO], 0.93, 1e-9);
	assert_near(metrics.values[AMD_MEMORY_BUSY_RATIO], 0.41, 1e-9);
	assert_near(metrics.values[AMD_FREQUENCY_HERTZ], 2100e6, 0);
	assert_near(metrics.values[AMD_MEMORY_FREQUENCY_HERTZ], 1300e6, 0);
	assert_int_equal(metrics.power_throttle_count, 0x02);
	assert_int_equal(metrics.thermal_throttle_count, 0x1d);

	table.size--;
	metrics = decoded(&table, 0);
	assert_near(metrics.values[AMD_FREQUENCY_HERTZ], 2100e6, 0);
	assert_true(isnan(metrics.values[AMD_MEMORY_FREQUENCY_HERTZ]));
}

static void short_and_unknown_tables_are_refused(void **state)
{
	struct amd_metrics metrics;

	assert_int_equal(amd_metrics_decode((const uint8_t[]){ 120, 0, 1, 3 }, 4, 0, &metrics), -EINVAL);
	assert_int_equal(amd_metrics_decode((const uint8_t[]){ 4, 0, 1, 10 }, 4, 0, &metrics), -EOPNOTSUPP);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_fixed_layout_decodes),
		cmocka_unit_test(throttle_counts_are_sorted_by_cause),
		cmocka_unit_test(hotspot_bit_counts_only_near_the_limit),
		cmocka_unit_test(version_1_9_describes_itself),
		cmocka_unit_test(short_and_unknown_tables_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
