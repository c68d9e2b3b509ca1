#include "common/query/pattern.h"
#include "common/query/regex.h"
#include "unit/random.h"
#include "unit/unit.h"

#include <regex.h>
#include <string.h>

static const char *const names[] = { "device", "direction" };
static const struct labels disk = { 2, names, { "nvme10n1", "read" } };

static bool selects(const char *text)
{
	AUTO(pattern_free) struct pattern *pattern = NULL;
	struct pattern_problem problem;

	if (pattern_parse(text, &pattern, &problem) < 0)
		fail_msg("%s: %s", text, problem.text);
	return pattern_names(pattern, "disk_bytes", &disk, NULL) && pattern_matches(pattern, &disk, NULL);
}

static void labels_select_as_in_prometheus(void **state)
{
	static const char *const yes[] = {
		"disk_*",
		"disk_bytes{}",
		"{direction=read}",
		"d?sk_bytes{device=\"nvme10n1\"}",
		" disk_* { device = 'nvme10n1' , direction != `write`, } ",
		"*{device=~\"nvme\\\\d+n\\d\"}",
		"*{device=~nvme[0-9]{1,2}n1,direction!~w.*}",
		"*{device=~\"(?i)NVME.*|sda\"}",
		"*{cpu=\"\"}",
		"*{cpu=}",
		"*{cpu!=3}",
		"{__name__=~\"disk_.+\"}",
		"*{device=~\"^[[:alpha:]]+\\w*$\"}",
		"*{device!=\"a\\\"},“\"}",
	};
	static const char *const no[] = {
		"disk",
		"",
		"*{device=nvme*}",
		"*{device=~nvme}",
		"*{device=~\"10n1\"}",
		"*{cpu=3}",
		"*{device=nvme10n1,direction=write}",
		"*{direction!=read}",
		"{__name__=cpu}",
		"*{device=~\"\\D+\"}",
	};

	for (size_t i = 0; i < ARRAY_SIZE(yes); i++)
		if (!selects(yes[i]))
			fail_msg("%s does not match", yes[i]);
	for (size_t i = 0; i < ARRAY_SIZE(no); i++)
		if (selects(no[i]))
			fail_msg("%s matches", no[i]);
}

static void a_bad_pattern_gets_its_cause(void **state)
{
	static const char *const cases[][2] = {
		{ "m{cpu=3", "a comma or } at the end" },
		{ "m{cpu}", "=~, !~, = or != at '}'" },
		{ "m{cpu==3}", "a label's value" },
		{ "m{=3}", "a label" },
		{ "m{cpu=\"3}", "closing \"" },
		{ "m{a=1 b=2}", "a comma" },
		{ "m{cpu=3}x", "nothing more" },
		{ "m}", "expected {" },
		{ "mcpu=3", "a shell removes" },
		{ "m{cpu=“3”}", "curly" },
		{ "m{cpu=\"3”}", "curly" },
		{ "‘m’", "curly" },
		{ "m{cpu=~\"(\"}", "not closed" },
		{ "m{cpu=~*}", "nothing to repeat" },
		{ "m{cpu=~\"(a)\\1\"}", "backslash" },
		{ "m{cpu=~\"[9-0]\"}", "backwards" },
		{ "m{cpu=~\"((a{99}){99}){99}\"}", "too large" },
		{ "m{cpu=~\"a{99999999999}\"}", "too large" },
		{ "m{a=1,a=1,a=1,a=1,a=1,a=1,a=1,a=1,a=1}", "at most 8" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct pattern_problem problem = { "" };
		struct pattern *pattern;

		if (pattern_parse(cases[i][0], &pattern, &problem) != -EINVAL ||
		    !strstr(problem.text, cases[i][1]))
			fail_msg("%s: %s", cases[i][0], problem.text);
	}
}

static char *make_expression(char *at, uint64_t *seed, int depth)
{
	static const char *const atoms[] = { "a", "b", ".", "[ab]", "[^a]", "c" };
	static const char *const repeats[] = {
		"", "", "*", "+", "?", "{2}", "{0,2}", "{2,}", "{1,3}", "{0}"
	};

	for (uint64_t pieces = 1 + random_below(seed, 2); pieces > 0; pieces--) {
		if (depth > 0 && random_below(seed, 2))
			at = stpcpy(make_expression(stpcpy(at, "("), seed, depth - 1), ")");
		else
			at = stpcpy(at, atoms[random_below(seed, ARRAY_SIZE(atoms))]);
		at = stpcpy(at, repeats[random_below(seed, ARRAY_SIZE(repeats))]);
		if (pieces > 1 && random_below(seed, 2))
			at = stpcpy(at, "|");
	}
	return at;
}

static void expressions_agree_with_the_c_library(void **state)
{
	uint64_t seed = 1, steps = 0;

	for (int round = 0; round < 500; round++) {
		char expression[256] = "^(";
		AUTO_FREE struct regex *ours = NULL;
		const char *problem;
		regex_t theirs;

		stpcpy(make_expression(expression + 2, &seed, 2), ")$");
		assert_int_equal(regex_compile(expression, &ours, &problem), 0);
		assert_int_equal(regcomp(&theirs, expression, REG_EXTENDED | REG_NOSUB), 0);
		for (int i = 0; i < 30; i++) {
			char text[8] = "";

			for (uint64_t size = random_below(&seed, 6); size > 0; size--)
				text[size - 1] = (char)('a' + random_below(&seed, 3));
			if (regex_matches(ours, text, &steps) != (regexec(&theirs, text, 0, NULL, 0) == 0))
				fail_msg("%s on \"%s\"", expression, text);
		}
		regfree(&theirs);
	}
}

static void matching_is_linear(void **state)
{
	AUTO_FREE struct regex *regex = NULL;
	char text[128] = "";
	const char *problem;
	uint64_t steps = 0;

	memset(text, 'a', sizeof(text) - 1);
	assert_int_equal(regex_compile("((a*)*|(a|aa)+)*b", &regex, &problem), 0);
	assert_false(regex_matches(regex, text, &steps));
	assert_in_range(steps, sizeof(text), 20 * sizeof(text));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(labels_select_as_in_prometheus),
		cmocka_unit_test(a_bad_pattern_gets_its_cause),
		cmocka_unit_test(expressions_agree_with_the_c_library),
		cmocka_unit_test(matching_is_linear),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
