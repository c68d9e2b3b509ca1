#include "sources/gpu/figures.h"

#include "base/clock.h"

#include <string.h>

static bool label_is(const char *label, const char *wanted)
{
	return strncmp(label, wanted ?: "", GPU_LABEL_MAX - 1) == 0;
}

struct gpu_figure *gpu_figures_find(struct gpu_figures *figures, struct gpu_figure_key key)
{
	for (struct gpu_figure *figure = figures->items; figure < figures->items + figures->count; figure++)
		if (figure->metric == key.metric && label_is(figure->labels[0], key.first) &&
		    label_is(figure->labels[1], key.second))
			return figure;
	return NULL;
}

struct gpu_figure *gpu_figures_declare(struct gpu_figures *figures, struct gpu_figure_key key)
{
	struct gpu_figure *figure = gpu_figures_find(figures, key);

	if (figure || figures->count == GPU_FIGURES_MAX)
		return figure;
	figure = &figures->items[figures->count++];
	*figure = (struct gpu_figure){ .metric = key.metric, .reason = STATE_PENDING };
	snprintf(figure->labels[0], GPU_LABEL_MAX, "%s", key.first ?: "");
	snprintf(figure->labels[1], GPU_LABEL_MAX, "%s", key.second ?: "");
	figure->series = output_series(figures->out, &gpu_metrics[key.metric],
	                               LABELS(figures->gpu, figure->labels[0], figure->labels[1]));
	return figure;
}

static struct gpu_figure *store(struct gpu_figures *figures, struct gpu_figure_key key, double value)
{
	struct gpu_figure *figure = gpu_figures_declare(figures, key);

	if (!figure)
		return NULL;
	figure->value = value > 1 && strcmp(gpu_metrics[key.metric].unit, "ratio") == 0 ? 1 : value;
	figure->reason = isfinite(value) ? STATE_RUNNING : STATE_FAILED;
	figure->coverage = 1;
	figure->read_ns = figures->now_ns;
	return figure;
}

void gpu_figures_set(struct gpu_figures *figures, struct gpu_figure_key key, double value)
{
	store(figures, key, value);
}

void gpu_figures_estimate(struct gpu_figures *figures, struct gpu_figure_key key, double value,
                          double coverage)
{
	struct gpu_figure *figure = store(figures, key, value);

	if (!figure)
		return;
	figure->coverage = coverage;
	if (!figure->estimate)
		output_estimate(figures->out, figure->series);
	figure->estimate = true;
}

void gpu_figures_set_throttled(struct gpu_figures *figures, unsigned throttles, unsigned known)
{
	static const char *const names[] = { "power", "current", "thermal", "other" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (known >> i & 1)
			gpu_figures_set(figures, FIGURE(GPU_THROTTLED, names[i]), throttles >> i & 1);
}

void gpu_figures_miss(struct gpu_figures *figures, struct gpu_figure_key key, enum state reason)
{
	struct gpu_figure *figure = gpu_figures_find(figures, key);

	if (figure)
		figure->reason = reason;
}

void gpu_figures_miss_metric(struct gpu_figures *figures, enum gpu_metric metric, enum state reason)
{
	for (size_t i = 0; i < figures->count; i++)
		if (figures->items[i].metric == metric)
			figures->items[i].reason = reason;
}

void gpu_figures_miss_all(struct gpu_figures *figures, enum state reason)
{
	for (size_t i = 0; i < figures->count; i++)
		figures->items[i].reason = reason;
}

static enum state reason_now(const struct gpu_figure *figure, int64_t now_ns)
{
	bool stale = now_ns - figure->read_ns > GPU_FIGURE_LIFE_MS * NS_PER_MS;

	return figure->reason == STATE_RUNNING && stale ? STATE_IDLE : figure->reason;
}

double gpu_figures_sum_up(struct gpu_figures *figures)
{
	const struct gpu_figure *busiest = NULL, *unknown = NULL;

	for (const struct gpu_figure *item = figures->items; item < figures->items + figures->count; item++) {
		if (item->metric != GPU_ENGINE_BUSY)
			continue;
		if (reason_now(item, figures->now_ns) != STATE_RUNNING)
			unknown = unknown ?: item;
		else if (!busiest || item->value > busiest->value)
			busiest = item;
	}
	/* Idle engines say nothing about the whole GPU while another cannot be read. */
	if (unknown && (!busiest || (busiest->value == 0 && unknown->reason == STATE_FAILED))) {
		gpu_figures_declare(figures, FIGURE(GPU_BUSY));
		gpu_figures_miss(figures, FIGURE(GPU_BUSY), reason_now(unknown, figures->now_ns));
		return NAN;
	}
	if (!busiest)
		return NAN;
	if (busiest->estimate && busiest->value > 0)
		gpu_figures_estimate(figures, FIGURE(GPU_BUSY), busiest->value, 1);
	else
		gpu_figures_set(figures, FIGURE(GPU_BUSY), busiest->value);
	return busiest->value;
}

void gpu_figures_emit(struct gpu_figures *figures, const struct tick *tick)
{
	for (const struct gpu_figure *item = figures->items; item < figures->items + figures->count; item++) {
		enum state reason = reason_now(item, tick->now_ns);
		double seconds = (double)tick->elapsed_ns / NS_PER_S * item->coverage;

		if (reason != STATE_RUNNING)
			output_missing(figures->out, item->series, reason);
		else if (gpu_metrics[item->metric].kind == METRIC_RATE)
			output_rate(figures->out, item->series, item->value * seconds, seconds,
			            item->coverage);
		else
			output_gauge(figures->out, item->series, item->value);
	}
}

void gpu_figures_retire(struct gpu_figures *figures)
{
	for (size_t i = 0; i < figures->count; i++)
		output_retire(figures->out, figures->items[i].series);
	figures->count = 0;
}
