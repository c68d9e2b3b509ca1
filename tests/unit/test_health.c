/* The decoders and the logic of the sources `health` and `fabric`. */
#include "sources/fabric/link.h"
#include "sources/health/aer.h"
#include "sources/health/oom_log.h"
#include "sources/link_watch.h"
#include "unit/unit.h"

#include <string.h>

#define KILLED(pid, name)                                                                                    \
	"Killed process " pid " (" name ") total-vm:9kB, anon-rss:1kB, UID:1000 pgtables:1kB"

static void only_a_rise_is_news(void **state)
{
	static const uint64_t readings[][2] = { { 900, 0 }, { 900, 0 },        { 903, 3 }, { 2, 0 },
		                                { 3, 1 },   { UINT32_MAX, 0 }, { 3, 0 } };
	struct error_counter counter = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(readings); i++)
		assert_int_equal(error_counter_rise(&counter, readings[i][0]), readings[i][1]);
}

static void a_fall_counts_once_whichever_shows_it_first(void **state)
{
	/* Up, the device's count, and the falls. */
	static const uint64_t readings[][3] = { { 0, 5, 0 },  { 1, 5, 0 }, { 0, 6, 1 }, { 0, 6, 0 },
		                                { 1, 6, 0 },  { 0, 6, 1 }, { 0, 7, 0 }, { 1, 7, 0 },
		                                { 1, 10, 3 }, { 1, 0, 0 } };
	struct link_watch watch = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(readings); i++)
		assert_int_equal(link_watch_falls(&watch, readings[i][0], &readings[i][1]), readings[i][2]);
	assert_int_equal(link_watch_falls(&watch, false, NULL), 1);
}

static void a_link_degrades_when_it_sinks_below_its_best(void **state)
{
	static const double readings[][2] = { { 8, 0 }, { 16, 0 }, { NAN, 0 }, { 4, 1 },
		                              { 4, 0 }, { 8, 0 },  { 1, 1 },   { 16, 0 } };
	struct link_watch watch = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(readings); i++)
		assert_int_equal(link_watch_degrades(&watch, readings[i][0]), readings[i][1] > 0);
	assert_true(link_watch_degrades(&(struct link_watch){ .best = 16 }, 8));
}

static void rates_are_what_a_link_carries(void **state)
{
	assert_near(fabric_rate_parse("2.5 Gb/sec (1X SDR)", FABRIC_INFINIBAND), 2e9 / 8, 1);
	assert_near(fabric_rate_parse("10 Gb/sec (4X)", FABRIC_INFINIBAND), 8e9 / 8, 1);
	assert_near(fabric_rate_parse("40 Gb/sec (4X FDR10)", FABRIC_INFINIBAND), 40e9 / 8, 1);
	assert_near(fabric_rate_parse("56 Gb/sec (4X FDR)", FABRIC_INFINIBAND), 54.545e9 / 8, 1e5);
	assert_near(fabric_rate_parse("400 Gb/sec (4X NDR)", FABRIC_INFINIBAND), 50e9, 1);
	assert_near(fabric_rate_parse("40 Gb/sec (4X QDR)", FABRIC_ROCE), 5e9, 1);
	assert_true(isnan(fabric_rate_parse("2.5 Gb/sec (1X SDR)", FABRIC_ROCE)));
	for (const char *const *text = LABELS("", "0 Gb/sec", "inf Gb/sec", "1e99 Gb/sec", "100", NULL);
	     *text; text++)
		assert_true(isnan(fabric_rate_parse(*text, FABRIC_INFINIBAND)));
	assert_string_equal(fabric_state_parse("5: ACTIVE_DEFER"), "active");
	assert_null(fabric_state_parse("0: NOP"));
	assert_null(fabric_state_parse(""));
}

static void aer_names_the_type_that_rose_most(void **state)
{
	struct aer_counts counts = { 0 };
	char type[AER_NAME_MAX];

	assert_int_equal(aer_counts_rise(&counts, "Receiver Error 90\nBad TLP 0\nTOTAL_ERR_COR 90", type), 0);
	assert_int_equal(aer_counts_rise(&counts, "Receiver Error 91\nBad TLP 2\nTOTAL_ERR_COR 92", type), 2);
	assert_string_equal(type, "Bad TLP");
	assert_int_equal(aer_counts_rise(&counts, "Receiver Error 99", type), 0);
	assert_int_equal(aer_counts_rise(&counts, "TOTAL_ERR_COR 93", type), 1);
	assert_string_equal(type, "");
}

static void the_log_names_victims_whatever_they_call_themselves(void **state)
{
	static const char *const records[] = {
		"6,1,1,-;oom-kill:constraint=CONSTRAINT_NONE,global_oom,task_memcg=/"
		"a\\x5cx2db.service,task=x,pid=1,pid=7,uid=0",
		"3,2,1,-;Out of memory: " KILLED("7", "x) total-vm:\\xc3\\xa9"),
		"3,3,1,-;Memory cgroup out of memory: " KILLED("8", ", UID:0 "),
		"11,4,1,-;Out of memory: " KILLED("9", "from a program"),
		"6,5,1,-;name[3]: Out of memory: " KILLED("9", "in other text"),
		"3,6,1,-;Out of memory: Killed process 9 (cut sh",
		"6,7,1,-;Tasks in /pod are going to be killed due to memory.oom.group set",
		"3,8,1,-;Memory cgroup out of memory: " KILLED("10", "sidecar"),
	};
	static const struct oom_victim victims[] = { { 7, 1000, false, "x) total-vm:\xc3\xa9",
		                                       "/a\\x2db.service" },
		                                     { 8, 1000, true, ", UID:0 ", "" },
		                                     { 10, 1000, true, "sidecar", "/pod" } };
	struct oom_log log = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(records); i++) {
		AUTO_FREE char *record = strdup(records[i]);

		oom_log_add(&log, record);
	}
	assert_int_equal(log.count, ARRAY_SIZE(victims));
	for (size_t i = 0; i < ARRAY_SIZE(victims); i++) {
		assert_true(log.victims[i].pid == victims[i].pid && log.victims[i].uid == victims[i].uid &&
		            log.victims[i].at_limit == victims[i].at_limit);
		assert_string_equal(log.victims[i].name, victims[i].name);
		assert_string_equal(log.victims[i].cgroup, victims[i].cgroup);
	}
	free(log.victims);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_rise_is_news),
		cmocka_unit_test(a_fall_counts_once_whichever_shows_it_first),
		cmocka_unit_test(a_link_degrades_when_it_sinks_below_its_best),
		cmocka_unit_test(rates_are_what_a_link_carries),
		cmocka_unit_test(aer_names_the_type_that_rose_most),
		cmocka_unit_test(the_log_names_victims_whatever_they_call_themselves),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
