#include "top/finding_list.h"

#include "analysis/account.h"
#include "base/units.h"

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

bool finding_is_current(const struct frame *frame, struct json_object *finding)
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
