#include "top/widget.h"

#include <string.h>

#include "top/finding_list.h"

#define VALUE_WIDTH 10
#define METER_WIDTH_MAX 24 /* beside a small graph */

struct short_text reading_text(struct reading reading, enum units units)
{
	struct short_text result;

	if (!isfinite(reading.value))
		snprintf(result.text, sizeof(result.text), "- %s",
		         reading.reason ? reading.reason : "absent");
	else
		snprintf(result.text, sizeof(result.text), "%s%.40s", reading.estimate ? "~" : "",
		         units_format(reading.value, units).text);
	return result;
}

struct reading reading_divide(struct reading numerator, struct reading denominator)
{
	if (!isnan(numerator.value))
		numerator.reason = denominator.value == 0 ? "idle" : denominator.reason;
	numerator.value = denominator.value > 0 ? numerator.value / denominator.value : NAN;
	return numerator;
}

struct gauge gauge_of(const struct frame *frame, const char *label, struct pick pick, double limit)
{
	struct gauge gauge = { .reading = frame_read(frame, pick),
		               .units = units_of(pick.metric),
		               .limit = limit,
		               .past = pick };

	gauge.share = gauge.units == UNITS_RATIO ? gauge.reading.value : NAN;
	snprintf(gauge.label, sizeof(gauge.label), "%s", label);
	return gauge;
}

/* Draws as many of its first parts as fit. */
static void draw_note(struct area line, const char *note)
{
	char text[256];

	snprintf(text, sizeof(text), " %s ", note);
	while (canvas_text_width(line.canvas, text) > line.width) {
		char *last = NULL;

		for (char *at = text; (at = strstr(at, " · ")); at++)
			last = at;
		if (!last)
			return;
		last[1] = '\0';
	}
	if (*note)
		area_text_right(line, line.width, 0, INK_DIM, text);
}

struct area draw_box(struct area area, enum ink hue, const char *title, const char *headline,
                     const char *note)
{
	struct area line = area_part(area, 2, 0, area.width - 3, 1);
	int right = area.width - 1, bottom = area.height - 1, x;

	area_fill(area_part(area, 0, 0, area.width, 1), INK_FRAME, L'─');
	area_fill(area_part(area, 0, bottom, area.width, 1), INK_FRAME, L'─');
	area_fill(area_part(area, 0, 0, 1, area.height), INK_FRAME, L'│');
	area_fill(area_part(area, right, 0, 1, area.height), INK_FRAME, L'│');
	area_put(area, 0, bottom, INK_FRAME, L'╰');
	area_put(area, right, bottom, INK_FRAME, L'╯');
	area_put(area, 0, 0, INK_FRAME, L'╭');
	area_put(area, right, 0, INK_FRAME, L'╮');
	area_put(area, 1, 0, INK_FRAME, ' ');
	x = area_text(line, 0, 0, ink_bright(hue), title);
	if (headline && *headline)
		x = area_printf(line, x, 0, INK_STRONG, " %s", headline);
	area_put(line, x, 0, INK_FRAME, ' ');
	if (note)
		draw_note(area_part(line, x + 2, 0, line.width - x - 2, 1), note);
	return area_part(area, 1, 1, area.width - 2, area.height - 2);
}

static bool over(double share, double limit)
{
	return limit > 0 && share >= limit;
}

void draw_meter(struct area line, enum ink hue, double share, double limit)
{
	int filled = share > 0 ? (int)lround(fmin(share, 1) * line.width) : 0;

	for (int x = 0; x < line.width; x++)
		if (x >= filled)
			area_put(line, x, 0, INK_FRAME, line.canvas->colour ? L'■' : L'·');
		else if (over(share, limit) && over((x + 1.0) / line.width, limit))
			area_put(line, x, 0, INK_BAD, L'■');
		else
			area_put(line, x, 0, hue + 2 + 2 * x / line.width, L'■');
}

void draw_gauge(const struct frame *frame, struct area line, enum ink hue, const struct gauge *gauge,
                int label_width)
{
	struct short_text value = reading_text(gauge->reading, gauge->units);
	int value_width = MAX(line.width < 30 ? 6 : VALUE_WIDTH, (int)strlen(value.text));
	bool known = !isnan(gauge->reading.value);
	struct area past = { 0 };

	if (gauge->past.metric && line.width >= label_width + VALUE_WIDTH + 26) {
		int room = line.width - label_width - VALUE_WIDTH - 2;

		past = area_take_right(&line, room - MIN(room / 2, METER_WIDTH_MAX));
		area_take_left(&past, 1);
		draw_plot(frame, past, hue,
		          (struct plot){ gauge->past, .top = gauge->reading.value / gauge->share,
		                         .limit = gauge->limit });
	}
	area_text_right(line, line.width, 0,
	                !known                             ? INK_DIM
	                : over(gauge->share, gauge->limit) ? INK_BAD
	                                                   : INK_TEXT,
	                value.text);
	area_take_right(&line, value_width + 1);
	if (known && !isnan(gauge->share) && line.width > label_width + 3)
		draw_meter(area_take_right(&line, line.width - label_width - 1), hue, gauge->share,
		           gauge->limit);
	area_text(line, 0, 0, INK_DIM, gauge->label);
}

void draw_gauges(const struct frame *frame, struct area area, enum ink hue, const struct gauge *gauges,
                 int count)
{
	int label_width = 0;

	count = MIN(count, area.height);
	for (int i = 0; i < count; i++)
		label_width = MAX(label_width, canvas_text_width(area.canvas, gauges[i].label));
	for (int i = 0; i < count; i++)
		draw_gauge(frame, area_take_top(&area, 1), hue, &gauges[i], label_width);
}

/* A round figure, so that the scale does not move with every sample. */
static double round_top(const float *values, int count)
{
	static const double marks[] = { 1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8 };
	double peak = 0, decade;

	for (int x = 0; x < count; x++)
		peak = fmax(peak, values[x]);
	if (peak < 1e-12)
		return 1;
	decade = pow(10, floor(log10(peak)));
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (peak <= marks[i] * decade)
			return marks[i] * decade;
	return 10 * decade;
}

static void draw_column(struct area area, int x, enum ink hue, double share, double limit)
{
	/* Graphs of one line are stacked, and must not touch. */
	int full = area.height == 1 ? 6 : 8 * area.height;
	/* A measured zero keeps a thin line, which a gap lacks. */
	int eighths = MAX(1, (int)lround(fmax(0, fmin(share, 1)) * full));

	for (int row = 0; eighths > 0; row++, eighths -= 8) {
		enum ink ink = hue + (area.height == 1 ? 2 + (share > 0.6) : (4 * row + 2) / area.height);

		if (over(share, limit) && over((row + 1.0) / area.height - 1e-9, limit) && eighths <= 8)
			ink = INK_BAD;
		else if (share * area.height < 0.02)
			ink = INK_FRAME;
		area_put(area, x, area.height - 1 - row, ink, L'▁' + MIN(eighths, 8) - 1);
	}
}

double draw_columns(struct area area, enum ink hue, const float *values, double top, double limit)
{
	if (!(top > 0 && isfinite(top))) {
		top = round_top(values, area.width);
		limit = 0;
	}
	for (int x = 0; area.height > 0 && x < area.width; x++)
		if (!isnan(values[x]))
			draw_column(area, x, hue, values[x] / top, limit);
	return top;
}

double draw_plot(const struct frame *frame, struct area area, enum ink hue, struct plot plot)
{
	float values[CANVAS_SIDE_MAX];

	if (area.width == 0 || area.height == 0)
		return NAN;
	if (!(plot.top > 0) && strstr(plot.pick.metric, "_ratio"))
		plot.top = 1;
	cache_trace(frame->cache, plot.pick, frame->last, area.width, values);
	for (int x = 0; plot.unused && x < area.width; x++)
		values[x] = plot.top - values[x];
	return draw_columns(area, hue, values, plot.top, plot.limit);
}

void draw_scaled_plot(const struct frame *frame, struct area box, struct area area, enum ink hue,
                      struct plot plot)
{
	struct area border = area_part(box, area.x - box.x, box.height - 1, area.width, 1);
	double top = draw_plot(frame, area, hue, plot), span = area.width * frame->cache->step;
	char scale[80];
	int x;

	if (isnan(top))
		return;
	snprintf(scale, sizeof(scale), " ▲ %s ",
	         plot.units == UNITS_RATIO && top == 1 ? "100%" : units_format(top, plot.units).text);
	x = area_text_right(border, border.width, 0, INK_DIM, scale);
	if (x >= 9)
		area_printf(border, 0, 0, INK_DIM, " ◀ %s ", units_format(span, UNITS_SECONDS).text);
	finding_marks_draw(frame, border);
}

int scroll_list(struct choices *choices, int rows, int visible)
{
	choices->page = visible;
	choices->cursor = MAX(0, MIN(choices->cursor, rows - visible));
	return choices->cursor;
}

struct area sheet_open(struct sheet *sheet, struct area window, int rows)
{
	*sheet = (struct sheet){ { .ascii = window.canvas->ascii, .colour = window.canvas->colour }, window };
	canvas_resize(&sheet->canvas, window.width, MAX(rows, window.height));
	return canvas_clear(&sheet->canvas);
}

void sheet_close(struct sheet *sheet, int rows, struct choices *choices)
{
	struct area window = sheet->window;
	int first;

	rows = MIN(rows, sheet->canvas.height);
	first = scroll_list(choices, rows, window.height);
	for (int y = 0; y < window.height && first + y < rows; y++)
		memcpy(&window.canvas->cells[(window.y + y) * window.canvas->width + window.x],
		       &sheet->canvas.cells[(first + y) * sheet->canvas.width],
		       window.width * sizeof(struct cell));
	if (first > 0)
		area_put(window, window.width - 1, 0, INK_KEY, L'▲');
	if (first + window.height < rows)
		area_put(window, window.width - 1, window.height - 1, INK_KEY, L'▼');
	canvas_release(&sheet->canvas);
}
