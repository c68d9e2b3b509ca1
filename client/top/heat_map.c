#include "top/heat_map.h"

#include "analysis/machine.h"
#include "base/report.h"

#define METER_CPUS_MAX 32
#define METER_WIDTH 20
#define LABEL_WIDTH 8 /* "S0  128 " */
#define NUMBERED_CELL 4
#define NUMBERED_CPUS_MAX 128 /* more numbers than this hide the pattern */

static int cpu_of(const struct series *series)
{
	const char *label = series_label(series, "cpu");
	char *end;
	long id = strtol(label, &end, 10);

	return end > label && !*end && id >= 0 && id < CPUS_MAX ? (int)id : -1;
}

static int by_place(const void *a, const void *b)
{
	const struct cpu *left = a, *right = b;

	return left->socket != right->socket ? left->socket - right->socket : left->id - right->id;
}

static int small_id(struct json_object *object, const char *key)
{
	int64_t id = field_integer(object, key, -1);

	return id >= 0 && id < CPUS_MAX ? (int)id : -1;
}

/* For each CPU number, one more than its place in the list; 0 if it is not there. */
static void index_cpus(const struct cpu *cpus, int count, uint16_t places[static CPUS_MAX])
{
	memset(places, 0, CPUS_MAX * sizeof(*places));
	for (int i = 0; i < count; i++)
		places[cpus[i].id] = i + 1;
}

struct cpu *cpus_list(const struct frame *frame, int *ret_count)
{
	const struct family *family = cache_family(frame->cache, "cpu_busy_ratio");
	struct json_object *known = field_array(frame->model->topology, "cpus");
	struct cpu *cpus = must(calloc(family->count + 1, sizeof(*cpus)));
	uint16_t places[CPUS_MAX];
	int count = 0;

	for (size_t i = 0; i < family->count; i++)
		if (cpu_of(&family->series[i]) >= 0)
			cpus[count++] =
				(struct cpu){ cpu_of(&family->series[i]), -1, -1, &family->series[i] };
	index_cpus(cpus, count, places);
	for (size_t i = 0; i < field_count(known); i++) {
		int id = small_id(field_at(known, i), "id");

		if (id >= 0 && places[id]) {
			cpus[places[id] - 1].socket = small_id(field_at(known, i), "socket");
			cpus[places[id] - 1].core = small_id(field_at(known, i), "core");
		}
	}
	qsort(cpus, count, sizeof(*cpus), by_place);
	*ret_count = count;
	return cpus;
}

void cpus_read(const struct frame *frame, struct pick pick, const struct cpu *cpus, int count,
               struct reading *ret)
{
	const struct family *family = cache_family(frame->cache, pick.metric);
	uint16_t places[CPUS_MAX];

	index_cpus(cpus, count, places);
	for (int i = 0; i < count; i++)
		ret[i] = series_read(frame->cache, NULL, frame->column);
	for (size_t i = 0; i < family->count; i++) {
		int id = cpu_of(&family->series[i]);
		struct reading part, *sum;

		if (id < 0 || !places[id] || !series_matches(&family->series[i], pick))
			continue;
		part = series_read(frame->cache, &family->series[i], frame->column);
		sum = &ret[places[id] - 1];
		if (sum->parts > 0)
			part.value += sum->value;
		*sum = part;
	}
}

const char *heat_name(enum heat heat)
{
	static const char *const names[HEAT_COUNT] = { "load", "frequency", "IPC", "switches" };

	return names[heat];
}

const char *heat_metric(const struct frame *frame, enum heat heat)
{
	static const char *const metrics[HEAT_COUNT] = { "cpu_busy_ratio", "cpu_effective_frequency_hertz",
		                                         "cpu_instructions_per_cycle",
		                                         "sched_switches_per_second" };

	return heat == HEAT_FREQUENCY && !frame_has(frame, metrics[heat]) ? "cpu_frequency_hertz"
	                                                                  : metrics[heat];
}

static int cpu_count(const struct frame *frame)
{
	return (int)cache_family(frame->cache, "cpu_busy_ratio")->count;
}

int heat_map_width(const struct frame *frame, struct area room)
{
	int count = cpu_count(frame), columns = howmany(count, MAX(room.height, 1));

	if (count <= METER_CPUS_MAX && columns * METER_WIDTH <= room.width * 2 / 3)
		return columns == 1 ? METER_WIDTH + 8 : columns * METER_WIDTH;
	for (int width = 16; width + LABEL_WIDTH <= room.width * 2 / 3; width *= 2)
		if (width / 2 * room.height >= count || 2 * width + LABEL_WIDTH > room.width * 2 / 3)
			return width + LABEL_WIDTH;
	return room.width / 2;
}

int heat_map_height(const struct frame *frame, struct area room)
{
	int count = cpu_count(frame);

	if (count <= METER_CPUS_MAX)
		return howmany(count, MAX(1, (room.width - 2) / METER_WIDTH));
	return howmany(count, 16);
}

struct grid {
	int cell_width, per_row, cpus_per_cell;
};

/* Where the row that starts at `first` ends: each socket starts a new one, unless rows are too scarce. */
static int row_end(const struct cpu *cpus, int count, int first, struct grid grid, bool by_socket)
{
	int end = first;

	while (end < count && end - first < grid.per_row * grid.cpus_per_cell &&
	       (!by_socket || cpus[end].socket == cpus[first].socket))
		end++;
	return end;
}

static int rows_needed(const struct cpu *cpus, int count, struct grid grid, bool by_socket)
{
	int rows = 0;

	for (int first = 0; first < count; first = row_end(cpus, count, first, grid, by_socket))
		rows++;
	return rows;
}

/* The largest cells that fit, 8 or a multiple of 16 to a row so that a CPU's number can be worked out. */
static struct grid choose_grid(const struct cpu *cpus, int count, struct area area, bool by_socket,
                               bool numbered)
{
	static const int widths[] = { NUMBERED_CELL, 3, 2, 1 };
	struct grid grid = { .cpus_per_cell = 1 };

	for (size_t i = !numbered; i < ARRAY_SIZE(widths); i++) {
		int room = area.width / widths[i];

		grid.cell_width = widths[i];
		grid.per_row = room >= 16 ? room / 16 * 16 : room >= 8 ? 8 : MAX(room, 1);
		if (rows_needed(cpus, count, grid, by_socket) <= area.height)
			return grid;
	}
	while (rows_needed(cpus, count, grid, by_socket) > area.height && grid.cpus_per_cell < CPUS_MAX)
		grid.cpus_per_cell *= 2;
	return grid;
}

static void draw_cell(struct area area, int x, int y, int width, double share)
{
	int level = share > 0 ? (int)fmin(HEAT_STEPS - 1, share * (HEAT_STEPS - 1) + 0.7) : 0;
	uint32_t shape = width == 3 ? L'▇' : L'■';

	if (isnan(share)) {
		area_put(area, x, y, INK_DIM, '-');
		return;
	}
	if (area.canvas->ascii)
		shape = level == 0 ? '.' : '0' + (int)fmin(9, fmax(1, share * 10));
	else if (!area.canvas->colour || width == 1 || width == NUMBERED_CELL)
		shape = L'▁' + MIN(level, 6);
	area_put(area, x, y, INK_HEAT + level, shape);
	if (width == 3)
		area_put(area, x + 1, y, INK_HEAT + level, shape);
	if (width == NUMBERED_CELL)
		area_printf(area, x + 1, y, level ? INK_TEXT : INK_DIM, "%.0f",
		            fmin(fmax(share, 0), 1) * 100);
}

static struct heat_scale draw_cells(struct area area, const struct cpu *cpus, const struct reading *readings,
                                    int count, double top)
{
	struct area labels = area_take_left(&area, area.width >= 16 + LABEL_WIDTH ? LABEL_WIDTH : 0);
	struct grid coarsest = { 1, 1, CPUS_MAX };
	bool by_socket = rows_needed(cpus, count, coarsest, true) <= area.height;
	struct grid grid = choose_grid(cpus, count, area, by_socket, top == 1 && count <= NUMBERED_CPUS_MAX);
	int y = 0;

	for (int first = 0, end; first < count; first = end, y++) {
		end = row_end(cpus, count, first, grid, by_socket);
		if (by_socket && cpus[first].socket >= 0 &&
		    (first == 0 || cpus[first - 1].socket != cpus[first].socket))
			area_printf(labels, 0, y, ink_bright(HUE_CPU), "S%d", cpus[first].socket);
		area_printf(labels, 3, y, INK_DIM, "%4d", cpus[first].id);
		for (int i = first, x = 0; i < end; x += grid.cell_width) {
			double highest = NAN;

			for (int stop = MIN(end, i + grid.cpus_per_cell); i < stop; i++)
				highest = fmax(highest, readings[i].value);
			draw_cell(area, x, y, grid.cell_width, highest / top);
		}
	}
	return (struct heat_scale){ top, grid.cpus_per_cell, y };
}

struct heat_scale heat_map_draw(const struct frame *frame, struct area area, enum heat heat)
{
	struct pick pick = { heat_metric(frame, heat) };
	int count, columns = area.width / METER_WIDTH, rows;
	AUTO_FREE struct cpu *cpus = cpus_list(frame, &count);
	AUTO_FREE struct reading *readings = must(calloc(count + 1, sizeof(*readings)));
	double top = heat == HEAT_BUSY ? 1 : 1e-9;

	if (count == 0 || area.height == 0)
		return (struct heat_scale){ top };
	cpus_read(frame, pick, cpus, count, readings);
	for (int i = 0; heat != HEAT_BUSY && i < count; i++)
		top = fmax(top, readings[i].value);
	if (count > METER_CPUS_MAX || count > columns * area.height)
		return draw_cells(area, cpus, readings, count, top);
	rows = howmany(count, MAX(howmany(count, area.height), MIN(count, area.width / 40)));
	columns = howmany(count, rows);
	for (int i = 0; i < count; i++) {
		struct gauge gauge = { "", readings[i], units_of(pick.metric), readings[i].value / top,
			               heat == HEAT_BUSY ? LIMIT(CPUS) : 0 };
		int width = (area.width + 2) / columns;

		snprintf(gauge.label, sizeof(gauge.label), "%d", cpus[i].id);
		draw_gauge(frame, area_part(area, i / rows * width, i % rows, width - 2, 1), HUE_CPU, &gauge,
		           2);
	}
	return (struct heat_scale){ top, 0, rows };
}

void heat_map_legend(struct area line, struct heat_scale scale, enum units units)
{
	int x;

	if (scale.cpus_per_cell == 0)
		return;
	x = area_text(line, 0, 0, INK_DIM, " 0 ");
	for (int level = 0; level < HEAT_STEPS; level++)
		draw_cell(line, x++, 0, 1, level / (HEAT_STEPS - 1.0));
	x = area_printf(line, x, 0, INK_DIM, " %s ", units_format(scale.top, units).text);
	if (scale.cpus_per_cell > 1)
		area_printf(line, x, 0, INK_DIM, "· max of %d CPUs ", scale.cpus_per_cell);
}
