/* Tables in the history files, and after a restart. */
#include "unit/table_fixture.h"

static void check_first_two_minutes(struct bench *bench)
{
	assert_has(ask(bench, ALICE, "jobs", "{'since':1800000000,'until':1800000120}"),
	           "'interval':120,'count':2,'jobs':[{'name':'build','uid':1000,'cpu':1,'bytes':1000},"
	           "{'name':'cron','uid':-1,'cpu':0.25,'bytes':null}],'others':{'jobs':1,'cpu':0.617,'bytes':"
	           "123000}");
	assert_has(ask(bench, ALICE, "delays", "{'since':1800000000,'until':1800000120}"),
	           "{'pid':1,'by_pid':null,'seconds':90,'longest':0.2}");
	assert_has(ask(bench, BOB, "alarms", "{'since':1800000030,'until':1800000119}"),
	           "'count':1,'alarms':[{'kind':'fire','time':1800000070,");
}

static void restart(struct bench *bench, const char *path, const struct table *const *list)
{
	start_server(bench, path, list);
	bench->second = 200;
	begin_second(bench);
	end_second(bench);
}

static void a_crash_keeps_the_minutes_and_a_stop_the_seconds(void **state)
{
	struct bench *bench = *state;

	start_saving(bench);
	run_until(bench, 125);
	check_first_two_minutes(bench);
	stop_saving(bench);
	restart(bench, bench->path, three_tables);
	check_first_two_minutes(bench);
	assert_has(ask(bench, ROOT, "jobs", "{'time':1800000005}"), "'time':1800000060,'interval':60,");

	start_saving(bench);
	run_until(bench, 205);
	assert_int_equal(saver_save_recent(&bench->saver), 0);
	stop_saving(bench);
	start_server(bench, bench->path, three_tables);
	run_until(bench, 206);
	assert_has(ask(bench, ROOT, "jobs", "{'time':1800000203}"),
	           "'interval':1,'count':3,'jobs':[{'name':'build','uid':1000,'cpu':2,");
}

static void stored_rows_outlive_changes_to_the_declarations(void **state)
{
	const struct column columns[] = {
		job_columns[0], { "new", COLUMN_REAL, MERGE_MEAN }, job_columns[3], job_columns[1]
	};
	struct bench *bench = *state;
	struct table changed = jobs;

	changed.columns = columns;
	changed.column_count = ARRAY_SIZE(columns);
	changed.owner.uid = &columns[3];
	start_saving(bench);
	run_until(bench, 60);
	stop_saving(bench);
	restart(bench, bench->path, (const struct table *[]){ &changed, NULL });
	assert_has(ask(bench, BOB, "jobs", "{'time':1800000060}"),
	           "[{'name':'Train','new':null,'bytes':123456,'uid':1001},");
}

/* Every later release must read the same from the files of these folders. */
static void restore_sample(struct bench *bench, const char *folder, size_t file_count)
{
	static const char *const names[] = { "minutes-0030000000.hwh", RECENT_FILE,
		                             TABLES_PREFIX "minutes-0030000000.hwh",
		                             TABLES_PREFIX RECENT_FILE };
	static char bytes[65536];

	for (size_t i = 0; i < file_count; i++) {
		AUTO_CLOSE int fd = file_open(AT_FDCWD, O_RDONLY, "tests/formats/%s/%s", folder, names[i]);
		ssize_t size = read(fd, bytes, sizeof(bytes));

		assert_in_range(size, 1, sizeof(bytes) - 1);
		assert_int_equal(restore_file(bench->service->store, bytes, size, i % 2, &(size_t){ 0 }),
		                 FILE_SOUND);
	}
	bench->second = 200;
	begin_second(bench);
	end_second(bench);
}

static void the_tasks_of_both_layouts_open(void **state)
{
	struct bench *bench = *state;
	const char *answer;

	start_server(bench, bench->path, tables);
	restore_sample(bench, "history-1", 2);
	answer = ask(bench, ALICE, "tasks", "{'since':1800000000,'until':1800000060}");
	assert_has(answer, "'tasks':[{'pid':77,'uid':1000,'name':'job',");
	assert_has(answer,
	           "'parent_pid':null,'nice':null,'workload':null,'disk_read_bytes_per_second':null,");

	start_server(bench, bench->path, tables);
	restore_sample(bench, "tasks-2", 4);
	answer = ask(bench, ALICE, "tasks", "{'since':1800000000,'until':1800000065}");
	assert_has(answer,
	           "'parent_pid':77,'nice':null,'workload':'build.service','disk_read_bytes_per_second':4096,"
	           "'disk_write_bytes_per_second':8192,'longest_wait_seconds':0.02,'wait_p99_seconds':0.01,"
	           "'rss_peak_bytes':null,'ended':13000},{'pid':77,'uid':1000,'name':'make',");
	assert_has(answer, "'rss_peak_bytes':1048576,'command_line':'make -j2'}]");
}

static void version_1_files_open(void **state)
{
	struct bench *bench = *state;

	restore_sample(bench, "tables-1", 4);
	check_first_two_minutes(bench);
	assert_has(ask(bench, ROOT, "jobs", "{'time':1800000123}"),
	           "'interval':1,'count':3,'jobs':[{'name':'build','uid':1000,'cpu':2,");
}

static void a_window_can_be_had_step_by_step_with_few_fields(void **state)
{
	struct bench *bench = *state;

	start_saving(bench);
	run_until(bench, 125);
	assert_string_equal(
		ask(bench, BOB, "jobs", "{'since':-2,'step':1,'limit':1,'fields':['name','cpu']}"),
		"{'steps':[{'time':1800000124,'interval':1,'count':0,'jobs':[],'others':{'jobs':3,'cpu':0}},"
		"{'time':1800000125,'interval':1,'count':2,'jobs':[{'name':'Train','cpu':1.235}],"
		"'others':{'jobs':2,'cpu':2.5}}],'time':1800000125,'interval':2}");
	assert_has(ask(bench, BOB, "jobs", "{'fields':'byte'}"), "did you mean 'bytes'?");
	assert_has(ask(bench, BOB, "jobs", "{'since':-9000,'step':1}"), "more than 2000 steps");
	assert_has(ask(bench, BOB, "jobs", "{'step':0}"), "positive");
	stop_saving(bench);
	restart(bench, bench->path, three_tables);
	assert_string_equal(
		ask(bench, ROOT, "delays",
	            "{'since':1799999990,'until':1800000130,'step':10,'by_pid':4,'fields':'seconds'}"),
		"{'steps':[{'time':1800000060,'interval':60,'count':1,'delays':[{'seconds':30}],'others':"
		"null},"
		"{'time':1800000120,'interval':60,'count':1,'delays':[{'seconds':30}],'others':null}],"
		"'time':1800000120,'interval':120}");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_crash_keeps_the_minutes_and_a_stop_the_seconds),
		TEST(stored_rows_outlive_changes_to_the_declarations),
		TEST(the_tasks_of_both_layouts_open),
		TEST(version_1_files_open),
		TEST(a_window_can_be_had_step_by_step_with_few_fields),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
