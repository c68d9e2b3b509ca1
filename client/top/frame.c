#include "top/frame.h"

int frame_explain_source(const struct frame *frame, struct area area, int y, const char *source)
{
	struct json_object *status = field_object(field_object(frame->model->status, "sources"), source);
	const char *state = field_string(status, "state", "absent"),
		   *remedy = field_string(status, "remedy", NULL);
	int x = area_printf(area, 1, y, INK_TEXT, "%-7s", source);

	x = area_printf(area, x, y, strcmp(state, "running") == 0 ? INK_GOOD : INK_WARN, " %-8s ", state);
	if (area.width < 60) {
		x = 3;
		y++;
	}
	y = area_paragraph(area, x, y, INK_DIM, field_string(status, "detail", ""));
	return remedy ? area_paragraph(area, x, y, INK_TEXT, remedy) : y;
}
