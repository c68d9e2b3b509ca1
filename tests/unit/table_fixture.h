/*
 * Three tables that the daemon has never heard of go all the way: from a sampler's output, through a real
 * server and its policy, into files, and back.
 */
#pragma once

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

static inline void on_bucket(void *user, enum level level, int64_t bucket, bool recorded)
{
	struct bench *bench = user;

	if (level == LEVEL_MINUTES && recorded)
		saver_save_minute(&bench->saver, bucket);
	while (bench->saver.unanswered > 0)
		assert_true(sd_event_run(bench->event, UINT64_MAX) >= 0);
}

static inline int64_t take_any_tick(void *user, int64_t time_ms)
{
	return time_ms;
}

static inline void start_server(struct bench *bench, const char *path, const struct table *const *list)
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

static inline void start_saving(struct bench *bench)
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

static inline void stop_saving(struct bench *bench)
{
	saver_detach(&bench->saver);
	assert_int_equal(waitpid(bench->archiver, NULL, 0), bench->archiver);
}

static inline int set_up(void **state)
{
	struct bench *bench = *state = calloc(1, sizeof(*bench));

	snprintf(bench->path, sizeof(bench->path), "/tmp/hwmond-test-XXXXXX");
	start_server(bench, mkdtemp(bench->path), three_tables);
	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, bench->pair), 0);
	bench->channel.fd = bench->pair[0];
	bench->out.channel = &bench->channel;
	return sd_event_new(&bench->event) < 0;
}

static inline int tear_down(void **state)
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

static inline struct record_tick next_tick(const struct bench *bench)
{
	return (struct record_tick){ START_MS + (bench->second + 1) * 1000, 1000, STATE_RUNNING, 1, 1 };
}

static inline int deliver(struct bench *bench, size_t role)
{
	_Alignas(8) static unsigned char message[MESSAGE_MAX];
	struct ingest *ingest = bench->service->ingest;

	assert_int_equal(channel_flush(&bench->channel), 0);
	return records_receive(&ingest->intake, &ingest->links[role], message,
	                       recv(bench->pair[1], message, sizeof(message), 0));
}

static inline void begin_second(struct bench *bench)
{
	struct record_tick tick = next_tick(bench);

	output_begin(&bench->out, &tick, 1);
}

static inline void end_second(struct bench *bench)
{
	struct record_tick tick = next_tick(bench);

	output_commit(&bench->out, &tick);
	assert_int_equal(deliver(bench, ROLE_POSITION_system), 0);
	store_close_tick(bench->service->store, tick.time_ms, 1000);
	bench->second++;
}

/* The tests write JSON with single quotes. */
static inline struct request begin_request(struct bench *bench, const char *method, const char *params)
{
	json_out_truncate(&bench->reply, 0);
	json_open(&bench->reply, NULL, '{');
	return (struct request){ method, json_tokener_parse(params), &bench->reply,
		                 START_MS + bench->second * 1000 };
}

static inline const char *end_request(struct bench *bench, struct request *request, int result)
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

static inline const char *ask(struct bench *bench, uid_t uid, const char *method, const char *params)
{
	struct request request = begin_request(bench, method, params);
	struct connection connection = { .identity.uid = uid };

	return end_request(bench, &request,
	                   methods_handler(bench->service).call(bench->service, &connection, &request, 0));
}

static inline void assert_has(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("%s lacks %s", text, part);
}

static inline void send_jobs(struct bench *bench)
{
	output_row(&bench->out, &jobs, ROW(TEXT("build"), { ALICE }, { 2 }, { 1000 }, TEXT("\"x\"")));
	output_row(&bench->out, &jobs, ROW(TEXT("Train"), { BOB }, { 1.23456 }, { 123456 }, TEXT(NULL)));
	output_row(&bench->out, &jobs, ROW(TEXT("cron"), { UID_HOST }, { 0.5 }, { NAN }, TEXT("")));
}

static inline void send_delays(struct bench *bench)
{
	output_row(&bench->out, &delays, ROW({ 1 }, { 2 }, { ALICE }, { ALICE }, { 0.125 }, { 0.1 }));
	output_row(&bench->out, &delays, ROW({ 1 }, { 3 }, { ALICE }, { BOB }, { 0.25 }, { 0.2 }));
	output_row(&bench->out, &delays, ROW({ 1 }, { 4 }, { ALICE }, { ROOT }, { 0.5 }, { 0.05 }));
}

/* Jobs work in odd seconds only. */
static inline void run_until(struct bench *bench, int64_t last_second)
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

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
