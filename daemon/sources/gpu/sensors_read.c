/* Turns the files that were found into figures. */
#include "sources/gpu/sensors.h"

#include "base/clock.h"
#include "base/file.h"

#include <fcntl.h>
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

static enum state decode_growth(struct gpu_sensor *sensor, int64_t raw, double *ret)
{
	int64_t now_ns = clock_now_ns(CLOCK_MONOTONIC), before = sensor->last, before_ns = sensor->last_ns;

	sensor->last = raw;
	sensor->last_ns = now_ns;
	if (before_ns == 0 || now_ns == before_ns)
		return STATE_PENDING;
	if (raw < before)
		return STATE_RESET;
	*ret = (double)(raw - before) * sensor->scale * NS_PER_S / (double)(now_ns - before_ns);
	return STATE_RUNNING;
}

static enum state decode(struct gpu_sensor *sensor, int64_t raw, double *ret)
{
	if (raw < 0 && sensor->metric != GPU_TEMPERATURE)
		return STATE_FAILED;
	if (sensor->cumulative)
		return decode_growth(sensor, raw, ret);
	if (raw == 0 && sensor->metric == GPU_POWER_LIMIT)
		return STATE_DISABLED;
	*ret = (double)raw * sensor->scale;
	return *ret > 1.001 && strcmp(gpu_metrics[sensor->metric].unit, "ratio") == 0 ? STATE_FAILED
	                                                                              : STATE_RUNNING;
}

static int read_sensor(struct gpu_sensor *sensor, int card_fd, struct gpu_figures *figures)
{
	struct gpu_figure_key key = { sensor->metric, sensor->labels[0], sensor->labels[1] };
	double value = NAN;
	enum state state;
	int64_t raw;
	int r = file_read_i64(card_fd, &raw, "%s", sensor->path);

	state = r < 0 ? reason_for(r) : decode(sensor, raw, &value);
	if (state == STATE_RUNNING)
		gpu_figures_set(figures, key, value);
	else
		gpu_figures_miss(figures, key, state);
	if (r < 0)
		sensor->last_ns = 0;
	return r;
}

/* An integrated GPU has these files too, and they say "Unknown" and 0. */
static void read_link(const char *directory, int card_fd, struct gpu_figures *figures)
{
	char text[32], *unit = text;
	double speed = 0;
	uint64_t lanes;

	if (file_read_text(card_fd, text, sizeof(text), "%s/current_link_speed", directory) > 0)
		speed = strtod(text, &unit);
	if (speed > 0 && strncmp(unit, " GT/s", 5) == 0)
		gpu_figures_set(figures, FIGURE(GPU_PCIE_SPEED), speed * 1e9);
	else
		gpu_figures_miss(figures, FIGURE(GPU_PCIE_SPEED), STATE_FAILED);

	if (file_read_u64(card_fd, &lanes, "%s/current_link_width", directory) == 0 && lanes > 0 &&
	    lanes <= 32)
		gpu_figures_set(figures, FIGURE(GPU_PCIE_LANES), (double)lanes);
	else
		gpu_figures_miss(figures, FIGURE(GPU_PCIE_LANES), STATE_FAILED);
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

static int load_amd_metrics(int card_fd, struct amd_metrics *ret)
{
	AUTO_CLOSE int fd = file_open(card_fd, O_RDONLY, "device/gpu_metrics");
	uint8_t table[AMD_METRICS_SIZE_MAX];
	ssize_t size;

	if (fd < 0)
		return fd;
	size = read(fd, table, sizeof(table));
	return size < 0 ? -errno : amd_metrics_decode(table, (size_t)size, ret);
}

static void take_amd_throttles(const struct amd_metrics *now, const struct amd_metrics *before,
                               struct gpu_figures *figures)
{
	if (now->has_throttles) {
		gpu_figures_set_throttled(figures, now->throttles, GPU_THROTTLE_ALL);
	} else if (now->has_throttle_counts && before->has_throttle_counts) {
		gpu_figures_set(figures, FIGURE(GPU_THROTTLED, "power"),
		                now->power_throttle_count != before->power_throttle_count);
		gpu_figures_set(figures, FIGURE(GPU_THROTTLED, "thermal"),
		                now->thermal_throttle_count != before->thermal_throttle_count);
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
	int r = load_amd_metrics(card_fd, &metrics);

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
