#include "unit/unit.h"

#include <locale.h>
#include <math.h>
#include <string.h>

#include "base/aligned.h"
#include "base/csv.h"
#include "base/text.h"
#include "base/units.h"
#include "common/json/write.h"

static void assert_printed(void (*print)(FILE *, const char *), const char *text, const char *expected)
{
	char buffer[256] = "";
	FILE *out = fmemopen(buffer, sizeof(buffer), "w");

	print(out, text);
	fclose(out);
	assert_string_equal(buffer, expected);
}

static void units_follow_the_name(void **state)
{
	static const struct {
		const char *name;
		double value;
		const char *text;
	} cases[] = {
		{ "dram_bytes_per_second", 58e9, "58.0 GB/s" },
		{ "memory_total_bytes", 0x1p34, "16.0 GiB" },
		{ "rss_bytes", 1023, "0.999 KiB" },
		{ "cpu_busy_ratio", 0.125, "12.5%" },
		{ "cpu_seconds_per_second", 2, "200.0%" },
		{ "sched_switches_per_second", 999.6, "1k/s" },
		{ "sched_switches_per_second", 12, "12/s" },
		{ "sched_wait_p99_seconds", 125e-6, "125 us" },
		{ "cpu_seconds", 7500, "2h05m" },
		{ "cpu_frequency_hertz", 2.56e9, "2.56 GHz" },
		{ "cpu_instructions_per_cycle", 0.116, "0.116" },
		{ "power_watts", NAN, "-" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(units_format(cases[i].value, units_of(cases[i].name)).text,
		                    cases[i].text);
}

static void exact_numbers_read_back_the_same(void **state)
{
	static const double values[] = { 0.1, 1.0 / 3, 1798193935.1, 0x1p53, 0x1p54, 1e-300, -2.5 };

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		assert_true(strtod(units_exact(values[i]).text, NULL) == values[i]);
	assert_string_equal(units_exact(1798193935.1).text, "1798193935.1");
	assert_string_equal(units_exact(INFINITY).text, "null");
}

static void foreign_text_cannot_steer_a_terminal(void **state)
{
	assert_printed(text_print, "a\033[2J\xc2\x9b\xff\xe2\x80\xaeé", "a?[2J???é");
	assert_printed(json_print, "{\"a\":\r\"\xc2\x9b\x7fé\"}", "{\"a\": \"\\u009b\\u007fé\"}\n");
	assert_printed(csv_print_text, "=a,\"b\"\n", "\"'=a,\"\"b\"\"?\"");
}

static void text_is_cut_between_characters(void **state)
{
	char buffer[8];

	assert_int_equal(text_fit(buffer, sizeof(buffer), "日本語", 3), 2);
	assert_string_equal(buffer, "日");
	assert_int_equal(text_fit(buffer, sizeof(buffer), "日本語", 80), 4);
	assert_string_equal(buffer, "日本");
}

static void print_sample_table(FILE *out, const char *name)
{
	AUTO(aligned_free) struct aligned *table = aligned_new("llrl");

	aligned_add_titles(table, "NAME||N|");
	aligned_add(table, name);
	aligned_add_titles(table, "|100|note");
	aligned_print(table, out);
}

static void tables_align_by_columns_not_bytes(void **state)
{
	assert_printed(print_sample_table, "日本語", "NAME      N\n日本語  100  note\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(units_follow_the_name),
		cmocka_unit_test(exact_numbers_read_back_the_same),
		cmocka_unit_test(foreign_text_cannot_steer_a_terminal),
		cmocka_unit_test(text_is_cut_between_characters),
		cmocka_unit_test(tables_align_by_columns_not_bytes),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
