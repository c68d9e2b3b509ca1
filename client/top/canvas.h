/* A grid of cells that the views draw on. It knows no terminal, and clips whatever does not fit. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "hwmond/cleanup.h"

#define CANVAS_SIDE_MAX 1024
#define SHADES 5     /* of each hue, dark to bright */
#define HEAT_STEPS 8 /* idle to saturated */

/* What a cell means; screen.c picks the colour. */
enum ink {
	INK_TEXT,
	INK_STRONG,
	INK_DIM,
	INK_FRAME,
	INK_KEY,
	INK_GOOD,
	INK_WARN,
	INK_BAD,
	INK_BADGE,
	INK_ALERT,
	INK_SELECTED,
	INK_HEAT,
	/* Each kind of hardware has a hue: the first of SHADES inks. */
	HUE_CPU = INK_HEAT + HEAT_STEPS,
	HUE_MEMORY = HUE_CPU + SHADES,
	HUE_LINK = HUE_MEMORY + SHADES,
	HUE_PCIE = HUE_LINK + SHADES,
	HUE_GPU = HUE_PCIE + SHADES,
	HUE_SCHED = HUE_GPU + SHADES,
	HUE_POWER = HUE_SCHED + SHADES,
	INK_COUNT = HUE_POWER + SHADES,
};

static inline enum ink ink_bright(enum ink hue)
{
	return hue + SHADES - 2;
}

struct cell {
	uint32_t code; /* 0 in the right half of a wide character */
	uint32_t ink;
};

struct canvas {
	int width, height;
	bool ascii;
	bool colour; /* without it, shapes must carry what colours would */
	struct cell *cells;
};

/* A rectangle of a canvas. Coordinates passed with it are relative to its corner. */
struct area {
	struct canvas *canvas;
	int x, y, width, height;
};

void canvas_resize(struct canvas *canvas, int width, int height);
void canvas_release(struct canvas *canvas);
/* Blanks the canvas and returns all of it. */
struct area canvas_clear(struct canvas *canvas);

struct area area_part(struct area area, int x, int y, int width, int height);
/* Each cuts a strip off *area and returns it. The strip is smaller than asked where *area is. */
struct area area_take_top(struct area *area, int height);
struct area area_take_bottom(struct area *area, int height);
struct area area_take_left(struct area *area, int width);
struct area area_take_right(struct area *area, int width);

/* Draws one narrow character of our own, or its stand-in on an ASCII canvas. */
void area_put(struct area area, int x, int y, enum ink ink, uint32_t code);
void area_fill(struct area area, enum ink ink, uint32_t code);
void area_recolour(struct area area, enum ink ink);

/*
 * These take any bytes. Control characters and bad UTF-8 become '?', characters without a width are left
 * out, and text that is too long ends in an ellipsis. They return the column after the text.
 */
int area_text(struct area area, int x, int y, enum ink ink, const char *text);
int area_printf(struct area area, int x, int y, enum ink ink, const char *format, ...) PRINTF_LIKE(5, 6);
/* Ends the text before column `end`, and returns the column where it starts. */
int area_text_right(struct area area, int end, int y, enum ink ink, const char *text);
/* Puts the text at the right end of the line, if it fits, and cuts that off. */
void area_take_word(struct area *line, enum ink ink, const char *text);
/* Keeps the end of a path that is too long, since that tells paths apart. */
void area_path(struct area area, int x, int y, enum ink ink, const char *path);
/* Breaks lines at spaces, and returns the row after the text. */
int area_paragraph(struct area area, int x, int y, enum ink ink, const char *text);
int canvas_text_width(const struct canvas *canvas, const char *text);
