/* What the server answers about a table, and to whom. */
#include "unit/table_fixture.h"

static void rows_are_sorted_limited_and_filtered(void **state)
{
	struct bench *bench = *state;

	run_until(bench, 1);
	assert_string_equal(ask(bench, ROOT, "jobs", "{'limit':1}"),
	                    "{'time':1800000001,'interval':1,'count':3,"
	                    "'jobs':[{'name':'build','uid':1000,'cpu':2,'bytes':1000,'note':'\\'x\\''}],"
	                    "'others':{'jobs':2,'cpu':1.73456,'bytes':123456}}");
	assert_has(ask(bench, ROOT, "jobs", "{'sort':'name'}"), "'bytes':null,'note':''},{'name':'Train'");
	assert_has(ask(bench, ROOT, "jobs", "{'name':'c*'}"), "'count':1,'jobs':[{'name':'cron'");
	assert_string_equal(ask(bench, ROOT, "jobs", "{'sort':'cpus'}"),
	                    "'sort' is cpu or name; did you mean 'cpu'?");
	assert_has(ask(bench, ROOT, "job", "{}"), "did you mean 'jobs'?");

	begin_second(bench);
	output_row_gone(&bench->out, &jobs, ROW(TEXT("cron")));
	end_second(bench);
	assert_has(ask(bench, ROOT, "jobs", "{}"),
	           "'count':2,'jobs':[{'name':'Train','uid':1001,'cpu':0,'bytes':123456");
}

static void a_user_sees_their_own_rows_and_the_hosts(void **state)
{
	struct bench *bench = *state;

	run_until(bench, 1);
	assert_has(ask(bench, ALICE, "jobs", "{}"), "'count':2,");
	assert_has(ask(bench, ALICE, "jobs", "{}"), "'others':{'jobs':1,'cpu':1.23,'bytes':123000}");
	assert_has(ask(bench, ALICE, "jobs", "{'time':1800000001}"),
	           "'others':{'jobs':1,'cpu':1.23,'bytes':123000}");
	assert_has(ask(bench, ALICE, "jobs", "{'name':'Train'}"), "'count':0,'jobs':[],'others':null");
}

static void a_victim_sees_the_delay_but_not_who_caused_it(void **state)
{
	struct bench *bench = *state;

	run_until(bench, 4);
	assert_has(ask(bench, ROOT, "delays", "{}"), "'count':3,'delays':[{'pid':1,'by_pid':4,");
	assert_has(ask(bench, ALICE, "delays", "{}"),
	           "'delays':[{'pid':1,'by_pid':null,'seconds':0.75,'longest':0.2},"
	           "{'pid':1,'by_pid':2,'seconds':0.125,'longest':0.1}]");
	assert_has(ask(bench, ALICE, "delays", "{'since':-4}"),
	           "{'pid':1,'by_pid':null,'seconds':3,'longest':0.2}");
	assert_has(ask(bench, ALICE, "delays", "{'by_pid':3}"), "'count':0,");
	assert_has(ask(bench, BOB, "delays", "{}"), "'delays':[],'others':{'pairs':3,'seconds':0.875}");

	begin_second(bench);
	end_second(bench);
	assert_has(ask(bench, ROOT, "delays", "{}"), "'count':0,");
}

static void a_window_is_made_of_buckets_of_every_level_each_once(void **state)
{
	struct bench *bench = *state;

	run_until(bench, 135);
	assert_has(ask(bench, ROOT, "delays", "{'since':1800000047,'until':1800000133,'by_pid':4}"),
	           "{'time':1800000133,'interval':86,'count':1,'delays':[{'pid':1,'by_pid':4,'seconds':43,");
	assert_has(ask(bench, ROOT, "jobs", "{'since':1799999980,'until':1800000020}"),
	           "{'time':1800000020,'interval':20,'count':3,'jobs':[{'name':'build','uid':1000,'cpu':1,'"
	           "bytes':1000},");
	assert_has(ask(bench, ROOT, "jobs", "{'since':-9000,'until':-8000}"),
	           "no jobs were recorded at that time");
}

static void others_hold_what_was_there_at_the_windows_end(void **state)
{
	struct bench *bench = *state;

	run_until(bench, 1);
	begin_second(bench);
	output_row_gone(&bench->out, &jobs, ROW(TEXT("Train")));
	end_second(bench);
	assert_has(ask(bench, ROOT, "jobs", "{'since':-2,'limit':0}"),
	           "'others':{'jobs':2,'cpu':1.86728,'bytes':1000}");
}

static void a_log_takes_rows_from_any_source_at_any_time(void **state)
{
	struct bench *bench = *state;

	run_until(bench, 3);
	assert_has(ask(bench, BOB, "alarms", "{}"), "'interval':3600,'count':0,'alarms':[]");
	output_row(&(struct output){ &bench->channel }, &alarms,
	           ROW(TEXT("flood"), { ALICE }, { 0 }, { 0 }, { 1 }));
	assert_int_equal(deliver(bench, ROLE_POSITION_gpu), 0);
	run_until(bench, 75);
	assert_has(ask(bench, ALICE, "alarms", "{}"),
	           "'alarms':[{'kind':'flood','time':1800000004,'last':1800000004,'count':1},"
	           "{'kind':'fire','time':1800000020,'last':1800000070,'count':4}]");
	assert_has(ask(bench, BOB, "alarms", "{}"), "'count':4}],'others':{'alarms':1,'count':1}");
	assert_has(ask(bench, ALICE, "alarms", "{'since':-10}"),
	           "'count':1,'alarms':[{'kind':'fire','time':1800000070,");
}

static void log_alarm(struct bench *bench, const char *kind)
{
	output_row(&bench->out, &alarms, ROW(TEXT(kind), { UID_HOST }, { 0 }, { 0 }, { 1 }));
	assert_int_equal(deliver(bench, ROLE_POSITION_system), 0);
}

static void a_log_folds_repeats_until_a_quiet_minute(void **state)
{
	struct bench *bench = *state;

	for (int second = 1; second <= 70; second++) {
		for (int i = 0; i < 10; i++)
			log_alarm(bench, "storm");
		run_until(bench, second);
	}
	run_until(bench, 129);
	log_alarm(bench, "storm");
	run_until(bench, 140);
	assert_has(ask(bench, BOB, "alarms", "{'kind':'storm'}"),
	           "[{'kind':'storm','time':1800000001,'last':1800000070,'count':700},"
	           "{'kind':'storm','time':1800000130,'last':1800000130,'count':1}]");
	assert_has(ask(bench, BOB, "alarms", "{'kind':'storm','since':1800000000,'until':1800000033}"),
	           "'last':1800000033,'count':330}]");
	assert_has(ask(bench, BOB, "alarms", "{'kind':'storm','since':1800000033,'until':1800000129}"),
	           "'last':1800000070,'count':370}]");
}

static void only_its_source_writes_a_table(void **state)
{
	struct bench *bench = *state;

	send_jobs(bench);
	assert_int_equal(deliver(bench, ROLE_POSITION_system), 0);
	bench->out.sampler = 0;
	send_jobs(bench);
	assert_int_equal(deliver(bench, ROLE_POSITION_gpu), -EBADMSG);
}

static void bounds_say_when_they_bite(void **state)
{
	struct bench *bench = *state;
	struct ingest *ingest = bench->service->ingest;

	begin_second(bench);
	for (char name[] = "a"; *name < 'h'; ++*name)
		output_row(&bench->out, &jobs, ROW(TEXT(name), { ALICE }, { *name }, { 0 }, TEXT("")));
	end_second(bench);
	source_describe(ingest_view(ingest), SOURCE_POSITION_system,
	                &ingest->public_status[SOURCE_POSITION_system]);
	assert_has(ask(bench, ALICE, "jobs", "{}"), "'left_out':[{'what':'rows','count':3,");
	assert_has(ask(bench, ALICE, "status", "{}"), "'left_out':[{'what':'rows','count':3,");
	assert_has(ask(bench, ALICE, "jobs", "{'time':0}"),
	           "'left_out':[{'what':'less busy rows','count':2,");
	assert_null(strstr(ask(bench, BOB, "jobs", "{'time':0}"), "left_out"));
}

static void series_that_find_no_room_are_counted_until_they_retire(void **state)
{
	struct bench *bench = *state;
	struct store *store = bench->service->store;
	struct family *family = store_family(store, "cpu_busy_ratio");
	struct series *series;
	char label[16];
	int id;

	for (int cpu = 0;
	     (series = store_series(store, family, label, snprintf(label, sizeof(label), "%d", cpu) + 1));
	     cpu++)
		series->users++;
	assert_int_equal(output_init(&bench->out, &bench->channel, family->source, bench->out.sampler), 0);
	id = output_series(&bench->out, family->metric, LABELS("one more"));
	assert_int_equal(deliver(bench, ROLE_POSITION_system), 0);
	assert_has(ask(bench, ROOT, "status", "{}"), "'left_out':[{'what':'series','count':1,");
	output_retire(&bench->out, id);
	assert_int_equal(deliver(bench, ROLE_POSITION_system), 0);
	assert_null(strstr(ask(bench, ROOT, "status", "{}"), "'what':'series'"));
	output_destroy(&bench->out);
}

static void what_tells_of_others_is_no_finer_than_the_public_step(void **state)
{
	struct bench *bench = *state;

	((struct general_settings *)bench->service->settings)->public_step_ms = 10000;
	run_until(bench, 14);
	assert_has(ask(bench, ALICE, "delays", "{}"), "{'time':1800000010,'interval':10,");
	assert_has(ask(bench, ALICE, "delays", "{'since':-12,'step':1}"),
	           "}}],'time':1800000010,'interval':10}");
	assert_has(ask(bench, ROOT, "delays", "{}"), "{'time':1800000014,'interval':1,");
}

static const struct column meter_columns[] = {
	{ "uid" },
	{ "cpu", COLUMN_REAL, MERGE_MEAN, .weight = 1 },
	{ "watts", COLUMN_REAL, MERGE_MEAN, .decimals = 3, .summed = true, .sensitive = true },
};

static const struct table meters = {
	"meters",
	"meters",
	"system",
	ROWS_FOR_SECOND,
	meter_columns,
	ARRAY_SIZE(meter_columns),
	.key_count = 1,
	.owner = { &meter_columns[0] },
	.sorts = (const struct sort[]){ { "watts", 2 }, { 0 } },
	.rows_max = 4,
	.kept_per_owner = 2,
	.kept = 8,
};

/* All the energy of each ten seconds is in their fourth. The daemon starts in the fourth second. */
static void a_sensitive_column_shows_only_whole_rounded_tens(void **state)
{
	struct bench *bench = *state;

	start_server(bench, bench->path, (const struct table *[]){ &meters, NULL });
	for (bench->second = 3; bench->second < 74;) {
		bool burst = bench->second % 10 == 3;

		begin_second(bench);
		output_row(&bench->out, &meters, ROW({ ALICE }, { 1 }, { burst ? 123.456 : 0 }));
		output_row(&bench->out, &meters, ROW({ BOB }, { 1 }, { burst ? 456.789 : 0 }));
		end_second(bench);
	}
	assert_has(ask(bench, ROOT, "meters", "{}"), "'watts':123.456");
	assert_has(ask(bench, ROOT, "meters", "{'since':1800000000,'until':1800000005,'step':1}"),
	           "{'steps':[{'time':1800000004,'interval':1,");
	assert_string_equal(
		ask(bench, ALICE, "meters", "{}"),
		"{'time':1800000074,'interval':1,'sensitive_time':1800000070,'sensitive_interval':10,"
		"'count':1,'meters':[{'uid':1000,'cpu':1,'watts':12.3}],'others':{'meters':1}}");
	assert_has(ask(bench, ALICE, "meters", "{'time':1800000024}"),
	           "'watts':12.3}],'others':{'meters':1}}");
	assert_has(ask(bench, ALICE, "meters", "{'time':1800000004}"),
	           "'watts':null}],'others':{'meters':1}}");
	assert_has(ask(bench, ALICE, "meters", "{'since':1800000023,'until':1800000029}"),
	           "'watts':null}],'others':{'meters':1}}");
	assert_has(ask(bench, ALICE, "meters", "{'since':1800000023,'until':1800000044}"),
	           "'watts':12.3}],'others':{'meters':1,'watts':45.7}}");
	assert_has(ask(bench, ALICE, "meters", "{'since':-3600}"),
	           "'watts':12.3}],'others':{'meters':1,'watts':45.7}}");
	assert_null(
		strstr(ask(bench, ALICE, "meters", "{'since':-12,'step':1,'fields':'watts'}"), "'watts':1"));
}

#define RECORDED_SECONDS 4

static bool find_recorded(void *results, const struct table *table, int64_t time_ms, struct span *ret)
{
	int64_t index = (time_ms - START_MS + 999) / 1000 - 1;

	if (index < 0 || index >= RECORDED_SECONDS)
		return false;
	*ret = span_of(((char **)results)[index]);
	return true;
}

static void a_recording_answers_as_the_daemon_does(void **state)
{
	static const char *const questions[] = { "{}",
		                                 "{'limit':1}",
		                                 "{'sort':'name'}",
		                                 "{'name':'T*'}",
		                                 "{'sort':'x'}",
		                                 "{'pid':1}",
		                                 "{'since':-4,'name':'b*'}",
		                                 "{'sort':'overall','fields':['name']}",
		                                 "{'since':-2,'until':-1,'step':1,'name':'b*'}" };
	struct bench *bench = *state;
	char *results[RECORDED_SECONDS];

	for (size_t i = 0; i < RECORDED_SECONDS; i++) {
		run_until(bench, (int64_t)i + 1);
		ask(bench, ROOT, "jobs", "{}");
		results[i] = strndup(bench->reply.data, bench->reply.size);
	}
	for (size_t i = 0; i < ARRAY_SIZE(questions); i++) {
		AUTO_FREE char *expected = strdup(ask(bench, ROOT, "jobs", questions[i]));
		struct request request = begin_request(bench, "jobs", questions[i]);

		assert_string_equal(
			end_request(bench, &request,
		                    rows_answer_recorded(&request, &jobs, find_recorded, results)),
			expected);
	}
	for (size_t i = 0; i < RECORDED_SECONDS; i++)
		free(results[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(rows_are_sorted_limited_and_filtered),
		TEST(a_user_sees_their_own_rows_and_the_hosts),
		TEST(a_victim_sees_the_delay_but_not_who_caused_it),
		TEST(a_window_is_made_of_buckets_of_every_level_each_once),
		TEST(others_hold_what_was_there_at_the_windows_end),
		TEST(a_log_takes_rows_from_any_source_at_any_time),
		TEST(a_log_folds_repeats_until_a_quiet_minute),
		TEST(only_its_source_writes_a_table),
		TEST(bounds_say_when_they_bite),
		TEST(series_that_find_no_room_are_counted_until_they_retire),
		TEST(what_tells_of_others_is_no_finer_than_the_public_step),
		TEST(a_sensitive_column_shows_only_whole_rounded_tens),
		TEST(a_recording_answers_as_the_daemon_does),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
