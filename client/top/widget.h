/* Boxes, meters and graphs. */
#pragma once

#include "analysis/resources.h"
#include "top/frame.h"

/* A figure with its meter and its past. */
struct gauge {
	char label[40];
	struct reading reading;
	enum units units;
	double share;     /* of the meter; NAN for none */
	double limit;     /* the share from which it is drawn as a warning; 0 for never */
	struct pick past; /* for a small graph where there is room; optional */
};

struct plot {
	struct pick pick;
	enum units units;
	double top;   /* of the scale; if not above 0, what the values need */
	bool unused;  /* draw `top` less the value */
	double limit; /* as in a gauge */
};

/* The value, "~" before an estimate, or "-" and the reason. */
struct short_text reading_text(struct reading reading, enum units units);
struct reading reading_divide(struct reading numerator, struct reading denominator);
/* Without a meter, unless the figure is a ratio. */
struct gauge gauge_of(const struct frame *frame, const char *label, struct pick pick, double limit);

/* Draws the border and returns the inside. `note` goes at the right of the top border, if it fits. */
struct area draw_box(struct area area, enum ink hue, const char *title, const char *headline,
                     const char *note);
void draw_meter(struct area line, enum ink hue, double share, double limit);
void draw_gauge(const struct frame *frame, struct area line, enum ink hue, const struct gauge *gauge,
                int label_width);
/* One on each line, with the labels aligned. */
void draw_gauges(const struct frame *frame, struct area area, enum ink hue, const struct gauge *gauges,
                 int count);
/* These return the top of the scale. */
double draw_columns(struct area area, enum ink hue, const float *values, double top, double limit);
double draw_plot(const struct frame *frame, struct area area, enum ink hue, struct plot plot);
/* A plot inside `box`, with its scale and its span written on the bottom border. */
void draw_scaled_plot(const struct frame *frame, struct area box, struct area area, enum ink hue,
                      struct plot plot);

/* Room to draw more rows than `window` has. */
struct sheet {
	struct canvas canvas;
	struct area window;
};

struct area sheet_open(struct sheet *sheet, struct area window, int rows);
/* Shows the first `rows` through the window, scrolled by the cursor keys, and frees the sheet. */
void sheet_close(struct sheet *sheet, int rows, struct choices *choices);
/* For a list without a selection: cuts choices->cursor to the last page and returns the first row to show. */
int scroll_list(struct choices *choices, int rows, int visible);
