#include "top/finding_list.h"

#include "analysis/account.h"
#include "base/when.h"
#include "top/widget.h"

#define STRIP_ROWS_MAX 6
#define STRIP_SCREEN_MIN 8 /* rows; below this the panels need them all */
#define CAUSE_WIDTH 11
#define FRESH_SECONDS 2 /* a finding that ends this near the end of its report may still go on */

struct json_object *finding_list_of(const struct model *model)
{
	return field_array(model->report, "findings");
}

double finding_moment(struct json_object *finding)
{
	return ceil((field_number(finding, "since") + field_number(finding, "until")) / 2);
}

struct json_object *finding_nearest(const struct model *model, double time, int direction)
{
	struct listing findings = { finding_list_of(model) };
	struct json_object *nearest = NULL;

	FOREACH_ROW(finding, findings) {
		double distance = (finding_moment(finding) - time) * direction;

		if (distance > 0 && !(distance >= (finding_moment(nearest) - time) * direction))
			nearest = finding;
	}
	return nearest;
}

static double shown_time(const struct frame *frame)
{
	return frame->choices->motion == MOTION_PAST ? frame->choices->time : frame->cache->now;
}

static bool is_current(const struct frame *frame, struct json_object *finding)
{
	double time = fmin(shown_time(frame), field_number(frame->model->report, "until") - FRESH_SECONDS);

	return field_number(finding, "since") < shown_time(frame) && time <= field_number(finding, "until");
}

/* The cells of a line that starts at `start`, with `step` seconds in each. */
static struct area cells_of(struct area line, struct json_object *finding, double start, double step)
{
	double first = fmax(floor((field_number(finding, "since") - start) / step), 0);
	double end = fmin(ceil((field_number(finding, "until") - start) / step), line.width);

	return field_get(finding, "until") && first < end
	               ? area_part(line, (int)first, 0, (int)(end - first), 1)
	               : area_part(line, 0, 0, 0, 0);
}

void finding_marks_draw(const struct frame *frame, struct area line)
{
	struct listing findings = { finding_list_of(frame->model) };
	double step = frame->cache->step;

	FOREACH_ROW(finding, findings) {
		struct area mark = cells_of(line, finding, (frame->last + 1 - line.width) * step, step);

		for (int x = 0; mark.height > 0 && x < mark.width; x++)
			if (mark.canvas->cells[mark.y * mark.canvas->width + mark.x + x].ink == INK_FRAME)
				area_put(mark, x, 0, INK_WARN, L'━');
		area_recolour(mark, INK_WARN);
	}
}

void finding_timeline_draw(const struct frame *frame, struct area line, const char *cause,
                           struct json_object *selected)
{
	struct listing findings = { finding_list_of(frame->model) };
	double start = field_number(frame->model->report, "since");
	double step = (field_number(frame->model->report, "until") - start) / line.width;
	double x = ceil((shown_time(frame) - start) / step) - 1;

	area_fill(line, INK_FRAME, L'─');
	FOREACH_ROW(finding, findings)
		if (!cause || strcmp(field_string(finding, "cause", ""), cause) == 0)
			area_fill(cells_of(line, finding, start, step), INK_WARN, L'━');
	if (!cause || strcmp(field_string(selected, "cause", ""), cause) == 0)
		area_fill(cells_of(line, selected, start, step), INK_BAD, L'■');
	if (x >= 0)
		area_put(line, (int)fmin(x, line.width - 1), 0, INK_KEY, cause ? L'┊' : L'▲');
}

struct short_text finding_list_headline(const struct model *model)
{
	struct short_text text;

	snprintf(text.text, sizeof(text.text), "%zu in %.20s", field_count(finding_list_of(model)),
	         units_format(field_number(model->report, "until") - field_number(model->report, "since"),
	                      UNITS_SECONDS)
	                 .text);
	return text;
}

/* Returns the row after it. */
static int draw_brief(const struct frame *frame, struct area area, int y, struct json_object *finding)
{
	const char *summary = field_string(finding, "summary", "");
	bool current = is_current(frame, finding);
	int x = area_text(area, 1, y, INK_DIM, when_format_clock(field_number(finding, "since"), false).text);

	x = area_text(area, x + 1, y, current ? INK_BAD : INK_WARN, field_string(finding, "cause", "")) + 1;
	if (area.width >= 100)
		x = MAX(x, 10 + CAUSE_WIDTH);
	/* The culprit stands at the end of the sentence, so it is wrapped where there is a row left. */
	if (y + 1 < area.height)
		return area_paragraph(area, x, y, INK_TEXT, summary);
	area_text(area, x, y, INK_TEXT, summary);
	return y + 1;
}

static void draw_all_clear(const struct frame *frame, struct area line)
{
	struct json_object *report = frame->model->report;
	int x = area_text(line, 1, 0, INK_DIM, "Findings: ");

	if (field_is_true(report, "measured"))
		area_printf(line, x, 0, INK_GOOD, "nothing that is measured held work back in %s",
		            units_format(field_number(report, "until") - field_number(report, "since"),
		                         UNITS_SECONDS)
		                    .text);
	else
		area_text(line, x, 0, INK_DIM,
		          *frame->model->report_problem ? frame->model->report_problem
		                                        : "nothing was recorded yet");
}

void finding_strip_draw(const struct frame *frame, struct area *area)
{
	struct listing findings = { finding_list_of(frame->model) };
	bool boxed = area->height >= 14;
	struct area inside = area_part(*area, 1, 1, area->width - 3,
	                               MAX(2, MIN(area->height / 9, STRIP_ROWS_MAX))),
		    box;
	int y = 0;

	if (area->height < STRIP_SCREEN_MIN)
		return;
	if (field_count(findings.list) == 0) {
		draw_all_clear(frame, area_take_top(area, 1));
		return;
	}
	if (!boxed)
		inside = area_take_top(area, 1);
	for (int pass = 0; pass < 2; pass++)
		FOREACH_ROW(finding, findings)
			if (y < inside.height && is_current(frame, finding) == (pass == 0))
				y = draw_brief(frame, inside, y, finding);
	if (!boxed)
		return;
	box = area_take_top(area, MIN(y, inside.height) + 2);
	draw_box(box, HUE_SCHED, "Findings", finding_list_headline(frame->model).text,
	         "8 explains them · p, n go to one");
	finding_timeline_draw(frame, area_part(box, 1, box.height - 1, box.width - 2, 1), NULL, NULL);
}
