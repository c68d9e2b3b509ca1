#include "sources/gpu/series.h"

#include "base/clock.h"

#include <string.h>

static void retire(struct gpu_series *series, size_t position)
{
	if (series->items[position].serial)
		output_retire(series->out, series->items[position].id);
	memset(&series->items[position], 0, sizeof(*series->items));
}

static void declare(struct gpu_series *series)
{
	for (size_t i = 0; series->out && i < series->latest.count; i++) {
		const struct gpu_figure *figure = &series->latest.items[i];

		if (series->items[i].serial != figure->serial) {
			retire(series, i);
			series->items[i].serial = figure->serial;
			if (figure->serial)
				series->items[i].id = output_series(
					series->out, gpu_metric(figure->metric),
					LABELS(series->gpu, figure->labels[0], figure->labels[1]));
		}
		if (figure->serial && figure->estimate && !series->items[i].estimate)
			output_estimate(series->out, series->items[i].id);
		series->items[i].estimate = figure->estimate;
	}
}

void gpu_series_attach(struct gpu_series *series, struct output *out)
{
	series->out = out;
	memset(series->items, 0, sizeof(series->items));
	gpu_figures_miss_all(&series->latest, STATE_PENDING);
	declare(series);
}

void gpu_series_take(struct gpu_series *series, const struct gpu_figures *figures)
{
	series->latest.count = figures->count;
	memcpy(series->latest.items, figures->items, figures->count * sizeof(*figures->items));
	declare(series);
}

void gpu_series_emit(const struct gpu_series *series, const struct tick *tick, bool stalled)
{
	for (size_t i = 0; i < series->latest.count; i++) {
		const struct gpu_figure *figure = &series->latest.items[i];
		enum state reason = stalled ? STATE_STALLED : gpu_figure_reason(figure, tick->now_ns);
		double seconds = (double)tick->elapsed_ns / NS_PER_S * figure->coverage;
		int id = series->items[i].id;

		if (!series->items[i].serial)
			continue;
		if (reason != STATE_RUNNING)
			output_missing(series->out, id, reason);
		else if (gpu_metric(figure->metric)->kind == METRIC_RATE)
			output_rate(series->out, id, figure->value * seconds, seconds, figure->coverage);
		else
			output_gauge(series->out, id, figure->value);
	}
}

void gpu_series_retire(struct gpu_series *series)
{
	for (size_t i = 0; i < series->latest.count; i++)
		retire(series, i);
}
