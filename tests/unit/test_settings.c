#include "settings/settings.h"
#include "unit/unit.h"

#include <string.h>

static struct settings clean, parsed;
static struct settings_problem problem;

static int parse(struct settings *settings, const char *text)
{
	settings_set_defaults(settings);
	return settings_parse(settings, "my.conf", text, strlen(text), &problem);
}

static void files_as_people_save_them_mean_the_same(void **state)
{
	static const char *const variants[] = {
		"\xef\xbb\xbf[sampling]\r\nperiod = 500ms\r\n[access]\r\npublic = no\r\nmonitor_group = "
		"a#b\r\n[history]\r\nmemory = 64MiB",
		"[sampling]\rperiod = 500ms\r[access]\rpublic = no\rmonitor_group = a#b\r[history]\rmemory = "
		"64MiB\r",
		"  [sampling]\n\tperiod\u00a0=\u00a00.5 s\n  [ access ]\n   public\t=\toff\n   "
		"monitor_group: "
		"a#b\n[history]\n memory = 65536k\n",
		"[SAMPLING]\nPeriod = 500MS\n[Access]\nPUBLIC = No\nMonitor_Group = a#b\n[History]\nMemory = "
		"64 mib\n",
		"[sampling]\nperiod = \"500ms\"\n[access]\npublic = 'no' # why\nmonitor_group = "
		"\"a#b\";why\n[history]\nmemory = \"64M\"\n",
		"[sampling] # why\nperiod = 500ms# why\n; why\n[access];why\npublic = no ; "
		"why\nmonitor_group = a#b # why\nhistory.memory = 64M\n",
		"sampling.period = 0s 500ms\naccess.public = no\naccess.monitor_group = a#b # "
		"\u201cwhy\u201d\nhistory.memory = 64Mi\n",
		"sampling.period = PT0.5S\naccess.public = no\naccess.monitor_group = a#b\nhistory.memory = "
		"63 megabytes 1024Ki\n",
	};

	assert_int_equal(parse(&clean, "[sampling]\nperiod = 500ms\n[access]\npublic = no\nmonitor_group = "
	                               "a#b\n[history]\nmemory = 64MiB\n"),
	                 0);
	assert_int_equal(clean.general.period_ms, 500);
	assert_false(clean.general.public_open);
	assert_string_equal(clean.general.monitor_group, "a#b");
	assert_int_equal(clean.general.history_memory_bytes, 64 << 20);
	for (size_t i = 0; i < sizeof(variants) / sizeof(*variants); i++) {
		if (parse(&parsed, variants[i]) < 0)
			fail_msg("variant %zu: %s", i, problem.text);
		assert_memory_equal(&parsed, &clean, sizeof(clean));
	}
}

static void mistakes_are_refused_with_their_place_and_the_nearest_choice(void **state)
{
	static const char *const cases[][3] = {
		{ "[sampling]\n\nperoid = 1s\n", "my.conf:3: ", "did you mean \"period\"?" },
		{ "[samplng]\nperiod = 1s\n", "my.conf:2: ", "did you mean [sampling]?" },
		{ "[access]\r\nperiod = 1s\r\n", "my.conf:2: ", "\"period\" in [sampling]" },
		{ "[sampling]\nperiod = 250ms\n", "my.conf:2: ", "did you mean \"200ms\"?" },
		{ "[sampling]\nperiod = 100\n", "my.conf:2: ", "did you mean \"100ms\"?" },
		{ "[sampling]\nperiod =\n", "my.conf:2: ", "empty, and takes 1s, 500ms, 200ms or 100ms" },
		{ "[oa]\nmode = allways\n", "my.conf:2: ", "did you mean \"always\"?" },
		{ "[gpu]\nenabled = yse\n", "my.conf:2: ", "did you mean \"yes\"?" },
		{ "[sched]\noverhead_budget = 3\n", "my.conf:2: ", "did you mean \"3%\"?" },
		{ "[sched]\noverhead_budget = nan%\n", "my.conf:2: ", "percentage" },
		{ "[history]\nkeep_minutes = 90d\n", "my.conf:2: ", "did you mean \"31d\"?" },
		{ "[history]\nmemory = 1,5G\n", "my.conf:2: ", "a number with KiB" },
		{ "[access]\nmonitor_group = \"wheel\n", "my.conf:2: ", "closing quote" },
		{ "[system]\nignore_disks = \u201csd*\u201d\n", "my.conf:2: ", "curly quotes" },
		{ "[system]\nignore_disks = loop* \u2018sd*\u2019\n", "my.conf:2: ", "curly quotes" },
		{ "[history]\ndirectory = \u201e/state\u201c\n", "my.conf:2: ", "curly quotes" },
		{ "[history]\nmemory = \u00ab1G\u00bb\n", "my.conf:2: ", "curly quotes" },
		{ "[history]\nkeep_minutes = 4w 3d 1h\n", "my.conf:2: ", "did you mean \"31d\"?" },
		{ "period = 1s\n", "my.conf:1: ", "no section" },
		{ "[sampling]\nperiod 1s\nnonsense = 1\n", "my.conf:2: ", "key = value" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		assert_true(parse(&parsed, cases[i][0]) < 0);
		if (strstr(problem.text, cases[i][1]) != problem.text || !strstr(problem.text, cases[i][2]))
			fail_msg("case %zu: %s", i, problem.text);
	}
	assert_true(settings_parse(&parsed, "my.conf", "\xff\xfe[\0s\0", 6, &problem) < 0);
	assert_non_null(strstr(problem.text, "UTF-8"));
}

static void long_values_are_whole_or_refused(void **state)
{
	char text[6000] = "[history]\ndirectory = /";

	memset(text + strlen(text), 'x', 700);
	assert_int_equal(parse(&parsed, text), 0);
	assert_int_equal(strlen(parsed.general.history_directory), 701);
	memset(text + strlen(text), 'x', 700);
	assert_true(parse(&parsed, text) < 0 && strstr(problem.text, "at most 1023 bytes"));
	memset(text + strlen(text), 'x', 4000);
	assert_true(parse(&parsed, text) < 0 && strstr(problem.text, "my.conf:2: the line is longer"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_as_people_save_them_mean_the_same),
		cmocka_unit_test(mistakes_are_refused_with_their_place_and_the_nearest_choice),
		cmocka_unit_test(long_values_are_whole_or_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
