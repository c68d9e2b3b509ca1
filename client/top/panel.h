/* One kind of hardware at a glance: a headline, a graph and a few gauges. */
#pragma once

#include "top/widget.h"

#define PANEL_GAUGES_MAX 16

enum panel_kind {
	PANEL_CPU,
	PANEL_MEMORY,
	PANEL_SCHED,
	PANEL_DRAM,
	PANEL_LINKS,
	PANEL_PCIE,
	PANEL_FABRIC,
	PANEL_GPU,
	PANEL_NPU,
	PANEL_POWER,
	PANEL_IO,
	PANEL_COUNT,
};

struct panel {
	const char *title;
	enum ink hue;
	char headline[64], note[128];
	struct plot plot;
	struct gauge gauges[PANEL_GAUGES_MAX];
	int gauge_count;
	int instance_count; /* of a resource: the first gauges stand for as many of them as fit */
	bool heat_map;      /* in place of the gauges */
};

/* False where the machine has no such hardware. */
bool panel_build(const struct frame *frame, enum panel_kind kind, struct panel *ret);
/* Starts a panel whose headline is the present value of its plot. */
void panel_start(const struct frame *frame, struct panel *panel, const char *title, enum ink hue,
                 struct pick pick);
/* Adds a gauge if its series exist and there is room. What it returns may be changed either way. */
struct gauge *panel_add(const struct frame *frame, struct panel *panel, const char *label, struct pick pick,
                        double limit);
/* The mean number of threads that wait for a CPU. */
void panel_add_waiting(const struct frame *frame, struct panel *panel);

void panel_draw(const struct frame *frame, struct area area, const struct panel *panel);
/* The headline and the graph on a single line. */
void panel_draw_line(const struct frame *frame, struct area line, const struct panel *panel);
/* Side by side, with equal widths. */
void panel_draw_row(const struct frame *frame, struct area area, const struct panel *panels, int count);
