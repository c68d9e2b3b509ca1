#include "server/join/hardware.h"

#include "base/file.h"

#include <hwmond/cleanup.h>
#include <json-c/json.h>
#include <string.h>
#include <sys/param.h>

#define SOCKETS_MAX 256

/* Tasks that explain less than this of a CPU's busy time do not get all that it counted. */
#define EXPLAINED_SHARE 0.9

/* What one step has for each CPU or socket. NAN where nothing was measured. */
struct readings {
	const struct hardware *hardware;
	enum level level;
	const struct placement *placement;
	double *busy_seconds, *placed_seconds, *instructions, *cycles, *misses;
	double dram[SOCKETS_MAX], watts[SOCKETS_MAX];
};

void hardware_free(struct hardware *hardware)
{
	free(hardware->sockets);
}

static size_t length_of(struct json_object *list)
{
	return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

void hardware_set_layout(struct hardware *hardware, struct json_object *topology)
{
	struct json_object *sockets = json_object_object_get(topology, "sockets");

	hardware->sockets = hardware->sockets ?: calloc(CPUS_MAX, sizeof(*hardware->sockets));
	hardware->online = (struct cpuset){ 0 };
	for (size_t i = 0; hardware->sockets && i < length_of(sockets); i++) {
		struct json_object *socket = json_object_array_get_idx(sockets, i),
				   *cpus = json_object_object_get(socket, "cpus");
		uint32_t id = json_object_get_int(json_object_object_get(socket, "id"));

		for (size_t j = 0; id < SOCKETS_MAX && j < length_of(cpus); j++) {
			uint32_t cpu = json_object_get_int(json_object_array_get_idx(cpus, j));

			if (cpu >= CPUS_MAX)
				continue;
			cpuset_add(&hardware->online, cpu);
			hardware->sockets[cpu] = id;
			hardware->cpu_count = MAX(hardware->cpu_count, cpu + 1);
			hardware->socket_count = MAX(hardware->socket_count, id + 1);
		}
	}
}

static double numerator_rate(const struct cell *cell)
{
	return cell->sum * 1000 / cell->covered_ms;
}

static double denominator_rate(const struct cell *cell)
{
	return cell->weight * 1000 / cell->covered_ms;
}

/*
 * Rows that came late meet a second that has no values yet, and belong to the one before. A longer step that
 * was measured only in part would tell of that part, so it counts as not measured.
 */
static struct cell cell_of(const struct series *series, enum level level)
{
	struct cell cell = series->open[level];

	if (level > LEVEL_SECONDS || (cell.weight == 0 && cell.reason == STATE_PENDING))
		cell = slot_unpack(&series->last[level], level_step_ms(level));
	return level > LEVEL_SECONDS && cell.partial ? (struct cell){ 0 } : cell;
}

/*
 * Sums a metric's series over the step, by the number in their first label, and returns the sum of all.
 * `second_label` may select some of them.
 */
static double read_metric(const struct readings *readings, const char *metric, const char *second_label,
                          double (*take)(const struct cell *cell), double *ret, size_t count)
{
	const struct family *family = store_family(readings->hardware->store, metric);
	double total = NAN;

	for (size_t i = 0; i < count; i++)
		ret[i] = NAN;
	for (size_t i = 0; family && i < family->count; i++) {
		const struct series *series = family->series[i];
		const struct cell cell = cell_of(series, readings->level);
		int index = parse_numbered_name(series->labels, "");

		if (!(cell.weight > 0 && cell.covered_ms > 0) ||
		    (second_label && strcmp(strchr(series->labels, '\0') + 1, second_label) != 0))
			continue;
		total = number_merge(MERGE_SUM, total, take(&cell));
		if (index >= 0 && (size_t)index < count)
			ret[index] = number_merge(MERGE_SUM, ret[index], take(&cell));
	}
	return total;
}

static double total_of(const struct readings *readings, const char *metric, const char *second_label)
{
	return read_metric(readings, metric, second_label, cell_value, NULL, 0);
}

bool hardware_counts_cpus(const struct hardware *hardware)
{
	const struct readings second = { hardware, LEVEL_SECONDS };

	return !isnan(total_of(&second, "cpu_cycles_per_second", NULL)) ||
	       !isnan(total_of(&second, "dram_bytes_per_second", NULL)) ||
	       !isnan(total_of(&second, "power_watts", "package"));
}

bool hardware_has_gpus(const struct hardware *hardware)
{
	const struct family *family = store_family(hardware->store, "gpu_busy_ratio");

	for (size_t i = 0; family && i < family->count; i++)
		if (series_is_live(family->series[i]))
			return true;
	return false;
}

void hardware_claim_cpus(const struct hardware *hardware, struct claims *claims, uint32_t party,
                         double seconds, const char *cpus)
{
	struct cpuset set;
	bool known = cpuset_parse(cpus, &set) == 0 && cpuset_next(&set, 0) >= 0 &&
	             cpuset_next(&set, (int)hardware->cpu_count) < 0;

	placement_claim(&claims->placement, party, seconds, known ? &set : &hardware->online);
}

/* The first row starts with all of the machine's figure, and every share is taken from it. */
static void begin_column(workload_row *rows, size_t count, enum workload_column column, double total)
{
	for (size_t i = 0; i < count; i++)
		rows[i][column].number = i == 0 ? total : total * 0;
}

static void give(workload_row *rows, uint32_t party, enum workload_column column, double amount)
{
	if (!(amount > 0))
		return;
	amount = fmin(amount, rows[0][column].number);
	rows[0][column].number -= amount;
	rows[party][column].number += amount;
}

/* Each CPU's count is in the ratio's series. They are scaled to the sockets' figures, which users compare
 * with. */
static void read_core_counter(const struct readings *readings, double (*take)(const struct cell *cell),
                              double total, double *ret)
{
	size_t cpus = readings->hardware->cpu_count;
	double scale = total / read_metric(readings, "cpu_instructions_per_cycle", NULL, take, ret, cpus);

	for (size_t cpu = 0; cpu < cpus; cpu++)
		ret[cpu] *= scale;
}

static double share_of_cpu(const struct readings *readings, const struct stay *stay)
{
	double placed = readings->placed_seconds[stay->cpu], busy = readings->busy_seconds[stay->cpu];

	return stay->seconds / (placed < EXPLAINED_SHARE * busy ? busy : placed);
}

static void divide_cores(const struct readings *readings, workload_row *rows)
{
	const struct stay *end = readings->placement->stays + readings->placement->count;

	for (const struct stay *first = readings->placement->stays, *stay; first < end; first = stay) {
		double seconds = 0, alone_seconds = 0;

		for (stay = first; stay < end && stay->party == first->party; stay++) {
			double share = share_of_cpu(readings, stay);

			give(rows, stay->party, WORKLOAD_INSTRUCTIONS,
			     share * readings->instructions[stay->cpu]);
			give(rows, stay->party, WORKLOAD_CYCLES, share * readings->cycles[stay->cpu]);
			seconds += stay->seconds;
			alone_seconds += share >= SOLE_SHARE && !isnan(readings->cycles[stay->cpu])
			                         ? stay->seconds
			                         : 0;
		}
		if (!isnan(rows[0][WORKLOAD_CYCLES].number) && alone_seconds < SOLE_SHARE * seconds)
			rows[first->party][WORKLOAD_ESTIMATE].number = 1;
	}
}

/* Divides a figure of each socket by a counter of its CPUs, or by their time where one of them has none. */
static void divide_sockets(const struct readings *readings, const double *figures, const double *counts,
                           enum workload_column column, workload_row *rows)
{
	const struct stay *end = readings->placement->stays + readings->placement->count;
	const struct hardware *hardware = readings->hardware;
	double seconds[SOCKETS_MAX] = { 0 }, counted[SOCKETS_MAX] = { 0 };

	for (size_t cpu = 0; cpu < hardware->cpu_count; cpu++)
		if (readings->placed_seconds[cpu] > 0) {
			seconds[hardware->sockets[cpu]] += readings->placed_seconds[cpu];
			counted[hardware->sockets[cpu]] += counts[cpu];
		}
	for (const struct stay *first = readings->placement->stays, *stay; first < end; first = stay) {
		double shares[SOCKETS_MAX], amount = 0, alone = 0;

		memset(shares, 0, hardware->socket_count * sizeof(*shares));
		for (stay = first; stay < end && stay->party == first->party; stay++) {
			unsigned socket = hardware->sockets[stay->cpu];

			shares[socket] += counted[socket] > 0 ? share_of_cpu(readings, stay) *
			                                                counts[stay->cpu] / counted[socket]
			                                      : stay->seconds / seconds[socket];
		}
		for (size_t socket = 0; socket < hardware->socket_count; socket++) {
			/* A socket on which next to nothing ran owes its figure to idling, devices and other
			 * sockets. */
			double share = shares[socket] * fmin(seconds[socket] / EXPLAINED_SHARE, 1),
			       part = fmax(share * figures[socket], 0);

			amount += part;
			alone += share >= SOLE_SHARE ? part : 0;
		}
		give(rows, first->party, column, amount);
		if (alone < SOLE_SHARE * amount)
			rows[first->party][WORKLOAD_SOCKET_ESTIMATE].number = 1;
	}
}

static void divide_cpus(const struct hardware *hardware, enum level level, struct placement *placement,
                        workload_row *rows, size_t count)
{
	size_t cpus = hardware->cpu_count, sockets = hardware->socket_count;
	AUTO_FREE double *all = calloc(5 * cpus + 1, sizeof(*all));
	struct readings step = { hardware, level, placement };

	begin_column(rows, count, WORKLOAD_INSTRUCTIONS,
	             total_of(&step, "cpu_instructions_per_second", NULL));
	begin_column(rows, count, WORKLOAD_CYCLES, total_of(&step, "cpu_cycles_per_second", NULL));
	begin_column(rows, count, WORKLOAD_DRAM,
	             read_metric(&step, "dram_bytes_per_second", NULL, cell_value, step.dram, sockets));
	begin_column(rows, count, WORKLOAD_CPU_POWER,
	             read_metric(&step, "power_watts", "package", cell_value, step.watts, sockets));
	if (placement->count == 0 || !all)
		return;
	step.busy_seconds = all;
	step.placed_seconds = all + cpus;
	step.instructions = all + 2 * cpus;
	step.cycles = all + 3 * cpus;
	step.misses = all + 4 * cpus;
	read_core_counter(&step, numerator_rate, rows[0][WORKLOAD_INSTRUCTIONS].number, step.instructions);
	read_core_counter(&step, denominator_rate, rows[0][WORKLOAD_CYCLES].number, step.cycles);
	read_metric(&step, "cpu_llc_own_misses_per_second", NULL, cell_value, step.misses, cpus);
	read_metric(&step, "cpu_busy_ratio", NULL, cell_value, step.busy_seconds, cpus);
	placement_settle(placement, step.busy_seconds, cpus, step.placed_seconds);
	divide_cores(&step, rows);
	divide_sockets(&step, step.dram, step.misses, WORKLOAD_DRAM, rows);
	divide_sockets(&step, step.watts, step.cycles, WORKLOAD_CPU_POWER, rows);
}

/* Of those that have a GPU open while it idles, none has a better claim. */
static double weight_of(const struct gpu_claim *claim)
{
	return claim->busy_ratio + 1e-4 * claim->open_ratio;
}

/* What it drew while nobody had it open stays in the remainder. */
static void divide_gpu(const struct claims *claims, const char *gpu, double watts, workload_row *rows)
{
	double sum = 0, open_ratio = 0;

	for (size_t i = 0; i < claims->gpu_count; i++)
		if (strcmp(claims->gpus[i].gpu, gpu) == 0) {
			sum += weight_of(&claims->gpus[i]);
			open_ratio += claims->gpus[i].open_ratio;
		}
	for (size_t i = 0; i < claims->gpu_count; i++) {
		const struct gpu_claim *claim = &claims->gpus[i];
		double share = fmin(open_ratio, 1) * weight_of(claim) / sum;

		if (strcmp(claim->gpu, gpu) != 0)
			continue;
		give(rows, claim->party, WORKLOAD_GPU_POWER, watts * share);
		if (share < SOLE_SHARE)
			rows[claim->party][WORKLOAD_GPU_ESTIMATE].number = 1;
	}
}

void hardware_divide(const struct hardware *hardware, enum level level, struct claims *claims,
                     workload_row *rows, size_t count)
{
	const struct family *power = store_family(hardware->store, "gpu_power_watts");

	divide_cpus(hardware, level, &claims->placement, rows, count);
	begin_column(rows, count, WORKLOAD_GPU_POWER,
	             total_of(&(struct readings){ hardware, level }, "gpu_power_watts", NULL));
	for (size_t i = 0; power && i < power->count; i++) {
		const struct cell cell = cell_of(power->series[i], level);

		if (cell.weight > 0)
			divide_gpu(claims, power->series[i]->labels, cell_value(&cell), rows);
	}
	/* The remainder is as uncertain as the shares that were taken from it. */
	for (size_t i = 1; i < count; i++)
		for (enum workload_column flag = WORKLOAD_ESTIMATE; flag <= WORKLOAD_GPU_ESTIMATE; flag++)
			rows[0][flag].number = fmax(rows[0][flag].number, rows[i][flag].number);
}
