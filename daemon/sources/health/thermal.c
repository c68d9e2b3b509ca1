/* Thermal throttling of Intel CPUs. Each CPU repeats the counts of its core and package, so one speaks for
 * each. */
#include "base/clock.h"
#include "base/counter.h"
#include "base/file.h"
#include "sources/health/watcher.h"

#define THROTTLE "sys/devices/system/cpu/cpu%d/thermal_throttle/"
#define EPISODE_MOST_MS (UINT64_C(366) * 86400 * 1000)

struct unit {
	const struct cpu_place *cpu;
	bool is_package;
	struct error_counter episodes;

	/* Of a package */
	int series;
	bool timed;
	uint64_t time_ms;
};

struct thermal {
	struct cpu_topology *topology;
	struct unit *units;
	size_t count;
};

static bool read_episodes(const struct watcher_context *context, struct unit *unit)
{
	const char *scope = unit->is_package ? "package" : "core";
	char device[32];
	uint64_t total;

	if (file_read_u64(context->root_fd, &total, THROTTLE "%s_throttle_count", unit->cpu->id, scope) < 0)
		return false;
	snprintf(device, sizeof(device), "socket %d", unit->cpu->socket);
	incident_report(context->out,
	                (struct incident){ INCIDENT_THERMAL_THROTTLE, SEVERITY_WARNING, device,
	                                   error_counter_rise(&unit->episodes, total) },
	                "%s was slowed because it was too hot",
	                unit->is_package ? "the CPU package" : "a core");
	return true;
}

/* Returns STATE_RUNNING and the time throttled since the last call, or the reason for none. */
static enum state read_time(int root_fd, struct unit *unit, uint64_t *ret_ms)
{
	uint64_t before_ms = unit->time_ms;
	bool had = unit->timed;
	int r = file_read_u64(root_fd, &unit->time_ms, THROTTLE "package_throttle_total_time_ms",
	                      unit->cpu->id);

	if (r < 0)
		return r == -ENOENT ? STATE_UNSUPPORTED : STATE_FAILED;
	unit->timed = true;
	return had && counter_step(before_ms, unit->time_ms, COUNTER_NEVER_WRAPS, EPISODE_MOST_MS, ret_ms)
	               ? STATE_RUNNING
	               : STATE_RESET;
}

static void add_unit(struct thermal *thermal, const struct watcher_context *context,
                     const struct cpu_place *cpu, bool is_package)
{
	struct unit unit = { cpu, is_package, .series = -1 };

	if (!read_episodes(context, &unit))
		return;
	if (is_package) {
		unit.series = output_series(context->out, &source_health.metrics[HEALTH_THROTTLED],
		                            LABELS(LABEL_NUMBER(cpu->socket)));
		read_time(context->root_fd, &unit, &(uint64_t){ 0 });
	}
	thermal->units[thermal->count++] = unit;
}

static void thermal_release(void *state)
{
	struct thermal *thermal = state;

	cpu_topology_free(thermal->topology);
	free(thermal->units);
	*thermal = (struct thermal){ 0 };
}

static int thermal_scan(void *state, const struct watcher_context *context)
{
	struct thermal *thermal = state;
	const struct cpu_topology *topology;
	int r;

	for (size_t i = 0; i < thermal->count; i++) {
		read_episodes(context, &thermal->units[i]);
		output_retire(context->out, thermal->units[i].series);
	}
	thermal_release(thermal);
	r = cpu_topology_update(context->root_fd, context->shared->topology, &thermal->topology);
	if (r < 0)
		return r == -ENOENT ? 0 : r;
	topology = thermal->topology;
	thermal->units = calloc(topology->socket_count + topology->cpu_count, sizeof(*thermal->units));
	if (!thermal->units)
		return -ENOMEM;
	for (size_t i = 0; i < topology->socket_count; i++) {
		const struct cpu_place *cpu = topology->cpus;

		while (cpu->socket != topology->sockets[i])
			cpu++;
		add_unit(thermal, context, cpu, true);
	}
	for (size_t i = 0; i < topology->cpu_count; i++)
		if (topology->cpus[i].core == topology->cpus[i].id)
			add_unit(thermal, context, &topology->cpus[i], false);
	return 0;
}

static void thermal_sample(void *state, const struct watcher_context *context, const struct tick *tick)
{
	struct thermal *thermal = state;

	for (size_t i = 0; i < thermal->count; i++) {
		struct unit *unit = &thermal->units[i];
		uint64_t step_ms = 0;
		enum state reason;

		if (unit->is_package ? tick->whole_second
		                     : watcher_has_turn(context, tick, i, thermal->count))
			read_episodes(context, unit);
		if (!unit->is_package)
			continue;
		reason = read_time(context->root_fd, unit, &step_ms);
		if (reason == STATE_RUNNING)
			output_rate(context->out, unit->series, (double)step_ms / 1000,
			            (double)tick->elapsed_ns / NS_PER_S, 1);
		else
			output_missing(context->out, unit->series, reason);
	}
}

static bool thermal_shown(const void *state)
{
	return ((const struct thermal *)state)->count > 0;
}

const struct watcher watcher_thermal = { sizeof(struct thermal),
	                                 thermal_scan,
	                                 thermal_sample,
	                                 thermal_release,
	                                 { { "thermal throttling", thermal_shown } } };
