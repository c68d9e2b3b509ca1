/* Temperatures: as many of the machine's sensors as the cap allows, read without waking anything. */
#include "base/file.h"
#include "sources/system/probes.h"
#include "sources/system/sensors.h"

#include <fcntl.h>

#define TRULY_HOT_CELSIUS 100

/*
 * An open input fills a chip's 8-bit register, which reads as 127 to 128 degrees. A real temperature gets
 * there by way of the hundreds.
 */
static bool is_placeholder(double celsius, double previous)
{
	return celsius >= 127 && celsius <= 128 && !(previous >= TRULY_HOT_CELSIUS && previous < 150);
}

/* Every chip's first sensor, which is the package's on a CPU, comes before any chip's second. */
static int compare_sensors(const void *first, const void *second)
{
	const struct sensor *a = first, *b = second;

	if (a->excluded != b->excluded)
		return a->excluded - b->excluded;
	return a->position != b->position ? (int)a->position - (int)b->position
	                                  : (int)a->order - (int)b->order;
}

static int open_file(int root_fd, const struct sensor *sensor, const char *name)
{
	return name[0] ? file_open(root_fd, O_RDONLY, "%s/%s", sensor->folder, name) : -ENOENT;
}

/* A sensor that cannot be opened keeps its series, which says why. */
static void add_probe(const struct collector_context *context, struct probes *probes,
                      const struct sensor *sensor)
{
	int series = output_series(context->out, &system_metrics[SYSTEM_TEMPERATURE],
	                           LABELS(sensor->chip, sensor->device, sensor->label));
	AUTO_CLOSE int fd = open_file(context->root_fd, sensor, sensor->input);
	AUTO_CLOSE int power_fd = open_file(context->root_fd, sensor, sensor->site.power_path);

	if (sensor->excluded)
		probes_add_unread(probes, series, STATE_DISABLED);
	else if (fd < 0 || (sensor->site.power_path[0] && power_fd < 0))
		probes_add_unread(probes, series, fd == -EACCES ? STATE_DENIED : STATE_FAILED);
	else
		probes_add(probes, series,
		           (struct probe_files){ take_fd(&fd), take_fd(&power_fd),
		                                 open_file(context->root_fd, sensor, sensor->fault),
		                                 sensor_runs_on_cpu(sensor->chip) });
}

static void *temperatures_open(const struct collector_context *context)
{
	const struct system_settings *settings = context->settings;
	const struct probe_kind kind = { .scale = 1e-3,
		                         .interval_ms = settings->temperature_interval_ms,
		                         .is_placeholder = is_placeholder };
	struct probes *probes = settings->temperatures ? probes_new(context->out, &kind) : NULL;
	size_t limit = settings->max_sensors;
	struct sensors sensors;

	if (!probes)
		return NULL;
	sensors = sensors_find(context);
	if (sensors.count > limit) {
		qsort(sensors.items, sensors.count, sizeof(*sensors.items), compare_sensors);
		output_left_out(context->out, &system_caps[SYSTEM_CAP_SENSORS], sensors.count - limit);
	}
	for (size_t i = 0; i < sensors.count && i < limit; i++)
		add_probe(context, probes, &sensors.items[i]);
	free(sensors.items);
	return probes_finish(probes);
}

const struct collector collector_temperatures = { "temperatures", temperatures_open, probes_sample,
	                                          probes_close };
