#include "job/figures.h"
#include "job/ledger.h"
#include "unit.h"

#define OWN_PID 5
#define STAT "{\"pid\":5,\"parent_pid\":1,\"name\":\"hwmonctl\",\"wait_seconds_per_second\":9}"
#define AUTO_LEDGER __attribute__((cleanup(ledger_release)))

static void add(struct ledger *ledger, int time, const char *rows)
{
	AUTO_JSON struct json_object *reply = NULL;
	char text[1024];

	snprintf(text, sizeof(text), "{\"time\":%d,\"interval\":1,\"tasks\":[%s]}", time, rows);
	reply = json_tokener_parse(text);
	assert_non_null(reply);
	ledger_add(ledger, reply, OWN_PID, NULL, 0);
}

static void a_job_is_the_descendants_of_stat(void **state)
{
	static const char rows[] = STAT ",{\"pid\":7,\"parent_pid\":6,\"wait_seconds_per_second\":1},"
					"{\"pid\":6,\"parent_pid\":5,\"wait_seconds_per_second\":0.5},"
					"{\"pid\":8,\"parent_pid\":9,\"wait_seconds_per_second\":9},"
					"{\"pid\":9,\"parent_pid\":8,\"wait_seconds_per_second\":9}";
	AUTO_LEDGER struct ledger ledger = { 100 };

	add(&ledger, 101, rows);
	add(&ledger, 101, rows);
	assert_near(field_number(ledger.totals, "wait_seconds"), 1.5, 0);
	/* Their parent has no row any more. */
	add(&ledger, 102, STAT ",{\"pid\":null,\"ended\":3,\"parent_pid\":7,\"wait_seconds_per_second\":2}");
	assert_near(field_number(ledger.totals, "wait_seconds"), 3.5, 0);
	assert_null(field_get(ledger.totals, "gpu_seconds"));
}

static void a_late_reading_counts_for_its_true_length(void **state)
{
	AUTO_LEDGER struct ledger ledger = { 100 };
	const double totals[] = { 0.5, 0.5, 1.4, 1.5 };

	for (size_t i = 0; i < ARRAY_SIZE(totals); i++) {
		char rows[256];

		snprintf(rows, sizeof(rows),
		         STAT ",{\"pid\":6,\"parent_pid\":5,\"cpu_seconds\":%g,"
		              "\"cpu_seconds_per_second\":0.5,\"wait_seconds_per_second\":1}",
		         totals[i]);
		add(&ledger, 101 + (int)i, rows);
	}
	assert_near(field_number(ledger.totals, "wait_seconds"), 3, 1e-9);
}

static void a_stranger_with_our_pid_has_no_job(void **state)
{
	AUTO_LEDGER struct ledger ledger = { 100 };

	add(&ledger, 101,
	    "{\"pid\":5,\"name\":\"sshd\"},{\"pid\":6,\"parent_pid\":5,\"wait_seconds_per_second\":1}");
	assert_null(ledger.totals);
}

static void a_long_job_stays_bounded_and_loses_nothing(void **state)
{
	AUTO_JSON struct json_object *summary = json_object_new_object();
	AUTO_LEDGER struct ledger ledger = { 100 };
	struct json_object *values;
	double sum = 0;

	for (int second = 1; second <= 9000; second++) {
		char rows[256];

		snprintf(rows, sizeof(rows),
		         STAT ",{\"pid\":%d,\"parent_pid\":5,\"name\":\"n%d\",\"cpu_seconds_per_second\":1}",
		         10 + second, second);
		add(&ledger, 100 + second, rows);
	}
	assert_true(json_object_object_length(ledger.processes) < 4200);
	ledger_describe(&ledger, 9100, summary);
	assert_int_equal(field_count(field_array(summary, "processes")), 256);
	for (size_t i = 0; i < 256; i++)
		sum += field_number(field_at(field_array(summary, "processes"), i), "cpu_seconds");
	assert_near(sum, 9000, 0);
	values = field_array(figures_find(field_array(summary, "timelines"), "job_cpu"), "values");
	assert_int_equal(field_count(values), 141);
	assert_near(field_as_number(field_at(values, 140)), 1, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_job_is_the_descendants_of_stat),
		cmocka_unit_test(a_late_reading_counts_for_its_true_length),
		cmocka_unit_test(a_stranger_with_our_pid_has_no_job),
		cmocka_unit_test(a_long_job_stays_bounded_and_loses_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
