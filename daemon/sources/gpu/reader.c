#include "sources/gpu/reader.h"

#include "base/array.h"
#include "base/clock.h"
#include "sources/gpu/task_use.h"

#include <string.h>
#include <sys/param.h>

#define WAIT_MAX_MS 100
#define OUTDATED_AFTER_MS 5000

static void declare_series(struct gpu_reader *reader)
{
	for (size_t i = 0; i < reader->latest.figures.count; i++) {
		const struct gpu_figure *figure = &reader->latest.figures.items[i];

		if (i == reader->series_count)
			reader->series[reader->series_count++].id =
				output_series(reader->out, gpu_metric(figure->metric),
			                      LABELS(reader->gpu, figure->labels[0], figure->labels[1]));
		if (figure->estimate && !reader->series[i].estimate)
			output_estimate(reader->out, reader->series[i].id);
		reader->series[i].estimate = figure->estimate;
	}
}

/* The lane must be idle. */
static void collect(struct gpu_reader *reader)
{
	const struct gpu_reading *source = reader->source;
	struct gpu_reading *latest = &reader->latest;

	latest->figures.count = source->figures.count;
	memcpy(latest->figures.items, source->figures.items,
	       source->figures.count * sizeof(struct gpu_figure));
	latest->clients_left_out = source->clients_left_out;
	latest->use_count = 0;
	if (ARRAY_RESERVE(reader->uses, reader->use_capacity, source->use_count) == 0)
		for (size_t i = 0; i < source->use_count; i++)
			reader->uses[latest->use_count++] = source->uses[i];
	declare_series(reader);
}

int gpu_reader_open(struct gpu_reader *reader, struct output *out, const char *gpu,
                    const struct lane_job *job, void *data, const struct gpu_reading *source)
{
	*reader = (struct gpu_reader){ .out = out, .lane = lane_new(gpu, job, data), .source = source };
	snprintf(reader->gpu, sizeof(reader->gpu), "%s", gpu);
	return reader->lane ? 0 : -ENOMEM;
}

void gpu_reader_close(struct gpu_reader *reader)
{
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
	if (last_duration_ns > OUTDATED_AFTER_MS * NS_PER_MS)
		gpu_figures_miss_all(&reader->latest.figures, STATE_STALLED);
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

	for (size_t i = 0; i < reader->series_count; i++) {
		const struct gpu_figure *figure = &reader->latest.figures.items[i];
		enum state reason = stalled ? STATE_STALLED : gpu_figure_reason(figure, tick->now_ns);
		double seconds = (double)tick->elapsed_ns / NS_PER_S * figure->coverage;
		int series = reader->series[i].id;

		if (reason != STATE_RUNNING)
			output_missing(reader->out, series, reason);
		else if (gpu_metric(figure->metric)->kind == METRIC_RATE)
			output_rate(reader->out, series, figure->value * seconds, seconds, figure->coverage);
		else
			output_gauge(reader->out, series, figure->value);
	}
	for (size_t i = 0; tick->whole_second && !stalled && i < reader->latest.use_count; i++) {
		memcpy(reader->uses[i].gpu, reader->gpu, sizeof(reader->gpu));
		output_task_gpu(reader->out, &reader->uses[i]);
	}
}

void gpu_reader_retire(struct gpu_reader *reader)
{
	for (size_t i = 0; i < reader->series_count; i++)
		output_retire(reader->out, reader->series[i].id);
}
