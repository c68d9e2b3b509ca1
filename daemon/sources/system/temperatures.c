/* Temperatures from hwmon. Reading a sensor can wake its device, so GPUs are left out and sleepers alone. */
#include "base/file.h"
#include "sources/system/probes.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#define SENSORS_MAX 512
#define CHIP_SENSORS_MAX 256
#define ANCESTORS_MAX 16
#define NAME_TEXT_MAX 64

struct chip {
	int fd;
	char name[NAME_TEXT_MAX];
	char device[LABEL_VALUE_MAX];
	char power_path[128]; /* of the nearest device with runtime power management, or empty */
	char labels[CHIP_SENSORS_MAX][NAME_TEXT_MAX];
	size_t label_count;
};

static bool is_gpu(int chip_fd, const char *device)
{
	uint64_t class;

	/* PCI base class 3 is a display controller. */
	return file_exists(chip_fd, "%s/drm", device) ||
	       (file_read_u64(chip_fd, &class, "%s/class", device) == 0 && class >> 16 == 3);
}

/* Walks up from the chip's device, since a sensor can sit on a GPU's own I2C bus. False if it does. */
static bool inspect_ancestors(struct chip *chip)
{
	char device[sizeof("device") + ANCESTORS_MAX * sizeof("/..")] = "device", status[16];
	char *end = device + strlen(device);

	for (int depth = 0; depth < ANCESTORS_MAX && file_exists(chip->fd, "%s", device); depth++) {
		/* Stop at /sys/devices. */
		if (file_exists(chip->fd, "%s/../devices/system", device))
			break;
		if (is_gpu(chip->fd, device))
			return false;
		if (!chip->power_path[0] &&
		    file_read_text(chip->fd, status, sizeof(status), "%s/power/runtime_status", device) > 0 &&
		    strcmp(status, "unsupported") != 0)
			snprintf(chip->power_path, sizeof(chip->power_path), "%s/power/runtime_status",
			         device);
		end = stpcpy(end, "/..");
	}
	return true;
}

/* The numbers in /sys/class/hwmon change from boot to boot, so the device names the chip where it has one. */
static void name_device(struct chip *chip, const char *entry)
{
	char target[PATH_MAX];
	const char *name = entry;

	if (file_read_link(chip->fd, target, sizeof(target), "device") > 0)
		name = strrchr(target, '/') ? strrchr(target, '/') + 1 : target;
	snprintf(chip->device, sizeof(chip->device), "%.*s", (int)sizeof(chip->device) - 1, name);
}

/* The sensor's own label, unless it has none or shares it with another. */
static const char *name_sensor(struct chip *chip, int number)
{
	char *label = chip->labels[chip->label_count];
	bool usable = file_read_text(chip->fd, label, NAME_TEXT_MAX, "temp%d_label", number) > 0;

	for (size_t i = 0; usable && i < chip->label_count; i++)
		usable = strcmp(chip->labels[i], label) != 0;
	if (!usable)
		snprintf(label, NAME_TEXT_MAX, "temp%d", number);
	chip->label_count++;
	return label;
}

/* The N of "tempN_input", or -1. */
static int sensor_number(const char *file)
{
	const char *suffix = strchr(file, '_');
	char stem[16];

	if (!suffix || strcmp(suffix, "_input") != 0)
		return -1;
	snprintf(stem, sizeof(stem), "%.*s", (int)(suffix - file), file);
	return parse_numbered_name(stem, "temp");
}

static void add_sensor(const struct collector_context *context, struct probes *probes, struct chip *chip,
                       int number)
{
	AUTO_CLOSE int fd = file_open(chip->fd, O_RDONLY, "temp%d_input", number);
	AUTO_CLOSE int power_fd =
		chip->power_path[0] ? file_open(chip->fd, O_RDONLY, "%s", chip->power_path) : -1;
	int series;

	if (fd < 0 || (chip->power_path[0] && power_fd < 0))
		return;
	series = output_series(context->out, &system_metrics[SYSTEM_TEMPERATURE],
	                       LABELS(chip->name, chip->device, name_sensor(chip, number)));
	probes_add(probes, series, take_fd(&fd), take_fd(&power_fd));
}

static void add_chip(const struct collector_context *context, struct probes *probes, const char *entry)
{
	AUTO(closedir) DIR *dir = file_list(context->root_fd, "sys/class/hwmon/%s", entry);
	struct chip chip = { .fd = dir ? dirfd(dir) : -1 };
	struct cpuset numbers = { 0 }; /* as an ordered set, so that labels do not depend on the listing */

	if (file_read_text(chip.fd, chip.name, sizeof(chip.name), "name") <= 0 ||
	    collector_ignores("amdgpu radeon nouveau i915* xe", chip.name) ||
	    collector_ignores(context->settings->ignore_sensors, chip.name) || !inspect_ancestors(&chip))
		return;
	name_device(&chip, entry);
	FOREACH_DIRENT(file, dir)
		cpuset_add(&numbers, sensor_number(file->d_name));
	FOREACH_CPU(number, &numbers)
		if (chip.label_count < CHIP_SENSORS_MAX && probes_count(probes) < SENSORS_MAX)
			add_sensor(context, probes, &chip, number);
}

static void *temperatures_open(const struct collector_context *context)
{
	const struct system_settings *settings = context->settings;
	AUTO(closedir)
	DIR *dir = settings->temperatures ? file_list(context->root_fd, "sys/class/hwmon") : NULL;
	struct probes *probes =
		dir ? probes_new(context->out, 1e-3, settings->temperature_interval_ms) : NULL;

	if (!probes)
		return NULL;
	FOREACH_DIRENT(entry, dir)
		add_chip(context, probes, entry->d_name);
	return probes_finish(probes);
}

const struct collector collector_temperatures = { "temperatures", temperatures_open, probes_sample,
	                                          probes_close };
