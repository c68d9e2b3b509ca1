/* Turns the files that were found into figures. */
#include "sources/gpu/sensors.h"

#include "base/clock.h"
#include "base/counter.h"
#include "base/file.h"
#include "model/possible.h"

#include <string.h>

static enum state reason_for(int error)
{
	switch (-error) {
	case ENOENT:
	case ENODEV:
		return STATE_ABSENT;
	case EACCES:
		return STATE_DENIED;
	case EOPNOTSUPP:
	case ENODATA:
		return STATE_UNSUPPORTED;
	case EPERM: /* amdgpu, during a reset */
	case EBUSY:
	case EAGAIN: /* xe, likewise */
		return STATE_RESET;
	default:
		return STATE_FAILED;
	}
}

static bool changes_fast(enum gpu_metric metric)
{
	return metric == GPU_ENGINE_BUSY || metric == GPU_MEMORY_BUSY || metric == GPU_IDLE_RESIDENCY ||
	       metric == GPU_FREQUENCY || metric == GPU_REQUESTED_FREQUENCY || metric == GPU_POWER;
}

/* The drivers widen their counters to 64 bits, so one that falls was reset. */
static enum state decode_growth(struct gpu_sensor *sensor, uint64_t raw, double *ret)
{
	int64_t now_ns = clock_now_ns(CLOCK_MONOTONIC), before_ns = sensor->last_ns;
	double seconds = (double)(now_ns - before_ns) / NS_PER_S;
	uint64_t before = sensor->last, step;

	sensor->last = raw;
	sensor->last_ns = now_ns;
	if (before_ns == 0 || now_ns == before_ns)
		return STATE_PENDING;
	if (!counter_step(before, raw, COUNTER_NEVER_WRAPS, UINT64_MAX, &step))
		return STATE_RESET;
	/* A card that has no energy meter can still have the file. */
	if (raw == 0 && sensor->metric == GPU_POWER)
		return STATE_IMPOSSIBLE;
	*ret = (double)step * sensor->scale / seconds;
	return STATE_RUNNING;
}

static void take_number(struct gpu_sensor *sensor, struct gpu_figure_key key, int64_t raw,
                        struct gpu_figures *figures)
{
	double rate = NAN;
	enum state state = sensor->cumulative ? decode_growth(sensor, (uint64_t)raw, &rate) : STATE_RUNNING;

	if (raw == 0 && sensor->metric == GPU_POWER_LIMIT)
		state = STATE_DISABLED;
	if (state != STATE_RUNNING)
		gpu_figures_miss(figures, key, state);
	else if (sensor->cumulative)
		gpu_figures_set_roughly(figures, key, rate);
	else
		gpu_figures_set(figures, key, (double)raw * sensor->scale);
}

static int read_sensor(struct gpu_sensor *sensor, int card_fd, struct gpu_figures *figures)
{
	struct gpu_figure_key key = { sensor->metric, sensor->labels[0], sensor->labels[1] };
	int64_t raw;
	int r = file_read_i64(card_fd, &raw, "%s", sensor->path);

	if (r < 0) {
		gpu_figures_miss(figures, key, reason_for(r));
		sensor->last_ns = 0;
	} else {
		take_number(sensor, key, raw, figures);
	}
	return r;
}

/*
 * An integrated GPU has these files too, and they say "Unknown" and 0 or 255. So does a card that has fallen
 * off the bus, with 63 lanes. A series therefore begins only with a value that can be true.
 */
static void take_link(struct gpu_figures *figures, enum gpu_metric metric, int error, double value)
{
	if (error >= 0 && possible_value(possible_range(gpu_metric(metric)), &value))
		gpu_figures_set(figures, FIGURE(metric), value);
	else
		gpu_figures_miss(figures, FIGURE(metric), error < 0 ? reason_for(error) : STATE_IMPOSSIBLE);
}

static void read_link(const char *directory, int card_fd, struct gpu_figures *figures)
{
	char text[32] = "", *unit = text;
	int r = file_read_text(card_fd, text, sizeof(text), "%s/current_link_speed", directory);
	double speed = r < 0 ? NAN : strtod(text, &unit);
	uint64_t lanes = 0;

	take_link(figures, GPU_PCIE_SPEED, r, strncmp(unit, " GT/s", 5) == 0 ? speed * 1e9 : NAN);
	r = file_read_u64(card_fd, &lanes, "%s/current_link_width", directory);
	take_link(figures, GPU_PCIE_LANES, r, (double)lanes);
}

static void read_intel_throttles(const struct gpu_sensors *sensors, int card_fd, struct gpu_figures *figures)
{
	static const struct {
		const char *name;
		enum gpu_throttle throttle;
	} reasons[] = {
		{ "pl1", GPU_THROTTLE_POWER },       { "pl2", GPU_THROTTLE_POWER },
		{ "pl4", GPU_THROTTLE_POWER },       { "vr_tdc", GPU_THROTTLE_CURRENT },
		{ "thermal", GPU_THROTTLE_THERMAL }, { "prochot", GPU_THROTTLE_THERMAL },
		{ "ratl", GPU_THROTTLE_THERMAL },    { "vr_thermalert", GPU_THROTTLE_THERMAL },
	};
	unsigned throttles = 0;
	uint64_t any, holds;
	int r = file_read_u64(card_fd, &any, "%s", sensors->throttle_status);

	if (r < 0) {
		gpu_figures_miss_metric(figures, GPU_THROTTLED, reason_for(r));
		return;
	}
	for (size_t i = 0; any && i < ARRAY_SIZE(reasons); i++)
		if (file_read_u64(card_fd, &holds, "%s%s", sensors->throttle_prefix, reasons[i].name) == 0 &&
		    holds)
			throttles |= reasons[i].throttle;
	gpu_figures_set_throttled(figures, any && !throttles ? GPU_THROTTLE_OTHER : throttles,
	                          GPU_THROTTLE_ALL);
}

static void take_throttle_count(struct gpu_figures *figures, const char *cause, uint32_t before, uint32_t now)
{
	uint64_t step;

	if (counter_step(before, now, COUNTER_BITS(32), COUNTER_BITS(30), &step))
		gpu_figures_set(figures, FIGURE(GPU_THROTTLED, cause), step > 0);
	else
		gpu_figures_miss(figures, FIGURE(GPU_THROTTLED, cause), STATE_RESET);
}

static void take_amd_throttles(const struct amd_metrics *now, const struct amd_metrics *before,
                               struct gpu_figures *figures)
{
	if (now->has_throttles) {
		gpu_figures_set_throttled(figures, now->throttles, GPU_THROTTLE_ALL);
	} else if (now->has_throttle_counts && before->has_throttle_counts) {
		take_throttle_count(figures, "power", before->power_throttle_count,
		                    now->power_throttle_count);
		take_throttle_count(figures, "thermal", before->thermal_throttle_count,
		                    now->thermal_throttle_count);
	}
}

/* The units in this table vary between chips, so a figure that has a file of its own is taken from there. */
static void read_amd_metrics(struct gpu_sensors *sensors, int card_fd, struct gpu_figures *figures)
{
	static const struct gpu_figure_key keys[AMD_VALUE_COUNT] = {
		[AMD_BUSY_RATIO] = { GPU_ENGINE_BUSY, "gfx", "render" },
		[AMD_MEMORY_BUSY_RATIO] = { GPU_MEMORY_BUSY },
		[AMD_POWER_WATTS] = { GPU_POWER },
		[AMD_FREQUENCY_HERTZ] = { GPU_FREQUENCY },
		[AMD_MEMORY_FREQUENCY_HERTZ] = { GPU_MEMORY_FREQUENCY },
		[AMD_EDGE_CELSIUS] = { GPU_TEMPERATURE, "gpu" },
		[AMD_HOTSPOT_CELSIUS] = { GPU_TEMPERATURE, "hotspot" },
		[AMD_MEMORY_CELSIUS] = { GPU_TEMPERATURE, "memory" },
	};
	struct amd_metrics metrics = { 0 };
	int r = amd_metrics_load(card_fd, "device/gpu_metrics", sensors->hotspot_limit_celsius, &metrics);
	enum state links = r < 0 ? reason_for(r) : metrics.has_links ? STATE_RUNNING : STATE_UNSUPPORTED;

	for (enum amd_value which = 0; which < AMD_VALUE_COUNT; which++) {
		if (gpu_sensors_have(sensors, keys[which].metric, keys[which].first))
			continue;
		if (r < 0 || isnan(metrics.values[which]))
			gpu_figures_miss(figures, keys[which], r < 0 ? reason_for(r) : STATE_UNSUPPORTED);
		else
			gpu_figures_set(figures, keys[which], metrics.values[which]);
	}
	gpu_figures_miss_metric(figures, GPU_THROTTLED, r < 0 ? reason_for(r) : STATE_PENDING);
	take_amd_throttles(&metrics, &sensors->last_amd_metrics, figures);
	gpu_figures_count(figures, FIGURE(GPU_LINK_BYTES, "rx"), links, metrics.link_read_kib, 1024);
	gpu_figures_count(figures, FIGURE(GPU_LINK_BYTES, "tx"), links, metrics.link_written_kib, 1024);
	sensors->last_amd_metrics = metrics;
}

unsigned gpu_sensors_read(struct gpu_sensors *sensors, int card_fd, bool everything,
                          struct gpu_figures *figures)
{
	unsigned failures = 0;

	for (struct gpu_sensor *item = sensors->items; item < sensors->items + sensors->count; item++)
		if (everything || changes_fast(item->metric))
			failures += read_sensor(item, card_fd, figures) < 0;
	if (!everything)
		return failures;
	gpu_figures_check_memory(figures);
	if (sensors->link_directory)
		read_link(sensors->link_directory, card_fd, figures);
	if (sensors->throttle_status)
		read_intel_throttles(sensors, card_fd, figures);
	if (sensors->has_amd_metrics)
		read_amd_metrics(sensors, card_fd, figures);
	return failures;
}

void gpu_sensors_forget(struct gpu_sensors *sensors)
{
	for (size_t i = 0; i < sensors->count; i++)
		sensors->items[i].last_ns = 0;
	sensors->last_amd_metrics.has_throttle_counts = false;
}
