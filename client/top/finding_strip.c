#include "top/finding_strip.h"

#include "analysis/account.h"
#include "base/when.h"
#include "top/finding_list.h"
#include "top/widget.h"

#define STRIP_ROWS_MAX 6
#define STRIP_SCREEN_MIN 8 /* rows; below this the panels need them all */
#define CAUSE_WIDTH 11

/* Returns the row after it. */
static int draw_brief(const struct frame *frame, struct area area, int y, struct json_object *finding)
{
	const char *summary = field_string(finding, "summary", "");
	bool current = finding_is_current(frame, finding);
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
			if (y < inside.height && finding_is_current(frame, finding) == (pass == 0))
				y = draw_brief(frame, inside, y, finding);
	if (!boxed)
		return;
	box = area_take_top(area, MIN(y, inside.height) + 2);
	draw_box(box, HUE_SCHED, "Findings", finding_list_headline(frame->model).text,
	         "8 explains them · p, n go to one");
	finding_timeline_draw(frame, area_part(box, 1, box.height - 1, box.width - 2, 1), NULL, NULL);
}
