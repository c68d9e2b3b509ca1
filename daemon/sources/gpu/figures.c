#include "sources/gpu/figures.h"

#include "base/clock.h"
#include "base/counter.h"
#include "model/possible.h"
#include "sources/gpu/sleep.h"

#include <hwmond/cleanup.h>
#include <string.h>

#define ROUNDING_ERROR 1e-9

static bool label_is(const char *label, const char *wanted)
{
	return strncmp(label, wanted ?: "", GPU_LABEL_MAX - 1) == 0;
}

static struct gpu_figure *find(struct gpu_figures *figures, struct gpu_figure_key key)
{
	for (struct gpu_figure *figure = figures->items; figure < figures->items + figures->count; figure++)
		if (figure->serial && figure->metric == key.metric &&
		    label_is(figure->labels[0], key.first) && label_is(figure->labels[1], key.second))
			return figure;
	return NULL;
}

struct gpu_figure *gpu_figures_declare(struct gpu_figures *figures, struct gpu_figure_key key)
{
	struct gpu_figure *figure = find(figures, key);
	size_t position = 0;

	if (figure)
		return figure;
	while (position < figures->count && figures->items[position].serial)
		position++;
	if (position == GPU_FIGURES_MAX)
		return NULL;
	figures->count += position == figures->count;
	figure = &figures->items[position];
	*figure = (struct gpu_figure){ .metric = key.metric,
		                       .reason = STATE_PENDING,
		                       .serial = ++figures->last_serial };
	snprintf(figure->labels[0], GPU_LABEL_MAX, "%s", key.first ?: "");
	snprintf(figure->labels[1], GPU_LABEL_MAX, "%s", key.second ?: "");
	return figure;
}

static struct gpu_figure *store(struct gpu_figures *figures, struct gpu_figure_key key, double value,
                                bool rough)
{
	struct gpu_figure *figure = gpu_figures_declare(figures, key);
	struct range range = possible_range(gpu_metric(key.metric));

	if (!figure)
		return NULL;
	if (!rough)
		range.slack = ROUNDING_ERROR;
	figure->reason = possible_value(range, &value) ? STATE_RUNNING : STATE_IMPOSSIBLE;
	figure->value = value;
	figure->coverage = 1;
	figure->read_ns = figures->now_ns;
	return figure;
}

void gpu_figures_set(struct gpu_figures *figures, struct gpu_figure_key key, double value)
{
	store(figures, key, value, false);
}

void gpu_figures_set_roughly(struct gpu_figures *figures, struct gpu_figure_key key, double value)
{
	store(figures, key, value, true);
}

void gpu_figures_estimate(struct gpu_figures *figures, struct gpu_figure_key key, double value,
                          double coverage)
{
	struct gpu_figure *figure = store(figures, key, value, true);

	if (!figure)
		return;
	figure->coverage = coverage;
	figure->estimate = true;
}

void gpu_figures_take(struct gpu_figures *figures, struct gpu_figure_key key, enum state reason, double value)
{
	if (reason == STATE_SATURATED)
		gpu_figures_declare(figures, key);
	if (reason == STATE_RUNNING)
		gpu_figures_set(figures, key, value);
	else
		gpu_figures_miss(figures, key, reason);
}

void gpu_figures_count(struct gpu_figures *figures, struct gpu_figure_key key, enum state reason,
                       uint64_t count, double scale)
{
	struct gpu_figure *figure = reason == STATE_RUNNING ? gpu_figures_declare(figures, key) : NULL;
	int64_t now_ns = clock_now_ns(CLOCK_MONOTONIC);
	uint64_t step;

	if (!figure) {
		gpu_figures_take(figures, key, reason, NAN);
		return;
	}
	if (figure->counted_ns == 0)
		figure->reason = STATE_PENDING;
	else if (counter_step(figure->count, count, COUNTER_NEVER_WRAPS, UINT64_MAX, &step))
		store(figures, key, (double)step * scale * NS_PER_S / (double)(now_ns - figure->counted_ns),
		      false);
	else
		figure->reason = STATE_RESET;
	figure->count = count;
	figure->counted_ns = now_ns;
}

void gpu_figures_drop_instances(struct gpu_figures *figures)
{
	for (struct gpu_figure *figure = figures->items; figure < figures->items + figures->count; figure++)
		if (strcmp(gpu_metric(figure->metric)->labels[1] ?: "", "instance") == 0)
			*figure = (struct gpu_figure){ figure->metric };
}

void gpu_figures_set_throttled(struct gpu_figures *figures, unsigned throttles, unsigned known)
{
	static const char *const names[] = { "power", "current", "thermal", "other" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (known >> i & 1)
			gpu_figures_set(figures, FIGURE(GPU_THROTTLED, names[i]), throttles >> i & 1);
}

/* A rate across a gap would pass for that of the last second. */
static void miss(struct gpu_figure *figure, enum state reason)
{
	figure->reason = reason;
	figure->counted_ns = 0;
}

void gpu_figures_miss(struct gpu_figures *figures, struct gpu_figure_key key, enum state reason)
{
	struct gpu_figure *figure = find(figures, key);

	if (figure)
		miss(figure, reason);
}

void gpu_figures_miss_metric(struct gpu_figures *figures, enum gpu_metric metric, enum state reason)
{
	for (size_t i = 0; i < figures->count; i++)
		if (figures->items[i].metric == metric)
			miss(&figures->items[i], reason);
}

void gpu_figures_miss_all(struct gpu_figures *figures, enum state reason)
{
	for (size_t i = 0; i < figures->count; i++)
		miss(&figures->items[i], reason);
}

enum state gpu_figure_reason(const struct gpu_figure *figure, int64_t now_ns)
{
	bool stale = now_ns - figure->read_ns > GPU_FIGURE_LIFE_MS * NS_PER_MS;

	return figure->reason == STATE_RUNNING && stale ? STATE_IDLE : figure->reason;
}

double gpu_figures_value(struct gpu_figures *figures, struct gpu_figure_key key)
{
	const struct gpu_figure *figure = find(figures, key);

	return figure && gpu_figure_reason(figure, figures->now_ns) == STATE_RUNNING ? figure->value : NAN;
}

/* Whether an engine without a value for this reason may well be at work. */
static bool may_hide_work(enum state reason)
{
	return reason == STATE_FAILED || reason == STATE_IMPOSSIBLE || reason == STATE_BUSY ||
	       reason == STATE_RESET;
}

double gpu_figures_sum_up(struct gpu_figures *figures)
{
	const struct gpu_figure *busiest = NULL;
	enum state unknown = STATE_RUNNING;

	for (const struct gpu_figure *item = figures->items; item < figures->items + figures->count; item++) {
		enum state reason = gpu_figure_reason(item, figures->now_ns);

		if (item->metric != GPU_ENGINE_BUSY)
			continue;
		if (reason == STATE_RUNNING && (!busiest || item->value > busiest->value))
			busiest = item;
		else if (unknown == STATE_RUNNING || (may_hide_work(reason) && !may_hide_work(unknown)))
			unknown = reason;
	}
	/* Idle engines say nothing about the whole GPU while another cannot be read. */
	if (busiest ? busiest->value < IDLE_BELOW_RATIO && may_hide_work(unknown)
	            : unknown != STATE_RUNNING) {
		gpu_figures_declare(figures, FIGURE(GPU_BUSY));
		gpu_figures_miss(figures, FIGURE(GPU_BUSY), unknown);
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

void gpu_figures_check_memory(struct gpu_figures *figures)
{
	if (gpu_figures_value(figures, FIGURE(GPU_MEMORY_USED)) >
	    gpu_figures_value(figures, FIGURE(GPU_MEMORY_TOTAL)))
		gpu_figures_miss(figures, FIGURE(GPU_MEMORY_USED), STATE_IMPOSSIBLE);
}

double gpu_possible_memory(double bytes)
{
	return possible_value(possible_range(gpu_metric(GPU_MEMORY_USED)), &bytes) ? bytes : NAN;
}
