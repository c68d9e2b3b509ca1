#include "common/json/write.h"
#include "unit/random.h"
#include "unit/unit.h"

#include <math.h>
#include <stdlib.h>

static void assert_text(struct json_out *out, const char *expected)
{
	json_append(out, "", 1);
	assert_string_equal(out->data, expected);
	json_out_free(out);
}

static void numbers_read_back_within_seven_digits(void **state)
{
	struct json_out out = { 0 };
	uint64_t seed = 1;

	for (int i = 0; i < 50000; i++) {
		double value = ldexp((double)random_below(&seed, UINT64_C(1) << 53),
		                     (int)random_below(&seed, 140) - 110) *
		               (i % 2 ? 1 : -1);
		char *end;

		json_out_truncate(&out, 0);
		json_number(&out, NULL, value);
		json_append(&out, "", 1);
		assert_near(strtod(out.data, &end), value, fabs(value) * 5.1e-7);
		assert_int_equal(*end, '\0');
	}
	json_out_free(&out);
}

static void numbers_are_strict_json(void **state)
{
	const double values[] = { 0, -0.0, 0.12, -0.000035, 58e9, 0x1p53, 0x1p54, 1e-12, NAN, INFINITY };
	struct json_out out = { 0 };

	for (size_t i = 0; i < sizeof(values) / sizeof(*values); i++)
		json_number(&out, NULL, values[i]);
	json_seconds(&out, NULL, INT64_C(1798193935100));
	json_fixed(&out, NULL, -1e-9, 3);
	assert_text(
		&out,
		"0,0,0.12,-0.000035,58000000000,9007199254740992,1.80144e+16,1e-12,null,null,1798193935.1,0");
}

static void names_stay_text(void **state)
{
	struct json_out out = { 0 };

	json_open(&out, NULL, '{');
	json_string(&out, "a", "\"},\\\n\033[2J\xc2\x9b\xe2\x80\xa8");
	json_string(&out, "b", "\xc3\xa9\xff\xc0\xaf\xed\xa0\x80\xe2\x82");
	json_close(&out, '}');
	assert_text(&out, "{\"a\":\"\\\"},\\\\\\u000a\\u001b[2J\\u009b\\u2028\",\"b\":"
	                  "\"\u00e9\ufffd\ufffd\ufffd\ufffd\ufffd\ufffd\ufffd\ufffd\"}");
}

static void reply_has_a_bound(void **state)
{
	static const char block[1 << 20];
	struct json_out out = { 0 };

	for (size_t i = 0; i <= REPLY_MAX / sizeof(block) + 1; i++)
		json_append(&out, block, sizeof(block));
	assert_true(out.overflow);
	assert_true(out.size <= REPLY_MAX);
	json_out_free(&out);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_read_back_within_seven_digits),
		cmocka_unit_test(numbers_are_strict_json),
		cmocka_unit_test(names_stay_text),
		cmocka_unit_test(reply_has_a_bound),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
