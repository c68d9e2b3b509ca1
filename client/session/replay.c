#include "session/replay.h"

#include <fcntl.h>
#include <hwmond/utf8.h>
#include <math.h>
#include <sys/param.h>

#include "base/field.h"
#include "base/report.h"
#include "common/nearest.h"
#include "common/query/describe.h"
#include "common/query/events.h"
#include "common/query/history.h"
#include "common/query/snapshot.h"
#include "common/tables/list.h"
#include "recording/events.h"
#include "recording/load.h"
#include "recording/reader.h"
#include "recording/rows.h"
#include "recording/timed.h"

struct replay {
	struct recording *recording;
	struct playback playback;
	int64_t now_ms;
	struct json_out answer;

	struct {
		struct metric_selection selection;
		int64_t interval_ms; /* 0 until there is a subscription. */
		bool totals;
	} subscription;
	size_t next_tick;
	double played_at; /* When the last sample was due, on the monotonic clock; 0 after a seek. */
	bool ended;
};

static void warn_about(const char *path, const struct recording *recording, double end)
{
	if (*recording->warning.text)
		report(0, "%s %s; using its %zu samples up to %s", path, recording->warning.text,
		       recording->tick_count, when_format(end, false).text);
	if (recording->skipped_samples > 0)
		report(0,
		       "%s has %zu samples out of order, as after the clock is set back; they are left out",
		       path, recording->skipped_samples);
}

struct replay *replay_new(struct recording *taken_recording)
{
	struct replay *replay = must(calloc(1, sizeof(*replay)));
	const struct recorded_tick *last = recording_last_tick(taken_recording);

	replay->recording = taken_recording;
	replay->now_ms = last->end_ms;
	replay->playback = (struct playback){
		.start = (double)recording_start_ms(taken_recording) / 1000,
		.end = (double)last->end_ms / 1000,
		.step = (double)last->interval_ms / 1000,
		.simulated = taken_recording->simulated,
		.speed = 1,
		.left_ratio = 1 - taken_recording->read_ratio,
		.flaw = *taken_recording->warning.text ? taken_recording->warning.text : NULL,
	};
	return replay;
}

int replay_open(const char *path, uint64_t text_bytes, struct replay **ret)
{
	AUTO_CLOSE int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
	                                           : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct recording *recording;
	struct parse_error error;

	if (fd < 0)
		return report(EXIT_FAILURE, "cannot open %s: %s", path, strerror(errno));
	if (recording_load_thinned(fd, text_bytes, &recording, &error) < 0)
		return report(EXIT_FAILURE, "%s %s", path, error.text);
	*ret = replay_new(recording);
	warn_about(path, recording, (*ret)->playback.end);
	return 0;
}

void replay_free(struct replay *replay)
{
	if (!replay)
		return;
	recording_free(replay->recording);
	selection_free(&replay->subscription.selection);
	json_out_free(&replay->answer);
	free(replay);
}

static struct recording_reader reader_at_clock(const struct replay *replay)
{
	size_t after = recording_tick_after(replay->recording, replay->now_ms);

	return recording_reader_of(replay->recording, after ? after - 1 : 0, 0);
}

static int run_note(struct replay *replay, struct request *request, enum note_kind kind)
{
	struct span note = recording_note_at(replay->recording, kind, replay->now_ms);

	if (note.size == 0)
		return request_fail(request, ERROR_UNAVAILABLE, "the recording holds no %s", request->method);
	json_append(request->out, note.text + 1, note.size - 2);
	return 0;
}

static int run_hello(struct replay *replay, struct request *request)
{
	return run_note(replay, request, NOTE_HELLO);
}

static int run_status(struct replay *replay, struct request *request)
{
	return run_note(replay, request, NOTE_STATUS);
}

static int run_topology(struct replay *replay, struct request *request)
{
	return run_note(replay, request, NOTE_TOPOLOGY);
}

static int run_job(struct replay *replay, struct request *request)
{
	return run_note(replay, request, NOTE_JOB);
}

static int run_describe(struct replay *replay, struct request *request)
{
	struct recording_reader reader = reader_at_clock(replay);

	return describe_answer(request, &reader.query);
}

static int run_snapshot(struct replay *replay, struct request *request)
{
	struct recording_reader reader = reader_at_clock(replay);
	AUTO_SELECTION struct metric_selection selection = { 0 };
	int r = selection_parse(request, &reader.query, &selection);

	if (r < 0)
		return r;
	snapshot_write(request->out, &reader.query, &selection, param_bool(request, "totals"), NULL);
	return selection_check(&selection, request);
}

static int run_history(struct replay *replay, struct request *request)
{
	struct recording_reader reader = reader_at_clock(replay);

	return history_answer(request, &reader.query);
}

static int run_subscribe(struct replay *replay, struct request *request)
{
	struct recording_reader reader = reader_at_clock(replay);
	int64_t wanted_ms, step_ms = recording_last_tick(replay->recording)->interval_ms;
	AUTO_SELECTION struct metric_selection selection = { 0 };
	int r = subscribe_parse(request, &reader.query, &selection, &wanted_ms);

	if (r < 0)
		return r;
	selection_free(&replay->subscription.selection);
	replay->subscription.selection = selection;
	selection = (struct metric_selection){ 0 };
	replay->subscription.interval_ms = roundup(MAX(wanted_ms, 1), step_ms);
	replay->subscription.totals = param_bool(request, "totals");
	if (replay->next_tick == 0)
		replay->now_ms = recording_start_ms(replay->recording);
	json_integer(request->out, "subscription", 1);
	json_seconds(request->out, "interval", replay->subscription.interval_ms);
	return 0;
}

static int run_events(struct replay *replay, struct request *request)
{
	return recorded_events_answer(request, replay->recording);
}

static const struct method {
	const char *name;
	int (*run)(struct replay *replay, struct request *request); /* NULL if only the daemon has it. */
	const struct param *params;
} methods[] = {
	{ "hello", run_hello },
	{ "status", run_status },
	{ "describe", run_describe, describe_params },
	{ "topology", run_topology },
	{ "snapshot", run_snapshot, snapshot_params },
	{ "history", run_history, history_params },
	{ "subscribe", run_subscribe, subscribe_params },
	{ "unsubscribe" },
	{ "pause" },
	{ "resume" },
	{ "events", run_events, events_params },
	{ "oa_select" },
	{ "job", run_job },
};

static int dispatch(struct replay *replay, struct request *request)
{
	struct nearest nearest = { .word = request->method };

	for (const struct table *const *table = tables; *table; table++) {
		if (strcmp((*table)->name, request->method) == 0)
			return recorded_rows_answer(request, replay->recording, *table);
		nearest_offer(&nearest, (*table)->name);
	}
	for (const struct method *method = methods; method < methods + ARRAY_SIZE(methods); method++) {
		if (strcmp(method->name, request->method) != 0)
			nearest_offer(&nearest, method->name);
		else if (!method->run)
			return request_fail(request, ERROR_UNAVAILABLE, "a recording cannot answer '%s'",
			                    method->name);
		else
			return params_check(request, method->params) ?: method->run(replay, request);
	}
	return request_fail_method(request, nearest.best);
}

static struct request begin_answer(struct replay *replay)
{
	json_out_truncate(&replay->answer, 0);
	json_open(&replay->answer, NULL, '{');
	return (struct request){ .out = &replay->answer, .now_ms = replay->now_ms };
}

/* `r` is 0 or request_fail(). */
static int end_answer(struct request *request, int r, const char **ret, struct replay_error *error)
{
	json_append(request->out, "}", sizeof("}"));
	if (r == 0 && request->out->overflow)
		r = request_fail(request, ERROR_LIMIT, REPLY_TOO_LARGE);
	if (r == 0) {
		*ret = request->out->data;
		return 0;
	}
	error->code = r;
	snprintf(error->text, sizeof(error->text), "%s", request->message);
	utf8_make_printable(error->text, strlen(error->text));
	return rpc_error_to_errno(r);
}

int replay_call(struct replay *replay, const char *method, const char *params, const char **ret,
                struct replay_error *error)
{
	AUTO_JSON struct json_object *parsed = json_tokener_parse(params);
	struct request request = begin_answer(replay);

	request.method = method;
	request.params = parsed;
	return end_answer(&request, dispatch(replay, &request), ret, error);
}

double replay_due(const struct replay *replay)
{
	if (replay->subscription.interval_ms == 0 || replay->ended || !(replay->playback.speed > 0))
		return INFINITY;
	if (replay->played_at == 0)
		return 0;
	return replay->played_at + (double)replay->subscription.interval_ms / 1000 / replay->playback.speed;
}

static int write_sample(struct replay *replay, const char **ret, struct replay_error *error)
{
	struct recording_reader reader = recording_reader_of(replay->recording, replay->next_tick - 1,
	                                                     replay->subscription.interval_ms);
	struct metric_selection *selection = &replay->subscription.selection;
	struct request request = begin_answer(replay);
	int r;

	json_integer(request.out, "subscription", 1);
	snapshot_write(request.out, &reader.query, selection, replay->subscription.totals, NULL);
	r = selection_check(selection, &request);
	selection_rest(selection);
	return end_answer(&request, r, ret, error);
}

int replay_next(struct replay *replay, const char **ret, struct replay_error *error)
{
	const struct recorded_tick *tick = &replay->recording->ticks[replay->next_tick];
	int64_t interval_ms = replay->subscription.interval_ms;
	double due = replay_due(replay), now = when_monotonic();

	replay->ended = replay->next_tick == replay->recording->tick_count;
	if (replay->ended) {
		*error = (struct replay_error){ .text = "the recording has ended" };
		return -ENODATA;
	}
	/* Keep to the pace, but do not rush to make up for a pause. */
	replay->played_at = now - due < 0.1 ? due : now;
	replay->now_ms = interval_ms > tick->interval_ms ? roundup(tick->end_ms, interval_ms) : tick->end_ms;
	replay->next_tick = recording_tick_after(replay->recording, replay->now_ms);
	return write_sample(replay, ret, error) ?: 1;
}

double replay_now(const struct replay *replay)
{
	return (double)replay->now_ms / 1000;
}

const struct playback *replay_playback(const struct replay *replay)
{
	return &replay->playback;
}

void replay_seek(struct replay *replay, double time)
{
	replay->now_ms = timed_ms(fmin(fmax(time, replay->playback.start), replay->playback.end));
	replay->next_tick = recording_tick_after(replay->recording, replay->now_ms - 1);
	replay->played_at = 0;
	replay->ended = false;
}

void replay_set_speed(struct replay *replay, double speed)
{
	replay->playback.speed = speed;
}
