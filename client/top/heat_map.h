/* Every CPU at once, socket by socket: as meters where they fit, else as cells of whatever size does. */
#pragma once

#include "top/widget.h"

#define CPUS_MAX 8192

enum heat {
	HEAT_BUSY,
	HEAT_FREQUENCY,
	HEAT_IPC,
	HEAT_SWITCHES,
	HEAT_COUNT,
};

struct cpu {
	int id, socket, core; /* the last two are -1 if unknown */
	const struct series *busy;
};

/* The CPUs that have series, by socket and then by number. The caller frees the list. */
struct cpu *cpus_list(const struct frame *frame, int *ret_count);
/* The picked series, added up for each CPU of the list. */
void cpus_read(const struct frame *frame, struct pick pick, const struct cpu *cpus, int count,
               struct reading *ret);

const char *heat_name(enum heat heat);
const char *heat_metric(const struct frame *frame, enum heat heat);

/* What the map would like of `room`, if it stands beside or above something else. */
int heat_map_width(const struct frame *frame, struct area room);
int heat_map_height(const struct frame *frame, struct area room);

struct heat_scale {
	double top;
	int cpus_per_cell; /* above 1, a cell shows the highest of them; 0 if meters were drawn */
	int rows;
};

struct heat_scale heat_map_draw(const struct frame *frame, struct area area, enum heat heat);
void heat_map_legend(struct area line, struct heat_scale scale, enum units units);
