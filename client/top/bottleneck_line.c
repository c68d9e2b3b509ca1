#include "top/bottleneck_line.h"

#include "analysis/analysis.h"
#include "analysis/machine.h"
#include "base/report.h"
#include "base/units.h"

/* One for each label: the first rule's finding, about its worst subject. */
static bool is_shown(const struct findings *findings, const struct finding *finding)
{
	if (!finding->label)
		return false;
	for (const struct finding *other = findings->list; other < findings->list + findings->count;
	     other++) {
		bool ranked = other->resource == finding->resource && other->severity != finding->severity;

		if (other->label == finding->label &&
		    (ranked ? other->severity > finding->severity : other < finding))
			return false;
	}
	return true;
}

static int worst_first(const void *a, const void *b)
{
	double left = ((const struct finding *)a)->severity, right = ((const struct finding *)b)->severity;

	return (left < right) - (left > right);
}

/* A source that should work and does not leaves a blind spot, which the line must own up to. */
static void draw_blind_spots(const struct frame *frame, struct area line, int x)
{
	static const char *const fine[] = { "running", "absent", "idle", "asleep", "disabled" };

	for (struct member source = { 0 };
	     field_next(field_object(frame->model->status, "sources"), &source);) {
		const char *state = field_string(source.value, "state", "running");
		size_t i = 0;

		while (i < ARRAY_SIZE(fine) && strcmp(state, fine[i]) != 0)
			i++;
		if (i == ARRAY_SIZE(fine))
			x = area_printf(line, x, 0, INK_DIM, " · %s %s", source.key, state);
	}
}

/* These take their room first, so that a long list of shortages cannot push them off the screen. */
static void draw_caveats(const struct frame *frame, struct area *line)
{
	AUTO_JSON struct json_object *left_out = machine_left_out(frame->model->status);
	double step = cache_true_step(frame->cache, frame->column, frame->column);
	char text[128];

	for (size_t i = 0; i < field_count(left_out); i++) {
		snprintf(text, sizeof(text), "%.0f %s left out ",
		         field_number(field_at(left_out, i), "count"),
		         field_string(field_at(left_out, i), "what", "things"));
		area_take_word(line, INK_WARN, text);
	}
	if (frame->cache->full)
		area_take_word(line, INK_WARN, "too many series ");
	snprintf(text, sizeof(text), "means over %s ", units_format(step, UNITS_SECONDS).text);
	if (step > frame->cache->step)
		area_take_word(line, INK_WARN, text);
}

void bottleneck_line_draw(const struct frame *frame, struct area line)
{
	AUTO_FINDINGS struct findings findings =
		analysis_find(&(struct evidence){ { frame->cache, frame->column, 1 } });
	AUTO_FREE struct finding *shown = must(calloc(findings.count + 1, sizeof(*shown)));
	struct reading busy = READ(frame, "cpu_busy_ratio", FOLD_MEAN);
	int count = 0, x;

	draw_caveats(frame, &line);
	x = area_text(line, 1, 0, INK_DIM, "Waiting for ");
	for (size_t i = 0; i < findings.count; i++)
		if (is_shown(&findings, &findings.list[i]))
			shown[count++] = findings.list[i];
	qsort(shown, count, sizeof(*shown), worst_first);
	if (count == 0 && isnan(busy.value))
		x = area_printf(line, x, 0, INK_DIM, "- %s", busy.reason);
	else if (count == 0)
		x = area_text(line, x, 0, INK_GOOD, "nothing that is measured");
	for (int i = 0; i < count; i++) {
		x = area_text(line, x, 0, INK_DIM, i ? " · " : "");
		x = area_text(line, x, 0, shown[i].severity >= 0.5 ? INK_BAD : INK_WARN, shown[i].label);
		x = area_printf(line, x, 0, INK_TEXT, ": %s", shown[i].brief);
	}
	if (frame->choices->motion != MOTION_PAST)
		draw_blind_spots(frame, line, x);
}
