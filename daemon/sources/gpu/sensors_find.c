/* Which files each driver has. */
#include "sources/gpu/sensors.h"

#include "base/file.h"
#include "sources/output.h"

#include <stdarg.h>
#include <string.h>

#define HWMON_TEMPERATURES_MAX 24
#define HWMON_FANS_MAX 4
#define MHZ 1e6

#define XE_GT "device/tile0/gt0/"

struct known_file {
	const char *driver;
	const char *path;
	struct gpu_figure_key key;
	double scale;
	bool cumulative;
	bool in_pmu;
};

static const struct known_file known_files[] = {
	{ "i915", "gt_act_freq_mhz", { GPU_FREQUENCY }, MHZ, .in_pmu = true },
	{ "i915", "gt_cur_freq_mhz", { GPU_REQUESTED_FREQUENCY }, MHZ, .in_pmu = true },
	{ "i915", "gt_max_freq_mhz", { GPU_FREQUENCY_LIMIT }, MHZ },
	{ "i915", "gt/gt0/rc6_residency_ms", { GPU_IDLE_RESIDENCY }, 1e-3, true, .in_pmu = true },
	{ "i915", "power/rc6_residency_ms", { GPU_IDLE_RESIDENCY }, 1e-3, true, .in_pmu = true },
	{ "xe", XE_GT "freq0/act_freq", { GPU_FREQUENCY }, MHZ },
	{ "xe", XE_GT "freq0/cur_freq", { GPU_REQUESTED_FREQUENCY }, MHZ },
	{ "xe", XE_GT "freq0/max_freq", { GPU_FREQUENCY_LIMIT }, MHZ },
	{ "xe", XE_GT "gtidle/idle_residency_ms", { GPU_IDLE_RESIDENCY }, 1e-3, true },
	{ "amdgpu", "device/gpu_busy_percent", { GPU_ENGINE_BUSY, "gfx", "render" }, 0.01 },
	{ "amdgpu", "device/vcn_busy_percent", { GPU_ENGINE_BUSY, "vcn", "video" }, 0.01 },
	{ "amdgpu", "device/mem_busy_percent", { GPU_MEMORY_BUSY }, 0.01 },
	{ "amdgpu", "device/mem_info_vram_used", { GPU_MEMORY_USED }, 1 },
	{ "amdgpu", "device/mem_info_vram_total", { GPU_MEMORY_TOTAL }, 1 },
	{ "amdgpu", "device/mem_info_gtt_used", { GPU_SYSTEM_MEMORY_USED }, 1 },
};

struct finder {
	struct gpu_sensors *sensors;
	const struct gpu_sensor_search *search;
	struct gpu_figures *figures;
};

bool gpu_sensors_have(const struct gpu_sensors *sensors, enum gpu_metric metric, const char *first)
{
	for (const struct gpu_sensor *item = sensors->items; item < sensors->items + sensors->count; item++)
		if (item->metric == metric && (!first || strcmp(item->labels[0], first) == 0))
			return true;
	return false;
}

unsigned gpu_sensors_classes(const struct gpu_sensors *sensors)
{
	unsigned classes = 0;

	for (const struct gpu_sensor *item = sensors->items; item < sensors->items + sensors->count; item++)
		for (enum engine_class class = 0; class < ENGINE_CLASS_COUNT; ++class)
			if (item->metric == GPU_ENGINE_BUSY &&
			    strcmp(item->labels[1], engine_class_name(class)) == 0)
				classes |= 1u << class;
	return classes;
}

/* Adds the file if it exists and is the first for its figure. */
PRINTF_LIKE(5, 6)
static void offer(struct finder *finder, struct gpu_figure_key key, double scale, bool cumulative,
                  const char *format, ...)
{
	struct gpu_sensors *sensors = finder->sensors;
	struct gpu_sensor sensor = { .metric = key.metric, .scale = scale, .cumulative = cumulative };
	va_list args;
	int length;

	va_start(args, format);
	length = vsnprintf(sensor.path, sizeof(sensor.path), format, args);
	va_end(args);
	if (length >= (int)sizeof(sensor.path) || sensors->count == GPU_SENSORS_MAX ||
	    gpu_sensors_have(sensors, key.metric, key.first) ||
	    !file_exists(finder->search->card_fd, "%s", sensor.path))
		return;
	snprintf(sensor.labels[0], GPU_LABEL_MAX, "%s", key.first ?: "");
	snprintf(sensor.labels[1], GPU_LABEL_MAX, "%s", key.second ?: "");
	sensors->items[sensors->count++] = sensor;
	gpu_figures_declare(finder->figures, key);
}

static bool driver_is(const struct finder *finder, const char *driver)
{
	return strcmp(finder->search->driver, driver) == 0;
}

static const char *common_sensor_name(const char *label)
{
	static const char *const names[][2] = {
		{ "edge", "gpu" },   { "pkg", "gpu" },     { "junction", "hotspot" },
		{ "mem", "memory" }, { "vram", "memory" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(label, names[i][0]) == 0)
			return names[i][1];
	return label;
}

static void find_temperatures(struct finder *finder, const char *hwmon)
{
	for (int i = 1; i <= HWMON_TEMPERATURES_MAX; i++) {
		char label[GPU_LABEL_MAX];

		if (file_read_text(finder->search->card_fd, label, sizeof(label), "%s/temp%d_label", hwmon,
		                   i) <= 0)
			snprintf(label, sizeof(label), "temp%d", i);
		offer(finder,
		      FIGURE(GPU_TEMPERATURE, strcmp(label, "temp1") ? common_sensor_name(label) : "gpu"),
		      1e-3, false, "%s/temp%d_input", hwmon, i);
	}
}

/* Intel cards count energy: channel 1 for the card, 2 for the chip. Some have a channel 1 that stays at 0. */
static void find_power(struct finder *finder, const char *hwmon)
{
	int card_fd = finder->search->card_fd;
	uint64_t average_uw, energy_uj;

	/* amdgpu can have both files for a chip that answers only for the second. */
	if (file_read_u64(card_fd, &average_uw, "%s/power1_average", hwmon) < 0)
		offer(finder, FIGURE(GPU_POWER), 1e-6, false, "%s/power1_input", hwmon);
	offer(finder, FIGURE(GPU_POWER), 1e-6, false, "%s/power1_average", hwmon);
	if (file_read_u64(card_fd, &energy_uj, "%s/energy1_input", hwmon) < 0 || energy_uj == 0)
		offer(finder, FIGURE(GPU_POWER), 1e-6, true, "%s/energy2_input", hwmon);
	offer(finder, FIGURE(GPU_POWER), 1e-6, true, "%s/energy1_input", hwmon);

	offer(finder, FIGURE(GPU_POWER_LIMIT), 1e-6, false, "%s/power1_max", hwmon);
	offer(finder, FIGURE(GPU_POWER_LIMIT), 1e-6, false, "%s/power1_cap", hwmon);
	if (driver_is(finder, "xe"))
		offer(finder, FIGURE(GPU_POWER_LIMIT), 1e-6, false, "%s/power2_max", hwmon);
}

static void find_in_hwmon(struct finder *finder, int number)
{
	bool amd = driver_is(finder, "amdgpu") || driver_is(finder, "radeon");
	char hwmon[40], name[32];
	int64_t millidegrees;

	snprintf(hwmon, sizeof(hwmon), "device/hwmon/hwmon%d", number);
	/* A driver with hwmon's older interface keeps the files with the parent device. */
	if (file_exists(finder->search->card_fd, "%s/device/name", hwmon) &&
	    !file_exists(finder->search->card_fd, "%s/name", hwmon))
		snprintf(hwmon, sizeof(hwmon), "device/hwmon/hwmon%d/device", number);
	/* i915 adds a device for each tile, which would pass a part off as the whole. */
	if (file_read_text(finder->search->card_fd, name, sizeof(name), "%s/name", hwmon) > 0 &&
	    strstr(name, "_gt"))
		return;

	find_temperatures(finder, hwmon);
	find_power(finder, hwmon);
	for (int i = 0; i < HWMON_FANS_MAX; i++)
		offer(finder, FIGURE(GPU_FAN_SPEED, LABEL_NUMBER(i)), 1, false, "%s/fan%d_input", hwmon,
		      i + 1);
	if (!amd)
		return;
	if (file_read_i64(finder->search->card_fd, &millidegrees, "%s/temp2_crit", hwmon) == 0)
		finder->sensors->hotspot_limit_celsius = (double)millidegrees * 1e-3;
	offer(finder, FIGURE(GPU_FAN_DUTY, "0"), 1 / 255.0, false, "%s/pwm1", hwmon);
	offer(finder, FIGURE(GPU_FREQUENCY), 1, false, "%s/freq1_input", hwmon);
	offer(finder, FIGURE(GPU_MEMORY_FREQUENCY), 1, false, "%s/freq2_input", hwmon);
}

static void find_in_subsystems(struct finder *finder)
{
	AUTO(closedir) DIR *hwmons = file_list(finder->search->card_fd, "device/hwmon");
	AUTO(closedir) DIR *governors = file_list(finder->search->card_fd, "device/devfreq");

	FOREACH_DIRENT(entry, hwmons)
		find_in_hwmon(finder, parse_numbered_name(entry->d_name, "hwmon"));
	FOREACH_DIRENT(entry, governors) {
		offer(finder, FIGURE(GPU_FREQUENCY), 1, false, "device/devfreq/%s/cur_freq", entry->d_name);
		offer(finder, FIGURE(GPU_FREQUENCY_LIMIT), 1, false, "device/devfreq/%s/max_freq",
		      entry->d_name);
	}
}

static bool has_vendor(int card_fd, const char *directory, uint16_t vendor_id)
{
	uint64_t found;

	return file_read_u64(card_fd, &found, "%s/vendor", directory) == 0 && found == vendor_id;
}

/*
 * Intel and AMD cards have a PCIe switch of their own, behind which the GPU sees a made-up link such as
 * 2.5 GT/s x1. The link to the slot is that of the switch's upstream port, two levels up.
 */
static const char *find_link(const struct gpu_sensor_search *search)
{
	int fd = search->card_fd;

	if (has_vendor(fd, "device/..", search->vendor_id) &&
	    has_vendor(fd, "device/../..", search->vendor_id) && file_exists(fd, "device/../../../vendor"))
		return "device/../..";
	return file_exists(fd, "device/current_link_speed") ? "device" : NULL;
}

static void find_throttles(struct gpu_sensors *sensors, int card_fd)
{
	static const char *const places[][2] = {
		{ "gt/gt0/throttle_reason_status", "gt/gt0/throttle_reason_" },
		{ XE_GT "freq0/throttle/status", XE_GT "freq0/throttle/reason_" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (file_exists(card_fd, "%s", places[i][0])) {
			sensors->throttle_status = places[i][0];
			sensors->throttle_prefix = places[i][1];
		}
	}
}

void gpu_sensors_find(struct gpu_sensors *sensors, const struct gpu_sensor_search *search,
                      struct gpu_figures *figures)
{
	struct finder finder = { sensors, search, figures };

	memset(sensors, 0, sizeof(*sensors));
	for (const struct known_file *file = known_files; file < known_files + ARRAY_SIZE(known_files);
	     file++)
		if (driver_is(&finder, file->driver) && !(file->in_pmu && search->has_pmu))
			offer(&finder, file->key, file->scale, file->cumulative, "%s", file->path);
	find_in_subsystems(&finder);
	find_throttles(sensors, search->card_fd);
	sensors->link_directory = find_link(search);
	sensors->has_amd_metrics = file_exists(search->card_fd, "device/gpu_metrics");
}
