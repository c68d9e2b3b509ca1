#include "unit/unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/when.h"

/* The expected times are those of `TZ=Europe/Berlin date -d ... +%s`. This one is 2025-06-15 10:30:00. */
#define NOW 1749976200.0

static int use_berlin(void **state)
{
	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	tzset();
	return 0;
}

static double parsed(const char *text, double now)
{
	struct parse_error error;
	double time = NAN;

	if (when_parse(text, now, &time, &error) < 0)
		fail_msg("%s", error.text);
	return time;
}

static void assert_refused(const char *text, const char *why)
{
	struct parse_error error = { "" };
	double time;

	if (when_parse(text, NOW, &time, &error) == 0 || !strstr(error.text, why))
		fail_msg("'%s' gave '%s', not '%s'", text, error.text, why);
}

static void times_are_read_as_people_type_them(void **state)
{
	static const struct {
		const char *text;
		double time;
	} cases[] = {
		{ "now", NOW },
		{ "10m", NOW - 600 },
		{ "-10m", NOW - 600 },
		{ "-90", NOW - 90 },
		{ " 1h30m ago ", NOW - 5400 },
		{ "2 days ago", NOW - 172800 },
		{ "1.5s", NOW - 1.5 },
		{ "03:12", 1749949920 },
		{ "3:12:05.25", 1749949925.25 },
		{ "10:30", NOW },
		{ "10:31", NOW + 60 - 86400 },
		{ "3:12 PM", 1749906720 },
		{ "12:05am", 1749938700 },
		{ "3pm", 1749906000 },
		{ "3 P.M.", 1749906000 },
		{ "15:00 pm", 1749906000 },
		{ "3:00\u202fPM", 1749906000 },
		{ "3pm yesterday", 1749906000 },
		{ "yesterday at 3pm", 1749906000 },
		{ "2025/6/14, 3pm", 1749906000 },
		{ "1pm UTC", 1749906000 },
		{ "12am", 1749938400 },
		{ "midnight", 1749938400 },
		{ "12pm", 1749895200 },
		{ "yesterday noon", 1749895200 },
		{ "an hour ago", NOW - 3600 },
		{ "now-1h", NOW - 3600 },
		{ "1 hour and 30 minutes ago", NOW - 5400 },
		{ "P1DT1H30M", NOW - 86400 - 5400 },
		{ "today", 1749938400 },
		{ "Yesterday 03:12", 1749863520 },
		{ "03:12 UTC", 1749957120 },
		{ "Mar  1 03:12:00", 1740795120 },
		{ "28 December", 1735340400 },
		{ "3.30pm", 1749907800 },
		{ "jun 15 at 3am", 1749949200 },
		{ "June 14, 2023, 3pm", 1686747600 },
		{ "2025-03-01", 1740783600 },
		{ "2025-03-01 03:12", 1740795120 },
		{ "2025-03-01T03:12:00Z", 1740798720 },
		{ "2025-03-01T03:12:00,5+05:30", 1740778920.5 },
		{ "20250301T031200-0800", 1740827520 },
		{ "2025-03-01 03:12:00 +01", 1740795120 },
		{ "2024-02-29T00:00Z", 1709164800 },
		{ "1740798720.5", 1740798720.5 },
		{ "@86400", 86400 },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
		if (parsed(cases[i].text, NOW) != cases[i].time)
			fail_msg("'%s' is %.3f, not %.3f", cases[i].text, parsed(cases[i].text, NOW),
			         cases[i].time);
}

static void yesterday_is_a_date_not_24_hours(void **state)
{
	/* Noon on the day the clocks went forward is 23 hours after the noon before. */
	assert_near(parsed("yesterday 12:00", 1743328800), 1743328800 - 23 * 3600, 0);
	assert_near(parsed("yesterday 03:12", 1740795120), 1740795120 - 86400, 0);
}

static void an_ambiguous_time_says_why(void **state)
{
	assert_refused("2025-10-26 02:30", "came twice; add +02:00 for the first or +01:00 for the second");
	assert_near(parsed("2025-10-26 02:30+02:00", NOW), 1761438600, 0);
	assert_refused("2025-03-30 02:30", "the clocks went forward");
	assert_refused("03/04/2025", "day and month");
	assert_refused("03.04.2025 10:00", "day and month");
	assert_refused("Feb 30", "does not exist");
	assert_refused("Dec 3pm", "not a time");
	assert_refused("yesterday 3.30", "15:00 or 3pm");
	assert_refused("10", "add a unit");
	assert_refused("yesterday 3", "15:00 or 3pm");
	assert_refused("yesterday evening", "15:00 or 3pm");
	assert_refused("0312", "ambiguous");
	assert_refused("03:12 CST", "zones share abbreviations");
}

static void nonsense_is_refused(void **state)
{
	static const char *const unreadable[] = { "",     "soon",    "10x",         "1e3s", "03:",
		                                  "03:1", "now now", "2025-03-01T", "inf" };

	for (size_t i = 0; i < sizeof(unreadable) / sizeof(*unreadable); i++)
		assert_refused(unreadable[i], "is not a time");
	assert_refused("15am", "does not exist");
	assert_refused("0pm", "does not exist");
	assert_refused("P1M", "is not a time");
	assert_refused("1h and", "is not a time");
	assert_refused("25:00", "does not exist");
	assert_refused("2025-02-29", "does not exist");
	assert_refused("1740798720000", "in seconds");
	assert_refused("9999w", "1970");
}

static void durations_add_up_and_need_no_unit(void **state)
{
	struct parse_error error;
	double seconds;

	assert_int_equal(when_parse_duration("1h 30min 250ms", &seconds, &error), 0);
	assert_near(seconds, 5400.25, 0);
	assert_int_equal(when_parse_duration("0.5", &seconds, &error), 0);
	assert_near(seconds, 0.5, 0);
	assert_true(when_parse_duration("-1s", &seconds, &error) < 0);
	assert_true(when_parse_duration("1m30", &seconds, &error) < 0);
	assert_true(when_parse_duration("1..5s", &seconds, &error) < 0);
	assert_true(when_parse_duration("99999w", &seconds, &error) < 0);
}

static void times_print_in_the_local_zone(void **state)
{
	assert_string_equal(when_format(NOW, false).text, "2025-06-15 10:30:00");
	assert_string_equal(when_format_clock(NOW + 0.1, true).text, "10:30:00.100");
	assert_string_equal(when_format(NAN, false).text, "-");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(times_are_read_as_people_type_them),
		cmocka_unit_test(yesterday_is_a_date_not_24_hours),
		cmocka_unit_test(an_ambiguous_time_says_why),
		cmocka_unit_test(nonsense_is_refused),
		cmocka_unit_test(durations_add_up_and_need_no_unit),
		cmocka_unit_test(times_print_in_the_local_zone),
	};

	return cmocka_run_group_tests(tests, use_berlin, NULL);
}
