#include "session/replay.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>

#include "base/report.h"
#include "recording/answer.h"

struct replay {
	struct recording *recording;
	struct playback playback;
	int64_t now_ms;
	char *answer;

	struct json_object *subscribed; /* The parameters, or NULL. */
	int64_t interval_ms;
	size_t next_frame;
	double played_at; /* When the last sample was due, on the monotonic clock; 0 after a seek. */
	bool ended;
};

static void warn_about(const char *path, const struct recording *recording, double end)
{
	if (*recording->warning.text)
		report(0, "%s %s; using its %zu samples up to %s", path, recording->warning.text,
		       recording->frame_count, when_format(end, false).text);
	if (recording->skipped_samples > 0)
		report(0,
		       "%s has %zu samples out of order, as after the clock is set back; they are left out",
		       path, recording->skipped_samples);
}

struct replay *replay_new(struct recording *taken_recording)
{
	struct replay *replay = must(calloc(1, sizeof(*replay)));
	const struct frame *first = taken_recording->frames, *last = first + taken_recording->frame_count - 1;

	replay->recording = taken_recording;
	replay->now_ms = last->end_ms;
	replay->playback = (struct playback){
		.start = (double)(first->end_ms - first->interval_ms) / 1000,
		.end = (double)last->end_ms / 1000,
		.step = (double)last->interval_ms / 1000,
		.simulated = taken_recording->simulated,
		.speed = 1,
	};
	return replay;
}

int replay_open(const char *path, struct replay **ret)
{
	AUTO_CLOSE int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
	                                           : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct recording *recording;
	struct parse_error error;

	if (fd < 0)
		return report(EXIT_FAILURE, "cannot open %s: %s", path, strerror(errno));
	if (recording_load(fd, &recording, &error) < 0)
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
	json_object_put(replay->subscribed);
	free(replay->answer);
	free(replay);
}

static int write_note(const struct question *question, const struct notes *notes, const char *what)
{
	const char *json = recording_note_at(notes, question->now_ms);

	if (!json)
		return answer_refuse(question, -EBUSY, "the recording holds no %s", what);
	fputs(json, question->out);
	return 0;
}

static int answer_hello(const struct question *question)
{
	return write_note(question, &question->recording->hello, "hello");
}

static int answer_status(const struct question *question)
{
	return write_note(question, &question->recording->status, "status");
}

static int answer_topology(const struct question *question)
{
	return write_note(question, &question->recording->topology, "topology");
}

static int answer_snapshot(const struct question *question)
{
	size_t after = recording_frame_after(question->recording, question->now_ms);

	fputc('{', question->out);
	answer_sample(question, after ? after - 1 : 0, 0);
	fputc('}', question->out);
	return 0;
}

static int64_t granted_interval_ms(const struct question *question)
{
	const struct recording *recording = question->recording;
	double wanted = field_number(question->params, "interval");

	return round_up_to(recording_ms(isnan(wanted) ? 1 : fmax(wanted, 0.001)),
	                   recording->frames[recording->frame_count - 1].interval_ms);
}

static int answer_subscribe(const struct question *question)
{
	fprintf(question->out, "{\"subscription\":1,\"interval\":%s}",
	        units_exact((double)granted_interval_ms(question) / 1000).text);
	return 0;
}

static const struct method {
	const char *name;
	int (*answer)(const struct question *question);
	const char *parameters[6];
} methods[] = {
	{ "hello", answer_hello },
	{ "status", answer_status },
	{ "describe", answer_describe, { "metrics" } },
	{ "topology", answer_topology },
	{ "snapshot", answer_snapshot, { "metrics", "totals" } },
	{ "history", answer_history, { "metrics", "since", "until", "step", "extremes" } },
	{ "subscribe", answer_subscribe, { "metrics", "interval", "totals" } },
	{ "tasks", answer_tasks, { "pid", "threads", "sort", "limit", "time" } },
	{ "events", answer_events, { "since", "until", "cursor" } },
};

static int answer_checked(const struct method *method, const struct question *question)
{
	for (struct member member = { 0 }; field_next(question->params, &member);) {
		const char *const *known = method->parameters;

		while (*known && strcmp(*known, member.key) != 0)
			known++;
		if (!*known)
			return answer_refuse(question, -EINVAL, "%s has no parameter '%s'", method->name,
			                     member.key);
	}
	return method->answer(question);
}

static struct question begin_answer(struct replay *replay, struct json_object *params, size_t *size)
{
	free(TAKE(replay->answer));
	return (struct question){ replay->recording, params, replay->now_ms,
		                  must(open_memstream(&replay->answer, size)) };
}

static const char *end_answer(struct replay *replay, const struct question *question)
{
	if (ferror(question->out) || fclose(question->out) != 0)
		report_out_of_memory();
	return replay->answer;
}

static void start_playing(struct replay *replay, const struct question *question)
{
	const struct frame *first = replay->recording->frames;

	json_object_put(replay->subscribed);
	replay->subscribed = json_object_get(question->params);
	replay->interval_ms = granted_interval_ms(question);
	if (replay->next_frame == 0)
		replay->now_ms = first->end_ms - first->interval_ms;
}

int replay_call(struct replay *replay, const char *method, const char *params, const char **ret,
                struct parse_error *error)
{
	AUTO_JSON struct json_object *parsed = json_tokener_parse(params);
	size_t size, i = 0;
	struct question question = begin_answer(replay, parsed, &size);
	int r;

	question.error = error;
	while (i < ARRAY_SIZE(methods) && strcmp(methods[i].name, method) != 0)
		i++;
	if (i == ARRAY_SIZE(methods))
		r = answer_refuse(&question, -EOPNOTSUPP, "a recording cannot answer '%s'", method);
	else
		r = answer_checked(&methods[i], &question);
	if (r == 0 && methods[i].answer == answer_subscribe)
		start_playing(replay, &question);
	*ret = end_answer(replay, &question);
	return r;
}

double replay_due(const struct replay *replay)
{
	if (!replay->subscribed || replay->ended || !(replay->playback.speed > 0))
		return INFINITY;
	if (replay->played_at == 0)
		return 0;
	return replay->played_at + (double)replay->interval_ms / 1000 / replay->playback.speed;
}

int replay_next(struct replay *replay, const char **ret)
{
	const struct recording *recording = replay->recording;
	const struct frame *frame = &recording->frames[replay->next_frame];
	double due = replay_due(replay), now = when_monotonic();
	struct question question;
	size_t size;

	replay->ended = replay->next_frame == recording->frame_count;
	if (replay->ended)
		return -ENODATA;
	/* Keep to the pace, but do not rush to make up for a pause. */
	replay->played_at = now - due < 0.1 ? due : now;
	replay->now_ms = frame->end_ms;
	if (replay->interval_ms > frame->interval_ms)
		replay->now_ms = round_up_to(frame->end_ms, replay->interval_ms);
	replay->next_frame = recording_frame_after(recording, replay->now_ms);

	question = begin_answer(replay, replay->subscribed, &size);
	fputs("{\"subscription\":1,", question.out);
	answer_sample(&question, replay->next_frame - 1, replay->interval_ms);
	fputc('}', question.out);
	*ret = end_answer(replay, &question);
	return 1;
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
	replay->now_ms = recording_ms(fmin(fmax(time, replay->playback.start), replay->playback.end));
	replay->next_frame = recording_frame_after(replay->recording, replay->now_ms - 1);
	replay->played_at = 0;
	replay->ended = false;
}

void replay_set_speed(struct replay *replay, double speed)
{
	replay->playback.speed = speed;
}
