/*
 * CPU use from /proc/stat: by CPU and mode, and by socket as logical CPUs and as physical cores.
 *
 * The table says which CPUs there are, and sysfs where they are. In a container the two can disagree.
 */
#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "sources/system/collector.h"
#include "sources/system/cpu_shares.h"
#include "sources/system/lines.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

static const struct {
	const char *name;
	enum cpu_time time;
} modes[] = {
	{ "user", CPU_TIME_USER },       { "system", CPU_TIME_SYSTEM }, { "irq", CPU_TIME_IRQ },
	{ "softirq", CPU_TIME_SOFTIRQ }, { "iowait", CPU_TIME_IOWAIT }, { "steal", CPU_TIME_STEAL },
};

struct cpu {
	unsigned row; /* its number in the table */
	struct cpu_times now, before;
	bool has_now, has_before;
	size_t core, socket; /* positions in `cpus` and `sockets` */
	double core_busy;    /* on a core's first CPU: the sum over its threads */
	int busy_series, mode_series[ARRAY_SIZE(modes)];
};

struct socket {
	unsigned cpu_count, core_count;
	struct share logical, physical; /* sums, until they are emitted */
	int logical_series, physical_series;
};

struct cpu_use {
	const struct cpu_topology *topology;
	struct output *out;
	int fd, online_fd;
	bool sampling;   /* `cpus` is complete */
	bool placed;     /* and has the CPUs of the topology, in the same order */
	uint64_t listed; /* a digest of the numbers in the table, which changes with hotplug */
	struct cpu *cpus;
	struct socket *sockets;
	size_t cpu_count, cpu_capacity, socket_count;
};

static int compare_row(const void *row, const void *cpu)
{
	return (int)*(const unsigned *)row - (int)((const struct cpu *)cpu)->row;
}

static struct cpu *add_cpu(struct cpu_use *use, unsigned row)
{
	if (row >= CPUS_MAX || (use->cpu_count > 0 && row <= use->cpus[use->cpu_count - 1].row) ||
	    ARRAY_RESERVE(use->cpus, use->cpu_capacity, use->cpu_count + 1) < 0)
		return NULL;
	use->cpus[use->cpu_count] = (struct cpu){ .row = row, .core = use->cpu_count };
	return &use->cpus[use->cpu_count++];
}

static bool take_line(const char *line, void *userdata)
{
	struct cpu_use *use = userdata;
	struct cpu_times times;
	struct cpu *cpu = NULL;
	unsigned row;

	if (!proc_parse_cpu(line, &row, &times))
		return strncmp(line, "cpu", 3) == 0;
	use->listed = use->listed * 8209 + row + 1;
	if (!use->sampling)
		cpu = add_cpu(use, row);
	else if (use->cpus)
		cpu = bsearch(&row, use->cpus, use->cpu_count, sizeof(*use->cpus), compare_row);
	if (cpu) {
		cpu->now = times;
		cpu->has_now = true;
	}
	return true;
}

static int read_table(struct cpu_use *use)
{
	for (size_t i = 0; i < use->cpu_count; i++) {
		struct cpu *cpu = &use->cpus[i];

		cpu->before = cpu->now;
		cpu->has_before = cpu->has_now;
		cpu->has_now = false;
	}
	use->listed = 0;
	return lines_read(use->fd, take_line, use);
}

/* Shares are weighted by the time they cover, so no reading can outweigh the others in a longer step. */
static void emit_share(struct output *out, int series, struct share share, double seconds)
{
	if (share.state == STATE_RUNNING)
		output_ratio(out, series, share.value * seconds, seconds, 1);
	else
		output_missing(out, series, share.state);
}

static void add_to_socket(struct cpu_use *use, const struct cpu *cpu, struct share busy)
{
	struct socket *socket = &use->sockets[cpu->socket];
	double *core_busy = &use->cpus[cpu->core].core_busy;

	if (socket->cpu_count == 0)
		return;
	if (busy.state != STATE_RUNNING) {
		socket->logical.state = socket->physical.state = busy.state;
		return;
	}
	socket->logical.value += busy.value / socket->cpu_count;
	if (socket->core_count > 0)
		socket->physical.value +=
			(fmin(*core_busy + busy.value, 1) - fmin(*core_busy, 1)) / socket->core_count;
	*core_busy += busy.value;
}

static void emit(struct cpu_use *use, double seconds)
{
	double elapsed_ticks = seconds * (double)sysconf(_SC_CLK_TCK);

	for (size_t i = 0; i < use->socket_count; i++) {
		struct socket *socket = &use->sockets[i];

		socket->logical = (struct share){ socket->cpu_count > 0 ? STATE_RUNNING : STATE_UNSUPPORTED };
		socket->physical =
			(struct share){ socket->core_count > 0 ? STATE_RUNNING : STATE_UNSUPPORTED };
	}
	for (size_t i = 0; i < use->cpu_count; i++) {
		struct cpu *cpu = &use->cpus[i];
		struct cpu_shares shares =
			cpu->has_now && cpu->has_before
				? cpu_shares_measure(&cpu->before, &cpu->now, elapsed_ticks)
				: cpu_shares_missing(cpu->has_now ? STATE_RESET : STATE_ABSENT);

		emit_share(use->out, cpu->busy_series, shares.busy, seconds);
		for (size_t mode = 0; mode < ARRAY_SIZE(modes); mode++)
			emit_share(use->out, cpu->mode_series[mode], shares.modes[modes[mode].time], seconds);
		cpu->core_busy = 0;
		if (use->socket_count > 0)
			add_to_socket(use, cpu, shares.busy);
	}
	for (size_t i = 0; i < use->socket_count; i++) {
		emit_share(use->out, use->sockets[i].logical_series, use->sockets[i].logical, seconds);
		emit_share(use->out, use->sockets[i].physical_series, use->sockets[i].physical, seconds);
	}
}

/* Where the table is not the kernel's own, a container can get other CPUs while it keeps its numbers. */
static bool online_changed(const struct cpu_use *use)
{
	char list[CPUS_MAX * 3];
	struct cpuset online;

	return use->online_fd >= 0 && file_reread_text(use->online_fd, list, sizeof(list)) > 0 &&
	       cpuset_parse(list, &online) == 0 &&
	       (!use->topology || memcmp(&online, &use->topology->online, sizeof(online)) != 0);
}

static int cpu_use_sample(void *state, const struct tick *tick)
{
	struct cpu_use *use = state;
	uint64_t listed = use->listed;
	int r = read_table(use);

	if (r < 0 || use->listed == 0)
		use->listed = listed;
	emit(use, (double)tick->elapsed_ns / NS_PER_S);
	/* Device events do not reach every container, so the files themselves also tell of hotplug. */
	return use->listed != listed || (tick->whole_second && online_changed(use)) ? -ESTALE : r;
}

/* Whether the rows are the online CPUs: under their own numbers, or numbered from 0 in order, as by lxcfs. */
static bool matches_topology(const struct cpu_use *use)
{
	bool same = true, renumbered = true;

	if (!use->topology || use->topology->cpu_count != use->cpu_count)
		return false;
	for (size_t i = 0; i < use->cpu_count; i++) {
		same &= (int)use->cpus[i].row == use->topology->cpus[i].id;
		renumbered &= use->cpus[i].row == i;
	}
	return same || renumbered;
}

static void place_cpus(struct cpu_use *use)
{
	const struct cpu_topology *topology = use->topology;
	bool has_threads = false;

	for (size_t i = 0; i < topology->cpu_count; i++) {
		const struct cpu_place *place = &topology->cpus[i];

		has_threads |= place->core != place->id;
		if (!use->placed)
			continue;
		use->cpus[i].core = cpu_topology_find(topology, place->core) - topology->cpus;
		use->cpus[i].socket = cpu_topology_socket_index(topology, place->socket);
		use->sockets[use->cpus[i].socket].cpu_count++;
		use->sockets[use->cpus[i].socket].core_count += place->core == place->id;
	}
	/* Without their places, what is left is what holds for any of the CPUs. */
	if (!use->placed && topology->socket_count == 1) {
		use->sockets[0].cpu_count = use->cpu_count;
		use->sockets[0].core_count = has_threads ? 0 : use->cpu_count;
	}
}

static void declare_cpu(struct cpu_use *use, size_t position)
{
	struct cpu *cpu = &use->cpus[position];
	const char *id = LABEL_NUMBER(use->placed ? use->topology->cpus[position].id : (int)cpu->row);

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
	close_fd(&use->online_fd);
	free(use->cpus);
	free(use->sockets);
	free(use);
}

static void *cpu_use_open(const struct collector_context *context)
{
	size_t socket_count = context->topology ? context->topology->socket_count : 0;
	struct cpu_use *use = malloc(sizeof(*use));
	struct statfs filesystem;

	if (!use)
		return NULL;
	*use = (struct cpu_use){
		.topology = context->topology,
		.out = context->out,
		.fd = file_open(context->root_fd, O_RDONLY, "proc/stat"),
		.online_fd = -1,
		.sockets = calloc(socket_count + 1, sizeof(struct socket)),
		.socket_count = socket_count,
	};
	if (use->fd < 0 || !use->sockets || read_table(use) < 0) {
		cpu_use_close(use);
		return NULL;
	}
	if (fstatfs(use->fd, &filesystem) < 0 || filesystem.f_type != PROC_SUPER_MAGIC)
		use->online_fd = file_open(context->root_fd, O_RDONLY, "sys/devices/system/cpu/online");
	use->sampling = true;
	use->placed = matches_topology(use);
	if (use->topology)
		place_cpus(use);
	for (size_t i = 0; i < use->cpu_count; i++)
		declare_cpu(use, i);
	for (size_t i = 0; i < socket_count; i++)
		declare_socket(use, i);
	return use;
}

static const char *cpu_use_note(const void *state)
{
	const struct cpu_use *use = state;

	return use->placed
	               ? NULL
	               : "/proc/stat and sysfs list different CPUs, so loads have the numbers of /proc/stat";
}

const struct collector collector_cpu = { "CPUs", cpu_use_open, cpu_use_sample, cpu_use_close, cpu_use_note };
