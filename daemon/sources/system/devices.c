#include "sources/system/devices.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "sources/system/lines.h"

#include <fcntl.h>
#include <string.h>

struct device {
	struct device_row row;
	uint64_t before[DEVICE_COUNTERS_MAX];
	bool used, hardware;
	bool has_now, has_before;
	unsigned misses;
	int series[DEVICE_SERIES_MAX];
};

struct devices {
	const struct collector_context *context;
	const struct device_table *table;
	const char *ignore;
	int fd;
	char disk[DEVICE_NAME_MAX]; /* the last row that was no partition */
	double admissions;          /* how many more virtual devices may get in now */
	double seconds_to_search;
	struct map by_name;
	size_t limit, end; /* no slot from `end` on is used */
	struct device slots[];
};

static uint64_t name_key(const char *name)
{
	return map_hash(name, strlen(name));
}

static void retire(struct devices *devices, struct device *device)
{
	for (size_t i = 0; i < devices->table->series_count; i++)
		output_retire(devices->context->out, device->series[i]);
	map_remove(&devices->by_name, name_key(device->row.name));
	device->used = false;
}

/* A free slot. For hardware, a virtual device's will do. */
static struct device *find_slot(struct devices *devices, bool hardware)
{
	struct device *virtual = NULL;

	for (struct device *device = devices->slots; device < devices->slots + devices->limit; device++) {
		if (!device->used)
			return device;
		if (!device->hardware)
			virtual = device;
	}
	if (!hardware || !virtual)
		return NULL;
	retire(devices, virtual);
	return virtual;
}

static void consider(struct devices *devices, const struct device_row *row)
{
	const struct device_table *table = devices->table;
	bool open_to_all = devices->admissions >= 1 && devices->by_name.count < devices->limit, hardware;
	struct device *device;

	if ((!open_to_all && devices->seconds_to_search > 0) || collector_ignores(devices->ignore, row->name))
		return;
	hardware = file_exists(devices->context->root_fd, "sys/class/%s/%s/device", table->class, row->name);
	device = open_to_all || hardware ? find_slot(devices, hardware) : NULL;
	if (!device || map_put(&devices->by_name, name_key(row->name), device) < 0)
		return;
	*device = (struct device){ .row = *row, .used = true, .hardware = hardware, .has_now = true };
	for (size_t i = 0; i < table->series_count; i++)
		device->series[i] =
			output_series(devices->context->out, &system_metrics[table->series[i].metric],
		                      LABELS(row->name, table->series[i].direction));
	devices->admissions -= !hardware;
	if (device >= devices->slots + devices->end)
		devices->end = device - devices->slots + 1;
}

static bool take_line(const char *line, void *userdata)
{
	static const uint64_t zeros[DEVICE_COUNTERS_MAX];
	struct devices *devices = userdata;
	struct device_row row;
	struct device *device;

	if (!devices->table->parse(line, &row))
		return true;
	if (devices->table->has_partitions) {
		if (proc_is_partition(row.name, devices->disk))
			return true;
		memcpy(devices->disk, row.name, sizeof(row.name));
	}
	/* Some drivers show zeros while the link is down, and the old totals after: that is no baseline. */
	if (memcmp(row.counters, zeros, sizeof(zeros)) == 0)
		return true;
	device = map_get(&devices->by_name, name_key(row.name));
	if (!device) {
		consider(devices, &row);
	} else if (strcmp(device->row.name, row.name) == 0) {
		device->row = row;
		device->has_now = true;
	}
	return true;
}

static int read_table(struct devices *devices)
{
	int r;

	for (struct device *device = devices->slots; device < devices->slots + devices->end; device++) {
		memcpy(device->before, device->row.counters, sizeof(device->before));
		device->has_before = device->has_now;
		device->has_now = false;
	}
	devices->disk[0] = '\0';
	r = lines_read(devices->fd, take_line, devices);
	if (devices->seconds_to_search <= 0)
		devices->seconds_to_search = DEVICE_SEARCH_SECONDS;
	return r;
}

static enum state device_state(const struct device *device)
{
	if (!device->has_now)
		return STATE_ABSENT;
	if (!device->has_before)
		return device->misses > 0 ? STATE_RESET : STATE_PENDING;
	for (size_t i = 0; i < DEVICE_COUNTERS_MAX; i++)
		if (device->row.counters[i] < device->before[i])
			return STATE_RESET;
	return STATE_RUNNING;
}

static double growth(const struct device *device, unsigned counter)
{
	return (double)(device->row.counters[counter] - device->before[counter]);
}

static void emit(const struct devices *devices, const struct device *device, double seconds)
{
	struct output *out = devices->context->out;
	enum state state = device_state(device);

	for (size_t i = 0; i < devices->table->series_count; i++) {
		const struct device_series *series = &devices->table->series[i];
		double count = growth(device, series->counter) * series->scale;

		if (state != STATE_RUNNING)
			output_missing(out, device->series[i], state);
		else if (series->form == DEVICE_RATE)
			output_rate(out, device->series[i], count, seconds, 1);
		else if (series->form == DEVICE_SHARE)
			output_ratio(out, device->series[i], fmin(count, seconds), seconds, 1);
		else
			output_ratio(out, device->series[i], count, growth(device, series->per), 1);
	}
}

int devices_sample(void *state, const struct tick *tick)
{
	struct devices *devices = state;
	double seconds = (double)tick->elapsed_ns / NS_PER_S;
	int r;

	devices->admissions =
		fmin(devices->admissions + seconds / DEVICE_ADMISSION_SECONDS, (double)devices->limit);
	devices->seconds_to_search -= seconds;
	r = read_table(devices);
	if (r < 0)
		return r;
	for (struct device *device = devices->slots; device < devices->slots + devices->end; device++) {
		if (!device->used)
			continue;
		emit(devices, device, seconds);
		device->misses = device->has_now ? 0 : device->misses + 1;
		if (device->misses == DEVICE_MISSES_MAX)
			retire(devices, device);
	}
	return 0;
}

static int open_table(const struct collector_context *context, const struct device_table *table)
{
	int fd = table->host_path && context->has_sysroot
	                 ? file_open(context->root_fd, O_RDONLY, "%s", table->host_path)
	                 : -1;

	return fd >= 0 ? fd : file_open(context->root_fd, O_RDONLY, "%s", table->path);
}

void *devices_open(const struct collector_context *context, const struct device_table *table,
                   const char *ignore, size_t limit)
{
	AUTO_CLOSE int fd = limit > 0 ? open_table(context, table) : -1;
	struct devices *devices = fd < 0 ? NULL : calloc(1, sizeof(*devices) + limit * sizeof(struct device));

	if (!devices)
		return NULL;
	devices->context = context;
	devices->table = table;
	devices->ignore = ignore;
	devices->fd = take_fd(&fd);
	devices->limit = limit;
	devices->admissions = (double)limit;
	read_table(devices);
	return devices;
}

void devices_close(void *state)
{
	struct devices *devices = state;

	close_fd(&devices->fd);
	map_clear(&devices->by_name, NULL);
	free(devices);
}
