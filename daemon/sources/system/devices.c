#include "sources/system/devices.h"

#include "base/clock.h"
#include "base/file.h"
#include "sources/system/lines.h"
#include "sources/system/patterns.h"

#include <fcntl.h>
#include <string.h>

#define RECENT_SECONDS 30 /* the time constant of a device's recent rate */

/* Every few seconds, sysfs is asked again about some of the devices. */
#define INSPECTION_SECONDS 10
#define INSPECTIONS_AT_ONCE 128

struct devices {
	const struct device_table *table;
	struct output *out;
	struct link_speeds *link_speeds;
	int fd;
	size_t limit;
	double seconds_to_inspection;
	struct device_list list;
};

static bool take_line(const char *line, void *userdata)
{
	struct devices *devices = userdata;
	struct device_row row;

	if (devices->table->parse(line, &row))
		device_list_add_row(&devices->list, &row);
	return true;
}

static double traffic_bytes(const struct device_table *table, const double counts[static DEVICE_COUNTERS_MAX])
{
	double bytes = 0;

	for (size_t i = 0; i < DEVICE_COUNTERS_MAX; i++)
		bytes += isnan(counts[i]) ? 0 : counts[i] * table->columns[i].bytes;
	return bytes;
}

static void note_totals(const struct devices *devices)
{
	for (size_t i = 0; i < devices->list.count; i++) {
		struct device *device = devices->list.items[i];

		device->total_bytes = 0;
		for (size_t j = 0; j < DEVICE_COUNTERS_MAX; j++)
			device->total_bytes += (double)device->now[j] * devices->table->columns[j].bytes;
	}
}

static int declare(struct output *out, const struct device *device, const struct device_series *series)
{
	return output_series(out, &system_metrics[series->metric],
	                     LABELS(device->facts.name, series->direction));
}

/* Gives series to the devices that should have them, or takes them from those that should not. */
static void follow(struct devices *devices, bool followed)
{
	const struct device_table *table = devices->table;

	for (size_t i = 0; i < devices->list.count; i++) {
		struct device *device = devices->list.items[i];

		device->chosen &= device->wanted;
		if (device->chosen != followed || device->followed == followed)
			continue;
		device->followed = followed;
		devices->list.facts_changed = true;
		for (size_t j = 0; j < table->series_count; j++)
			if (followed)
				device->series[j] =
					table->series[j].form == DEVICE_OF_LINK
						? -1
						: declare(devices->out, device, &table->series[j]);
			else
				output_retire(devices->out, device->series[j]);
	}
}

static uint32_t count_left_out(const struct device_list *list)
{
	size_t count = list->overflow;

	for (size_t i = 0; i < list->count; i++)
		count += list->items[i]->wanted && list->items[i]->counting && !list->items[i]->followed;
	return count;
}

/* Ranking sorts the devices, so while the cap bites it is done once a second. */
static int read_table(struct devices *devices, size_t inspections, bool may_rank)
{
	struct device_list *list = &devices->list;
	size_t wanted;
	int r;

	device_list_begin(list);
	r = lines_read(devices->fd, take_line, devices);
	wanted = device_list_end(list, inspections);
	if (wanted > devices->limit && may_rank)
		note_totals(devices);
	if (wanted <= devices->limit || may_rank)
		device_list_choose(list, wanted, devices->limit);
	follow(devices, false);
	follow(devices, true);
	output_left_out(devices->out, devices->table->cap, count_left_out(list));
	if (list->facts_changed && devices->table->describe)
		devices->table->describe(devices->out, list);
	list->facts_changed = false;
	return r;
}

static void emit(struct output *out, int id, const struct device_series *series, const double *growth,
                 double seconds, double speed)
{
	double count = growth[series->counter] + (series->form == DEVICE_SUM ? growth[series->other] : 0);
	double per = series->form == DEVICE_MEAN      ? growth[series->other]
	             : series->form == DEVICE_OF_LINK ? speed * seconds
	                                              : seconds;

	if (series->form == DEVICE_OF_LINK && isnan(speed))
		output_missing(out, id, STATE_UNSUPPORTED);
	else if (isnan(count) || isnan(per))
		output_missing(out, id, STATE_RESET);
	else if (series->form == DEVICE_RATE || series->form == DEVICE_SUM)
		output_rate(out, id, count * series->scale, seconds, 1);
	else
		output_ratio(out, id, count * series->scale, per, 1);
}

/* Devices without series are measured too, since a busy one can earn a place. */
static void advance(const struct devices *devices, struct device *device, double seconds)
{
	const struct device_table *table = devices->table;
	enum state state = !device->counting    ? STATE_ABSENT
	                   : device->has_before ? STATE_RUNNING
	                                        : STATE_RESET;
	double speed = table->has_links && device->facts.hardware
	                       ? link_speeds_find(devices->link_speeds, device->facts.name)
	                       : NAN;
	double growth[DEVICE_COUNTERS_MAX];

	if (state == STATE_RUNNING) {
		device_counters_advance(&device->before, device->now, table->columns, seconds, growth);
		device->recent_rate += (traffic_bytes(table, growth) - device->recent_rate * seconds) /
		                       (RECENT_SECONDS + seconds);
	} else {
		device->before = (struct device_counters){ 0 };
		memcpy(device->before.values, device->now, sizeof(device->now));
	}
	device->has_before = device->counting;
	for (size_t i = 0; device->followed && i < table->series_count; i++) {
		if (table->series[i].form == DEVICE_OF_LINK && device->series[i] == -1 && speed > 0)
			device->series[i] = declare(devices->out, device, &table->series[i]);
		if (state == STATE_RUNNING)
			emit(devices->out, device->series[i], &table->series[i], growth, seconds, speed);
		else
			output_missing(devices->out, device->series[i], state);
	}
}

static void advance_all(const struct devices *devices, double seconds)
{
	for (size_t i = 0; i < devices->list.count; i++)
		if (!devices->list.items[i]->ignored)
			advance(devices, devices->list.items[i], seconds);
}

int devices_sample(void *state, const struct tick *tick)
{
	struct devices *devices = state;
	double seconds = (double)tick->elapsed_ns / NS_PER_S;
	bool inspecting = (devices->seconds_to_inspection -= seconds) <= 0;
	int r = read_table(devices, inspecting ? INSPECTIONS_AT_ONCE : 0, tick->whole_second);

	if (inspecting)
		devices->seconds_to_inspection = INSPECTION_SECONDS;
	if (devices->table->has_links)
		link_speeds_poll(devices->link_speeds, tick->now_ns);
	advance_all(devices, seconds);
	return r;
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
	struct devices *devices = fd < 0 ? NULL : malloc(sizeof(*devices));

	if (!devices)
		return NULL;
	*devices = (struct devices){
		.table = table,
		.out = context->out,
		.link_speeds = context->link_speeds,
		.fd = take_fd(&fd),
		.limit = limit,
		.seconds_to_inspection = INSPECTION_SECONDS,
		.list = {
			.root_fd = context->root_fd,
			.ignore = ignore,
			.ignores_stacked = patterns_have_word(ignore, "stacked"),
			.has_partitions = table->has_partitions,
			.inspect = table->inspect,
			.facts_changed = true,
		},
	};
	read_table(devices, 0, true);
	advance_all(devices, 0);
	return devices;
}

void devices_close(void *state)
{
	struct devices *devices = state;

	close_fd(&devices->fd);
	device_list_clear(&devices->list);
	free(devices);
}
