#include "common/json/check.h"
#include "unit/unit.h"

#include <hwmond/cleanup.h>

static const struct json_limits request = { 3, 5, 8, true };

static int check(const char *text, const char **problem)
{
	struct span json = span_of(text);

	return json_check(&json, &request, problem);
}

static void only_strict_json_passes(void **state)
{
	static const char *const good[] = { "0", " -1.5e+3\n", "[]", "{\"a\":[null,true,\"\\u00e9é\"]}",
		                            "{\"a\":\"\\u0000\",\"a\":1}" };
	static const char *const bad[] = {
		"",        "NaN",   "01",         "1.",      "+1",        "[1,]",         "{'a':1}",
		"{\"a\"}", "{} {}", "\"\t\"",     "\"\\x\"", "\"\\u12\"", "\"\xc0\x80\"", "\"\xed\xa0\x80\"",
		"tru",     "[1",    "{\"a\":1,}", "[1 2]",   "[}",        "truefalse"
	};
	char deep[2 * (JSON_DEPTH_MAX + 1)];

	for (size_t i = 0; i < ARRAY_SIZE(good); i++)
		assert_true(json_is_valid(&(struct span){ good[i], strlen(good[i]) }));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(json_is_valid(&(struct span){ bad[i], strlen(bad[i]) }));
	memset(deep, '[', sizeof(deep) / 2);
	memset(deep + sizeof(deep) / 2, ']', sizeof(deep) / 2);
	assert_false(json_is_valid(&(struct span){ deep, sizeof(deep) }));
	assert_true(json_is_valid(&(struct span){ deep + 1, sizeof(deep) - 2 }));
}

static void a_refusal_names_its_cause(void **state)
{
	static const char *const cases[][2] = {
		{ "{", "unexpected end of data" },
		{ "{1:2}", "quoted object property name expected" },
		{ "{\"a\" 2}", "object property name separator ':' expected" },
		{ "[1 2]", "array value separator ',' expected" },
		{ "[1 2 x]", "it holds something that is not a JSON value" },
		{ "[\"\\q\"]", "invalid string sequence" },
		{ "[\"a]", "a string is not closed" },
		{ "\"\\u0000\"", "a string holds a NUL or a bare control character" },
		{ "{\"a\":{\"b\":1},\"\\u0061\":2}", "a key is given twice" },
		{ "{\"\\ud83d\\ude00\":1,\"\U0001f600\":2}", "a key is given twice" },
	};
	const char *problem;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(check(cases[i][0], &problem), -EINVAL);
		assert_string_equal(problem, cases[i][1]);
	}
	assert_int_equal(check("{\"a\":{\"a\":1,\"b\":1},\"b\":\"\\\\u0000\"}", &problem), 0);
}

static void limits_hold_to_the_last_value(void **state)
{
	const char *problem;

	assert_int_equal(check("[[[1]],[],{}]", &problem), 0);
	assert_int_equal(check("[[[1]],[],{},{}]", &problem), -E2BIG);
	assert_int_equal(check("[[[[]]]]", &problem), -ELOOP);
	assert_int_equal(check("[1,2,3,4,5,6,7,8]", &problem), 0);
	assert_int_equal(check("[1,2,3,4,5,6,7,8,9]", &problem), -E2BIG);
}

static void members_are_found_past_lookalikes(void **state)
{
	struct span object = span_of("{ \"a\" : \"\\\"b\\\":1}\" , \"c\":{\"b\":2}, \"b\" : [3, 4] }");

	assert_true(json_is_valid(&object));
	assert_true(span_is(scan_find(object, "b"), "[3, 4]"));
	assert_int_equal(scan_find(scan_find(object, "b"), "b").size, 0);
}

static void a_copy_loses_its_escapes_and_is_cut_between_characters(void **state)
{
	char text[16];

	scan_copy(span_of("\"\\\"\\n\\u00e9\\ud83d\\ude00\\ud83d\\u0000\""), text, sizeof(text));
	assert_string_equal(text, "\"\né\U0001f600\ufffd?");
	assert_int_equal(scan_copy(span_of("\"aé\""), text, 3), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_strict_json_passes),
		cmocka_unit_test(a_refusal_names_its_cause),
		cmocka_unit_test(limits_hold_to_the_last_value),
		cmocka_unit_test(members_are_found_past_lookalikes),
		cmocka_unit_test(a_copy_loses_its_escapes_and_is_cut_between_characters),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
