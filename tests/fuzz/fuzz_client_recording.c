/* Loads a recording, asks it everything, and makes a trace of it. Each answer must be strict JSON. */
#include "fuzz/fuzz.h"

#include <assert.h>
#include <sys/mman.h>

#include "base/report.h"
#include "common/json/check.h"
#include "perfetto/perfetto.h"
#include "recording/load.h"
#include "session/replay.h"

static const char *const questions[][2] = {
	{ "hello", "{}" },
	{ "status", "{}" },
	{ "topology", "{}" },
	{ "describe", "{\"metrics\":[\"*\"]}" },
	{ "snapshot", "{\"totals\":true}" },
	{ "history", "{\"since\":-20,\"step\":3,\"extremes\":true}" },
	{ "history", "{\"since\":-20,\"step\":0.5,\"metrics\":\"*{cpu!=1}\"}" },
	{ "tasks", "{\"limit\":1}" },
	{ "tasks", "{\"since\":-20}" },
	{ "tasks", "{\"sort\":\"name\",\"pid\":7,\"threads\":true}" },
	{ "subscribe", "{\"interval\":2,\"totals\":true}" },
};

static void assert_json(const char *text)
{
	struct span json = span_of(text);

	assert(json_is_valid(&json));
}

static struct json_object *ask(struct replay *replay, const char *method, const char *params)
{
	struct replay_error error;
	const char *answer;

	if (replay_call(replay, method, params, &answer, &error) < 0)
		return NULL;
	assert_json(answer);
	return json_tokener_parse(answer);
}

static void trace(struct replay *replay)
{
	AUTO_JSON struct json_object *history = ask(replay, "history", "{\"since\":-20}");
	AUTO_JSON struct json_object *page = ask(replay, "events", "{}"),
				     *about = must(json_object_new_object());
	AUTO_FREE char *text = NULL;
	size_t size;
	struct perfetto timeline = { must(open_memstream(&text, &size)), (int64_t)replay_now(replay) - 20 };
	AUTO(perfetto_counters_free)
	struct perfetto_counters *counters = perfetto_counters_new(&timeline, NULL);
	AUTO(perfetto_slices_free) struct perfetto_slices *slices = perfetto_slices_new(&timeline);

	perfetto_begin(&timeline);
	perfetto_slices_add(slices, page);
	perfetto_counters_add(counters, history);
	perfetto_slices_finish(slices);
	perfetto_counters_finish(counters);
	perfetto_end(&timeline, about);
	fclose(timeline.out);
	assert_json(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("recording", MFD_CLOEXEC);
	struct recording *recording;
	struct parse_error error;
	struct replay *replay;
	const char *sample;

	if (pwrite(fd, data, size, 0) != (ssize_t)size || recording_load(fd, &recording, &error) < 0)
		return 0;
	replay = replay_new(recording);
	trace(replay);
	for (size_t i = 0; i < ARRAY_SIZE(questions); i++)
		json_object_put(ask(replay, questions[i][0], questions[i][1]));
	while (replay_next(replay, &sample, &(struct replay_error){ 0 }) > 0)
		assert_json(sample);
	replay_free(replay);
	return 0;
}
