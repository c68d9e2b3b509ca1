#include "unit/unit.h"

#include <string.h>

#include "recorder/trigger.h"

static const char metrics[] =
	"{\"busy_ratio\":[{\"cpu\":\"0\",\"value\":0.7},{\"cpu\":\"1\",\"value\":0.1}],"
	"\"wait_seconds\":[{\"value\":0.006}],\"used_bytes\":[{\"value\":512e6}],"
	"\"dram_bytes_per_second\":[{\"way\":\"read\",\"value\":3e10},{\"way\":\"write\",\"value\":2e10}],"
	"\"gpu_watts\":[{\"gpu\":\"0000:03:00.0\",\"value\":null},{\"gpu\":\"b c\",\"value\":5}]}";

static struct trigger *parse(const char *text)
{
	struct parse_error error;
	struct trigger *trigger = NULL;

	if (trigger_parse(text, &trigger, &error) < 0)
		fail_msg("%s: %s", text, error.text);
	return trigger;
}

static const char *feed(struct trigger *trigger, double time, const char *values)
{
	AUTO_JSON struct json_object *sample = field_set(NULL, "metrics", json_tokener_parse(values));

	return trigger_feed(trigger, field_set_number(field_set_number(sample, "time", time), "interval", 1));
}

static void conditions_hold_or_not(void **state)
{
	static const struct {
		const char *text;
		bool fires;
	} cases[] = {
		{ "busy_ratio > 0.5", true },
		{ "busy_ratio>70%", false },
		{ "busy_ratio >= 70 %", true },
		{ "busy_ratio{cpu=1} > 50%", false },
		{ "busy_ratio{cpu!=0} == 0.1", true },
		{ "min(busy_ratio) > 50%", false },
		{ "avg(busy_ratio) < 41%", true },
		{ "max(busy_ratio) != 0.7", false },
		{ "wait_seconds > 5ms", true },
		{ "wait_seconds > 6001us", false },
		{ "wait_seconds < 1m30s and wait_seconds > 5 milliseconds", true },
		{ "wait_seconds > 1m30s or busy_ratio > 1", false },
		{ "used_bytes == 512mb and used_bytes < 489mib", true },
		{ "dram_bytes_per_second > 40GB/s", false },
		{ "sum(dram_bytes_per_second) > 40G", true },
		{ "dram_bytes_per_second{way=r*} > 28GiB/s", false },
		{ "gpu_watts{gpu=0000:03:00.0} < 1W", false },
		{ "gpu_watts{gpu=0000:*} != 1", false },
		{ "sum(gpu_watts) < 10", false },
		{ "gpu_watts{gpu='b c'} < 10", true },
		{ "sum(missing) < 1", false },
		{ "busy_ratio > 1 and busy_ratio > 0 or wait_seconds > 0", true },
		{ "busy_ratio > 0 or busy_ratio > 1 and wait_seconds > 1", true },
		{ "busy_ratio > 1 || busy_ratio > 0 && wait_seconds > 1", false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(trigger_free) struct trigger *trigger = parse(cases[i].text);

		if ((feed(trigger, 100, metrics) != NULL) != cases[i].fires)
			fail_msg("%s", cases[i].text);
	}
}

static void a_hold_starts_again_after_a_lull_or_a_gap(void **state)
{
	AUTO(trigger_free) struct trigger *trigger = parse("busy_ratio > 50% for 3s");

	assert_null(feed(trigger, 101, metrics));
	assert_null(feed(trigger, 102, metrics));
	assert_null(feed(trigger, 103, "{}"));
	assert_null(feed(trigger, 104, metrics));
	assert_null(feed(trigger, 105, metrics));
	assert_null(feed(trigger, 107, metrics));
	assert_null(feed(trigger, 108, metrics));
	assert_string_equal(feed(trigger, 109, metrics), "busy_ratio{cpu=0} is 70.0%");
}

static void mistakes_are_pointed_at(void **state)
{
	static const char *const cases[][2] = {
		{ "", "a metric at the end" },
		{ "a_ratio", "expected >" },
		{ "a_ratio > high", "a number at 'high'" },
		{ "a_ratio > nan", "a number" },
		{ "a_ratio > 5ms", "a unit that suits the metric at 'ms'" },
		{ "a{b} > 1", "= or !=" },
		{ "a{b=1 > 1", "a comma or }" },
		{ "sum(a > 1", "expected )" },
		{ "a > 1 for ever", "not a duration" },
		{ "a_ratio > 1% a > 2", "'and', 'or' or 'for'" },
		{ "a{b=1,b=1,b=1,b=1,b=1,b=1,b=1,b=1,b=1} > 1", "at most 8 labels" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct parse_error error = { "" };
		struct trigger *trigger;

		if (trigger_parse(cases[i][0], &trigger, &error) == 0 || !strstr(error.text, cases[i][1]))
			fail_msg("%s: %s", cases[i][0], error.text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(conditions_hold_or_not),
		cmocka_unit_test(a_hold_starts_again_after_a_lull_or_a_gap),
		cmocka_unit_test(mistakes_are_pointed_at),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
