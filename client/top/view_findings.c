#include "analysis/account.h"
#include "base/when.h"
#include "top/finding_list.h"
#include "top/widget.h"

#define LANES_MAX 16
#define LANE_LABEL_WIDTH 12
#define INCIDENT_ROWS_MAX 6
#define TEXT_WIDTH_MAX 130
/* About the rows that a finding takes, closed and open. */
#define CLOSED_ROWS 3
#define OPEN_ROWS 9

/* A lane for each cause, the worst first, or one for all where there is no room. */
static void draw_lanes(const struct frame *frame, struct area *area, struct json_object *selected)
{
	struct json_object *report = frame->model->report;
	struct listing findings = { finding_list_of(frame->model) };
	const char *causes[LANES_MAX] = { NULL };
	struct area box, inside;
	int count = 0;

	FOREACH_ROW(finding, findings) {
		const char *cause = field_string(finding, "cause", "");
		int seen = 0;

		while (seen < count && strcmp(causes[seen], cause) != 0)
			seen++;
		if (seen == count && count < LANES_MAX)
			causes[count++] = cause;
	}
	if (count == 0 || count > area->height / 4) {
		causes[0] = NULL;
		count = 1;
	}
	box = area_take_top(area, count + 2);
	inside = draw_box(box, HUE_SCHED, "Findings", finding_list_headline(frame->model).text, NULL);
	for (int i = 0; i < count; i++) {
		struct area line = area_part(inside, 1, i, inside.width - 2, 1);

		area_text(area_take_left(&line, causes[i] ? LANE_LABEL_WIDTH : 0), 0, 0, INK_DIM,
		          causes[i] ?: "");
		finding_timeline_draw(frame, line, causes[i], selected);
	}
	inside = area_part(box, 1 + (*causes ? LANE_LABEL_WIDTH : 0), box.height - 1, box.width, 1);
	inside.width--;
	area_printf(inside, 0, 0, INK_DIM, " %s ",
	            when_format_clock(field_number(report, "since"), false).text);
	area_printf(inside, inside.width - 10, 0, INK_DIM, " %.8s ",
	            when_format_clock(field_number(report, "until"), false).text);
}

static void draw_incidents(const struct frame *frame, struct area *area)
{
	struct listing incidents = { field_array(frame->model->incidents, "incidents") };
	int rows = MIN((int)MIN(field_count(incidents.list), INCIDENT_ROWS_MAX), area->height / 4 - 2);
	struct area inside;

	if (rows <= 0)
		return;
	inside = draw_box(area_take_bottom(area, rows + 2), HUE_POWER, "Incidents",
	                  units_exact(field_number(frame->model->incidents, "count")).text,
	                  "the newest first");
	FOREACH_ROW(row, incidents) {
		struct area line = area_take_top(&inside, 1);
		bool error = strcmp(field_string(row, "severity", ""), "error") == 0;
		int x = area_text(line, 1, 0, INK_DIM,
		                  when_format_clock(field_number(row, "time"), false).text);

		x = area_printf(line, x + 1, 0, error ? INK_BAD : INK_WARN, "%-16s",
		                field_string(row, "kind", ""));
		x = area_printf(line, x + 1, 0, INK_TEXT, "%s", row_text(row, "device") ?: row_text(row, "workload") ?: "");
		if (row_amount(row, "count") > 1)
			x = area_printf(line, x, 0, INK_TEXT, ", %.0f times", row_amount(row, "count"));
		area_text(line, x + 2, 0, INK_DIM, field_string(row, "detail", ""));
	}
}

static int draw_detail(struct area area, int y, const char *label, const char *text)
{
	if (!*text)
		return y;
	area_text(area, 3, y, INK_DIM, label);
	return area_paragraph(area, 13, y, INK_TEXT, text);
}

static int draw_finding(const struct frame *frame, struct area area, int y, struct json_object *finding,
                        bool open)
{
	int x = area_text(area, 1, y, INK_WARN, account_title(finding).text);

	area_printf(area, x, y, INK_DIM, ", %s", account_span(frame->model->report, finding).text);
	if (open)
		area_recolour(area_part(area, 0, y, area.width, 1), INK_SELECTED);
	y = area_paragraph(area, 3, y + 1, INK_TEXT, field_string(finding, "summary", ""));
	if (!open)
		return y;
	y = draw_detail(area, y, "Victims:", account_victims(finding).text);
	y = draw_detail(area, y, "Evidence:", account_evidence(finding).text);
	return draw_detail(area, y, "Try:", field_string(finding, "remedy", "")) + 1;
}

void view_findings(const struct frame *frame, struct area area)
{
	struct json_object *report = frame->model->report, *findings = finding_list_of(frame->model);
	struct json_object *notes = field_array(report, "notes");
	struct choices *choices = frame->choices;
	int count = (int)MIN(field_count(findings), INT16_MAX), y = 0;

	if (!report) {
		area_paragraph(area, 1, 0, INK_DIM, frame->model->report_problem);
		return;
	}
	choices->cursor = MAX(0, MIN(choices->cursor, count - 1));
	draw_lanes(frame, &area, field_at(findings, choices->cursor));
	draw_incidents(frame, &area);
	area.width = MIN(area.width - 1, TEXT_WIDTH_MAX);
	choices->page = MAX(1, 1 + (area.height - OPEN_ROWS) / CLOSED_ROWS);
	choices->scroll = MAX(MIN(choices->scroll, choices->cursor), choices->cursor - choices->page + 1);
	if (count == 0)
		y = area_paragraph(area, 1, y, INK_TEXT, account_verdict(report).text);
	for (int i = choices->scroll; i < count && y < area.height; i++)
		y = draw_finding(frame, area, y, field_at(findings, i), i == choices->cursor);
	y = area_paragraph(area, 1, y + 1, INK_DIM, account_blind_spots(report).text);
	for (size_t i = 0; i < field_count(notes); i++)
		y = area_paragraph(area, 1, y, INK_DIM, json_object_get_string(field_at(notes, i)) ?: "");
}
