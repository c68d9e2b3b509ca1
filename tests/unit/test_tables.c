/*
 * Three tables that the daemon has never heard of go all the way: from a sampler's output, through a real
 * server and its policy, into files, and back.
 */
#include "archive/archiver.h"
#include "archive/format.h"
#include "archive/restore.h"
#include "archive/saver.h"
#include "base/file.h"
#include "common/query/rows_recorded.h"
#include "common/tables/list.h"
#include "server/ingest/records.h"
#include "server/methods/methods.h"
#include "server/server.h"
#include "sources/output_control.h"
#include "unit/unit.h"

#include <fcntl.h>
#include <json-c/json_tokener.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define START_MS INT64_C(1800000000000)
#define ROOT 0
#define ALICE 1000
#define BOB 1001
#define TEXT(string)                                                                                         \
	{                                                                                                    \
		.text = (string)                                                                             \
	}
#define ROW(...) ((const union field[]){ __VA_ARGS__ })

static const struct column job_columns[] = {
	{ "name", COLUMN_TEXT, .filter = true },
	{ "uid" },
	{ "cpu", COLUMN_REAL, MERGE_MEAN, .decimals = 3, .weight = 1, .momentary = true, .summed = true },
	{ "bytes", COLUMN_INTEGER, MERGE_LAST, .summed = true },
	{ "note", COLUMN_TEXT },
};

static const struct table jobs = {
	"jobs",
	"jobs",
	"system",
	ROWS_UNTIL_GONE,
	job_columns,
	ARRAY_SIZE(job_columns),
	.key_count = 1,
	.owner = { &job_columns[1] },
	.sorts = (const struct sort[]){ { "cpu", 2 }, { "name", 0, .ascending = true }, { 0 } },
	.rows_max = 4,
	.kept_per_owner = 2,
	.kept = 8,
};

static const struct column delay_columns[] = {
	{ "pid" },
	{ "by_pid", .filter = true, .second_owner = true },
	{ "uid", .hidden = true },
	{ "by_uid", .hidden = true },
	{ "seconds", COLUMN_REAL, MERGE_SUM, .decimals = 3, .weight = 1, .summed = true },
	{ "longest", COLUMN_REAL, MERGE_MAX, .decimals = 3 },
};

static const struct table delays = {
	"delays",
	"pairs",
	"system",
	ROWS_FOR_SECOND,
	delay_columns,
	ARRAY_SIZE(delay_columns),
	.key_count = 2,
	.owner = { &delay_columns[2] },
	.second_owner = { &delay_columns[3] },
	.sorts = (const struct sort[]){ { "seconds", 4 }, { 0 } },
	.rows_max = 100,
	.kept_per_owner = 8,
	.kept = 8,
};

static const struct column alarm_columns[] = {
	{ "kind", COLUMN_TEXT, .filter = true },
	{ "uid", .hidden = true },
	{ "time", COLUMN_INTEGER, MERGE_MIN },
	{ "last", COLUMN_INTEGER, MERGE_MAX },
	{ "count", COLUMN_INTEGER, MERGE_SUM, .weight = 1, .summed = true },
};

static const struct table alarms = {
	"alarms",
	"alarms",
	NULL,
	ROWS_LOGGED,
	alarm_columns,
	ARRAY_SIZE(alarm_columns),
	.key_count = 1,
	.owner = { &alarm_columns[1] },
	.time = &alarm_columns[2],
	.last_time = &alarm_columns[3],
	.sorts = (const struct sort[]){ { "time", 2, .ascending = true }, { 0 } },
	.kept_per_owner = 8,
	.kept = 8,
};

static const struct table *const three_tables[] = { &jobs, &delays, &alarms, NULL };

struct bench {
	char path[32];
	struct server *server;
	struct service *service;
	struct saver saver;
	sd_event *event;
	pid_t archiver;
	struct channel channel;
	struct output out;
	int pair[2];
	int64_t second; /* the last that was closed */
	struct json_out reply;
};

static void on_bucket(void *user, enum level level, int64_t bucket, bool recorded)
{
	struct bench *bench = user;

	if (level == LEVEL_MINUTES && recorded)
		saver_save_minute(&bench->saver, bucket);
	while (bench->saver.unanswered > 0)
		assert_true(sd_event_run(bench->event, UINT64_MAX) >= 0);
}

static int64_t take_any_tick(void *user, int64_t time_ms)
{
	return time_ms;
}

static void start_server(struct bench *bench, const char *path, const struct table *const *list)
{
	static struct settings settings;
	struct server_setup setup = {
		&settings.general, -1, -1, -1, { open(path, O_RDONLY | O_DIRECTORY) }, ROOT, (uid_t)-1,
		.tables = list
	};
	struct ingest *ingest;

	server_free(bench->server);
	settings_set_defaults(&settings);
	assert_int_equal(server_new(&setup, &bench->server), 0);
	bench->service = server_service(bench->server);
	assert_int_equal(bench->service->archive.files_set_aside, 0);
	ingest = bench->service->ingest;
	ingest->ready = ingest->links[ROLE_POSITION_system].ever_attached = true;
	FOREACH_SAMPLER(sampler, &ingest->links[ROLE_POSITION_system])
		if (sampler->source_index == SOURCE_POSITION_system) {
			sampler->state = STATE_RUNNING;
			bench->out.sampler = sampler - ingest->links[ROLE_POSITION_system].samplers;
		}
	ingest->intake.tick_begins = take_any_tick;
}

static void start_saving(struct bench *bench)
{
	int pair[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
	bench->archiver = fork();
	if (bench->archiver == 0) {
		close(pair[0]);
		_exit(-archiver_run(pair[1], open(bench->path, O_RDONLY | O_DIRECTORY)));
	}
	close(pair[1]);
	bench->saver = (struct saver){ bench->service->store, .fd = -1 };
	assert_true(saver_attach(&bench->saver, bench->event, pair[0]) >= 0);
	bench->service->store->on_bucket = on_bucket;
	bench->service->store->user = bench;
}

static void stop_saving(struct bench *bench)
{
	saver_detach(&bench->saver);
	assert_int_equal(waitpid(bench->archiver, NULL, 0), bench->archiver);
}

static int set_up(void **state)
{
	struct bench *bench = *state = calloc(1, sizeof(*bench));

	snprintf(bench->path, sizeof(bench->path), "/tmp/hwmond-test-XXXXXX");
	start_server(bench, mkdtemp(bench->path), three_tables);
	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, bench->pair), 0);
	bench->channel.fd = bench->pair[0];
	bench->out.channel = &bench->channel;
	return sd_event_new(&bench->event) < 0;
}

static int tear_down(void **state)
{
	AUTO_FREE struct bench *bench = *state;
	AUTO(closedir) DIR *dir = opendir(bench->path);

	FOREACH_DIRENT(entry, dir)
		unlinkat(dirfd(dir), entry->d_name, 0);
	server_free(bench->server);
	sd_event_unref(bench->event);
	json_out_free(&bench->reply);
	close(bench->pair[0]);
	close(bench->pair[1]);
	return rmdir(bench->path);
}

static struct record_tick next_tick(const struct bench *bench)
{
	return (struct record_tick){ START_MS + (bench->second + 1) * 1000, 1000, STATE_RUNNING, true };
}

static int deliver(struct bench *bench, size_t role)
{
	_Alignas(8) static unsigned char message[MESSAGE_MAX];
	struct ingest *ingest = bench->service->ingest;

	assert_int_equal(channel_flush(&bench->channel), 0);
	return records_receive(&ingest->intake, &ingest->links[role], message,
	                       recv(bench->pair[1], message, sizeof(message), 0));
}

static void begin_second(struct bench *bench)
{
	struct record_tick tick = next_tick(bench);

	output_begin(&bench->out, &tick, 1);
}

static void end_second(struct bench *bench)
{
	struct record_tick tick = next_tick(bench);

	output_commit(&bench->out, &tick);
	assert_int_equal(deliver(bench, ROLE_POSITION_system), 0);
	store_close_tick(bench->service->store, tick.time_ms, 1000);
	bench->second++;
}

/* The tests write JSON with single quotes. */
static struct request begin_request(struct bench *bench, const char *method, const char *params)
{
	json_out_truncate(&bench->reply, 0);
	json_open(&bench->reply, NULL, '{');
	return (struct request){ method, json_tokener_parse(params), &bench->reply,
		                 START_MS + bench->second * 1000 };
}

static const char *end_request(struct bench *bench, struct request *request, int result)
{
	static char text[2048];

	json_close(&bench->reply, '}');
	json_object_put(request->params);
	snprintf(text, sizeof(text), "%.*s", result == 0 ? (int)bench->reply.size : INT_MAX,
	         result == 0 ? bench->reply.data : request->message);
	for (char *quote = text; (quote = strchr(quote, '"'));)
		*quote = '\'';
	return text;
}

static const char *ask(struct bench *bench, uid_t uid, const char *method, const char *params)
{
	struct request request = begin_request(bench, method, params);
	struct connection connection = { .identity.uid = uid };

	return end_request(bench, &request,
	                   methods_handler(bench->service).call(bench->service, &connection, &request, 0));
}

static void assert_has(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("%s lacks %s", text, part);
}

static void send_jobs(struct bench *bench)
{
	output_row(&bench->out, &jobs, ROW(TEXT("build"), { ALICE }, { 2 }, { 1000 }, TEXT("\"x\"")));
	output_row(&bench->out, &jobs, ROW(TEXT("Train"), { BOB }, { 1.23456 }, { 123456 }, TEXT(NULL)));
	output_row(&bench->out, &jobs, ROW(TEXT("cron"), { UID_HOST }, { 0.5 }, { NAN }, TEXT("")));
}

static void send_delays(struct bench *bench)
{
	output_row(&bench->out, &delays, ROW({ 1 }, { 2 }, { ALICE }, { ALICE }, { 0.125 }, { 0.1 }));
	output_row(&bench->out, &delays, ROW({ 1 }, { 3 }, { ALICE }, { BOB }, { 0.25 }, { 0.2 }));
	output_row(&bench->out, &delays, ROW({ 1 }, { 4 }, { ALICE }, { ROOT }, { 0.5 }, { 0.05 }));
}

/* Jobs work in odd seconds only. */
static void run_until(struct bench *bench, int64_t last_second)
{
	while (bench->second < last_second) {
		begin_second(bench);
		if (bench->second % 2 == 0)
			send_jobs(bench);
		send_delays(bench);
		if (bench->second % 50 == 19)
			output_row(&bench->out, &alarms,
			           ROW(TEXT("fire"), { UID_HOST }, { 0 }, { 0 }, { 2 }));
		end_second(bench);
	}
}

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
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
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
		TEST(a_crash_keeps_the_minutes_and_a_stop_the_seconds),
		TEST(stored_rows_outlive_changes_to_the_declarations),
		TEST(version_1_files_open),
		TEST(the_tasks_of_both_layouts_open),
		TEST(a_window_can_be_had_step_by_step_with_few_fields),
		TEST(what_tells_of_others_is_no_finer_than_the_public_step),
		TEST(a_sensitive_column_shows_only_whole_rounded_tens),
		TEST(a_recording_answers_as_the_daemon_does),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
