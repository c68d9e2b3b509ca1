#include "sources/gpu/reader.h"

#include "base/array.h"
#include "base/clock.h"
#include "sources/gpu/task_use.h"

#include <string.h>
#include <sys/param.h>

#define WAIT_MAX_MS 100
#define OUTDATED_AFTER_MS 5000

/* The lane must be idle. */
static void collect(struct gpu_reader *reader)
{
	const struct gpu_reading *source = reader->source;

	gpu_series_take(&reader->figures, &source->figures);
	if (source->counters)
		gpu_series_take(&reader->counters, source->counters);
	reader->layout_changed |= gpu_layouts_differ(&reader->layout, &source->layout);
	reader->layout = source->layout;
	reader->lost = source->lost;
	reader->clients_left_out = source->clients_left_out;
	reader->use_count = 0;
	if (ARRAY_RESERVE(reader->uses, reader->use_capacity, source->use_count) == 0)
		for (size_t i = 0; i < source->use_count; i++)
			reader->uses[reader->use_count++] = source->uses[i];
}

/* The reader is large and mostly unused, so it is not written as a whole. It starts zeroed. */
int gpu_reader_open(struct gpu_reader *reader, struct output *out, const char *gpu, struct lane *lane,
                    const struct gpu_reading *source)
{
	reader->lane = lane;
	reader->source = source;
	snprintf(reader->gpu, sizeof(reader->gpu), "%s", gpu);
	reader->figures.gpu = reader->counters.gpu = reader->gpu;
	reader->figures.out = out;
	return lane ? 0 : -ENOMEM;
}

void gpu_reader_close(struct gpu_reader *reader)
{
	gpu_series_retire(&reader->counters);
	lane_free(reader->lane);
	free(reader->uses);
}

static int64_t wait_ns(const struct tick *tick)
{
	return MIN(tick->period_ms / 3, WAIT_MAX_MS) * NS_PER_MS;
}

void gpu_reader_start(struct gpu_reader *reader, const struct tick *tick)
{
	int64_t last_duration_ns = lane_duration_ns(reader->lane);

	collect(reader);
	if (last_duration_ns > OUTDATED_AFTER_MS * NS_PER_MS) {
		gpu_figures_miss_all(&reader->figures.latest, STATE_STALLED);
		gpu_figures_miss_all(&reader->counters.latest, STATE_STALLED);
	}
	reader->prompt = last_duration_ns < wait_ns(tick);
	reader->second_owed = false;
	reader->start_error = lane_start(reader->lane);
}

void gpu_reader_wait(struct gpu_reader *reader, const struct tick *tick)
{
	if (lane_wait(reader->lane, reader->prompt ? tick->now_ns + wait_ns(tick) : 0))
		collect(reader);
	reader->prompt = false;
}

bool gpu_reader_stalled(const struct gpu_reader *reader)
{
	return reader->start_error < 0 || (!lane_idle(reader->lane) &&
	                                   lane_duration_ns(reader->lane) > GPU_STALLED_AFTER_MS * NS_PER_MS);
}

void gpu_reader_emit(struct gpu_reader *reader, const struct tick *tick)
{
	bool stalled = gpu_reader_stalled(reader);

	gpu_series_emit(&reader->figures, tick, stalled);
	if (!tick->whole_second || stalled)
		return;
	gpu_incidents_follow(&reader->incidents, reader->figures.out, reader->gpu, &reader->figures.latest,
	                     reader->lost, tick->now_ns);
	for (size_t i = 0; i < reader->use_count; i++) {
		memcpy(reader->uses[i].gpu, reader->gpu, sizeof(reader->gpu));
		output_task_gpu(reader->figures.out, &reader->uses[i]);
	}
}

void gpu_reader_retire(struct gpu_reader *reader)
{
	gpu_series_retire(&reader->figures);
}
