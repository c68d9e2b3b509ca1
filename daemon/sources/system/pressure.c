/* Pressure stall information, from the totals in /proc/pressure and not from the kernel's moving averages. */
#include "base/clock.h"
#include "base/counter.h"
#include "base/file.h"
#include "sources/system/collector.h"
#include "sources/system/lines.h"
#include "sources/system/proc.h"

#include <fcntl.h>

static const char *const resource_names[] = { "cpu", "memory", "io" };
static const char *const kind_names[] = { "some", "full" };

struct stall {
	uint64_t total_us;
	bool known;
};

struct resource {
	int fd;
	struct stall stalls[ARRAY_SIZE(kind_names)];
	int series[ARRAY_SIZE(kind_names)];
};

struct pressure {
	struct output *out;
	size_t count;
	struct resource resources[ARRAY_SIZE(resource_names)];
};

static bool take_line(const char *line, void *userdata)
{
	struct resource *resource = userdata;
	uint64_t total_us;
	bool full;

	if (proc_parse_pressure(line, &full, &total_us))
		resource->stalls[full] = (struct stall){ total_us, true };
	return true;
}

static void resource_read(struct resource *resource)
{
	resource->stalls[0].known = resource->stalls[1].known = false;
	lines_read(resource->fd, take_line, resource);
}

static void *pressure_open(const struct collector_context *context)
{
	AUTO_FREE struct pressure *pressure =
		context->settings->pressure ? calloc(1, sizeof(*pressure)) : NULL;

	if (!pressure)
		return NULL;
	pressure->out = context->out;
	for (size_t i = 0; i < ARRAY_SIZE(resource_names); i++) {
		struct resource *resource = &pressure->resources[pressure->count];
		/* The whole machine cannot be stalled on its CPUs: the kernel always gives 0 for that. */
		size_t kinds = i == 0 ? 1 : 2;

		resource->fd = file_open(context->root_fd, O_RDONLY, "proc/pressure/%s", resource_names[i]);
		resource_read(resource);
		if (!resource->stalls[0].known) {
			close_fd(&resource->fd);
			continue;
		}
		resource->series[1] = -1;
		for (size_t kind = 0; kind < kinds; kind++)
			resource->series[kind] = output_series(context->out, &system_metrics[SYSTEM_PRESSURE],
			                                       LABELS(resource_names[i], kind_names[kind]));
		pressure->count++;
	}
	return pressure->count > 0 ? TAKE(pressure) : NULL;
}

static void emit(struct output *out, int series, struct stall before, struct stall now, double seconds)
{
	uint64_t stalled_us;

	if (!now.known)
		output_missing(out, series, STATE_FAILED);
	else if (!before.known ||
	         !counter_step(before.total_us, now.total_us, COUNTER_NEVER_WRAPS, UINT64_MAX, &stalled_us))
		output_missing(out, series, STATE_RESET);
	else
		output_ratio(out, series, (double)stalled_us / 1e6, seconds, 1);
}

static int pressure_sample(void *state, const struct tick *tick)
{
	struct pressure *pressure = state;

	for (size_t i = 0; i < pressure->count; i++) {
		struct resource *resource = &pressure->resources[i], before = *resource;

		resource_read(resource);
		for (size_t kind = 0; kind < ARRAY_SIZE(kind_names); kind++)
			emit(pressure->out, resource->series[kind], before.stalls[kind],
			     resource->stalls[kind], (double)tick->elapsed_ns / NS_PER_S);
	}
	return 0;
}

static void pressure_close(void *state)
{
	struct pressure *pressure = state;

	for (size_t i = 0; i < pressure->count; i++)
		close_fd(&pressure->resources[i].fd);
	free(pressure);
}

const struct collector collector_pressure = { "pressure", pressure_open, pressure_sample, pressure_close };
