/* CPU use from /proc/stat: by CPU and mode, and by socket as logical CPUs and as physical cores. */
#include "base/clock.h"
#include "base/file.h"
#include "sources/system/collector.h"
#include "sources/system/lines.h"
#include "sources/system/proc.h"

#include <fcntl.h>
#include <string.h>

/* Idle time is rounded to clock ticks in two parts, so its sum can step back by this much without a reset. */
#define IDLE_JITTER_TICKS 2

static const struct {
	const char *name;
	enum cpu_time time;
} modes[] = {
	{ "user", CPU_TIME_USER },       { "system", CPU_TIME_SYSTEM }, { "irq", CPU_TIME_IRQ },
	{ "softirq", CPU_TIME_SOFTIRQ }, { "iowait", CPU_TIME_IOWAIT }, { "steal", CPU_TIME_STEAL },
};

struct cpu {
	struct cpu_times now, before;
	bool has_now, has_before;
	size_t core, socket; /* positions in `cpus` and `sockets` */
	double core_busy;    /* on a core's first CPU: the sum over its threads */
	int busy_series, mode_series[ARRAY_SIZE(modes)];
};

struct socket {
	unsigned cpu_count, core_count;
	double logical_busy, physical_busy;
	enum state state;
	int logical_series, physical_series;
};

struct cpu_use {
	const struct cpu_topology *topology;
	struct output *out;
	int fd;
	uint64_t listed; /* a digest of the ids in the table, which changes with hotplug */
	struct cpu *cpus;
	struct socket *sockets;
};

static bool take_line(const char *line, void *userdata)
{
	struct cpu_use *use = userdata;
	const struct cpu_place *place;
	struct cpu_times times;
	unsigned id;

	if (!proc_parse_cpu(line, &id, &times))
		return strncmp(line, "cpu", 3) == 0;
	use->listed = use->listed * 8209 + id + 1;
	place = cpu_topology_find(use->topology, (int)id);
	if (place) {
		use->cpus[place - use->topology->cpus].now = times;
		use->cpus[place - use->topology->cpus].has_now = true;
	}
	return true;
}

static int read_table(struct cpu_use *use)
{
	for (struct cpu *cpu = use->cpus; cpu < use->cpus + use->topology->cpu_count; cpu++) {
		cpu->before = cpu->now;
		cpu->has_before = cpu->has_now;
		cpu->has_now = false;
	}
	use->listed = 0;
	return lines_read(use->fd, take_line, use);
}

/* Writes each mode's share of the time between the two readings, or returns why there is none. */
static enum state measure(const struct cpu *cpu, double ret[static CPU_TIME_COUNT])
{
	double total = 0, rest;

	if (!cpu->has_now || !cpu->has_before)
		return cpu->has_now ? STATE_RESET : STATE_ABSENT;
	for (size_t i = 0; i < CPU_TIME_COUNT; i++)
		ret[i] = (double)(int64_t)(cpu->now.ticks[i] - cpu->before.ticks[i]);

	/* The kernel moves time between idle and iowait after the fact, so only their sum is a counter. */
	rest = ret[CPU_TIME_IDLE] + ret[CPU_TIME_IOWAIT];
	if (rest < -IDLE_JITTER_TICKS)
		return STATE_RESET;
	rest = fmax(rest, 0);
	ret[CPU_TIME_IOWAIT] = fmin(fmax(ret[CPU_TIME_IOWAIT], 0), rest);
	ret[CPU_TIME_IDLE] = rest - ret[CPU_TIME_IOWAIT];

	for (size_t i = 0; i < CPU_TIME_COUNT; i++) {
		if (ret[i] < 0)
			return STATE_RESET;
		total += ret[i];
	}
	if (total == 0)
		return STATE_IDLE;
	ret[CPU_TIME_USER] += ret[CPU_TIME_NICE];
	for (size_t i = 0; i < CPU_TIME_COUNT; i++)
		ret[i] /= total;
	return STATE_RUNNING;
}

/* Shares are weighted by the time they cover, so no reading can outweigh the others in a longer step. */
static void emit_share(struct output *out, int series, enum state state, double share, double seconds)
{
	if (state == STATE_RUNNING)
		output_ratio(out, series, fmin(share, 1) * seconds, seconds, 1);
	else
		output_missing(out, series, state);
}

static void emit_cpu(struct cpu_use *use, const struct cpu *cpu, double seconds)
{
	double shares[CPU_TIME_COUNT] = { 0 };
	enum state state = measure(cpu, shares);
	double busy = shares[CPU_TIME_USER] + shares[CPU_TIME_SYSTEM] + shares[CPU_TIME_IRQ] +
	              shares[CPU_TIME_SOFTIRQ];
	struct socket *socket = &use->sockets[cpu->socket];
	double *core_busy = &use->cpus[cpu->core].core_busy;

	emit_share(use->out, cpu->busy_series, state, busy, seconds);
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++)
		emit_share(use->out, cpu->mode_series[i], state, shares[modes[i].time], seconds);
	if (state != STATE_RUNNING) {
		socket->state = state;
		return;
	}
	socket->logical_busy += busy;
	socket->physical_busy += fmin(*core_busy + busy, 1) - fmin(*core_busy, 1);
	*core_busy += busy;
}

static int cpu_use_sample(void *state, const struct tick *tick)
{
	struct cpu_use *use = state;
	double seconds = (double)tick->elapsed_ns / NS_PER_S;
	uint64_t listed = use->listed;
	int r = read_table(use);

	if (r < 0) {
		use->listed = listed;
		return r;
	}
	for (size_t i = 0; i < use->topology->socket_count; i++) {
		use->sockets[i].logical_busy = use->sockets[i].physical_busy = 0;
		use->sockets[i].state = STATE_RUNNING;
	}
	for (size_t i = 0; i < use->topology->cpu_count; i++) {
		use->cpus[i].core_busy = 0;
		emit_cpu(use, &use->cpus[i], seconds);
	}
	for (struct socket *socket = use->sockets; socket < use->sockets + use->topology->socket_count;
	     socket++) {
		emit_share(use->out, socket->logical_series, socket->state,
		           socket->logical_busy / socket->cpu_count, seconds);
		emit_share(use->out, socket->physical_series, socket->state,
		           socket->physical_busy / socket->core_count, seconds);
	}
	/* Device events do not reach every container, so the table itself also tells of hotplug. */
	return use->listed == listed ? 0 : -ESTALE;
}

static void declare_cpu(struct cpu_use *use, size_t position)
{
	const struct cpu_topology *topology = use->topology;
	const struct cpu_place *place = &topology->cpus[position];
	struct cpu *cpu = &use->cpus[position];
	const char *id = LABEL_NUMBER(place->id);

	cpu->core = cpu_topology_find(topology, place->core) - topology->cpus;
	cpu->socket = cpu_topology_socket_index(topology, place->socket);
	use->sockets[cpu->socket].cpu_count++;
	use->sockets[cpu->socket].core_count += cpu->core == position;
	cpu->busy_series = output_series(use->out, &system_metrics[SYSTEM_CPU_BUSY], LABELS(id));
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++)
		cpu->mode_series[i] =
			output_series(use->out, &system_metrics[SYSTEM_CPU_MODE], LABELS(id, modes[i].name));
}

static void declare_socket(struct cpu_use *use, size_t position)
{
	struct socket *socket = &use->sockets[position];
	const char *id = LABEL_NUMBER(use->topology->sockets[position]);

	socket->logical_series = output_series(use->out, &system_metrics[SYSTEM_CPU_LOGICAL], LABELS(id));
	socket->physical_series = output_series(use->out, &system_metrics[SYSTEM_CPU_PHYSICAL], LABELS(id));
	if (socket->core_count < socket->cpu_count)
		output_estimate(use->out, socket->physical_series);
}

static void cpu_use_close(void *state)
{
	struct cpu_use *use = state;

	close_fd(&use->fd);
	free(use->cpus);
	free(use->sockets);
	free(use);
}

static void *cpu_use_open(const struct collector_context *context)
{
	const struct cpu_topology *topology = context->topology;
	struct cpu_use *use = topology ? malloc(sizeof(*use)) : NULL;

	if (!use)
		return NULL;
	*use = (struct cpu_use){
		.topology = topology,
		.out = context->out,
		.fd = file_open(context->root_fd, O_RDONLY, "proc/stat"),
		.cpus = calloc(topology->cpu_count, sizeof(struct cpu)),
		.sockets = calloc(topology->socket_count, sizeof(struct socket)),
	};
	if (use->fd < 0 || !use->cpus || !use->sockets || read_table(use) < 0) {
		cpu_use_close(use);
		return NULL;
	}
	for (size_t i = 0; i < topology->cpu_count; i++)
		declare_cpu(use, i);
	for (size_t i = 0; i < topology->socket_count; i++)
		declare_socket(use, i);
	return use;
}

const struct collector collector_cpu = { "CPUs", cpu_use_open, cpu_use_sample, cpu_use_close };
