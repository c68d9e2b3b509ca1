#include "top/widget.h"

#define SHEET_ROWS 256
#define KEY_WIDTH 16

static const char *const keys[][2] = {
	{ "1-8, Tab", "Choose a view." },
	{ "Space, Z", "Freeze, or return to the present." },
	{ "Left, Right", "Step through history; ten steps with Shift, or with [ and ]." },
	{ "p, n", "Go to the previous or the next finding." },
	{ "+, -", "Zoom the time axis in and out." },
	{ "Up, Down", "Move or scroll; also PgUp, PgDn, Home and End." },
	{ "/, F3, F4", "Filter by name, workload, cgroup, user or pid. Esc clears it." },
	{ "F6, <, >", "Sort by another column. I inverts the order." },
	{ "P W M G N", "Sort by CPU, wait, memory, GPU or pid." },
	{ "H, c, t, F5", "Show threads, cgroups or the process tree." },
	{ "Enter", "Open a process, a cgroup or a workload, or go to a finding. Esc goes back." },
	{ "u, a", "Show only your own processes, or also those of others, as ps does." },
	{ "C", "Show command lines." },
	{ "k, F9", "Send the selected process a signal." },
	{ "m", "Colour the CPUs by load, frequency, IPC or switches." },
	{ "g", "Show the next GPU." },
	{ "q, F10", "Quit." },
};

static int draw_tier(const struct frame *frame, struct area area, int y)
{
	struct json_object *hello = frame->model->hello;
	const char *tier = field_string(hello, "tier", "unknown");
	const char *group = field_string(hello, "monitor_group", "hwmond-monitor");
	char text[512];

	area_printf(area, 1, y++, INK_STRONG, "Tier: %s", tier);
	if (frame->model->replay)
		snprintf(text, sizeof(text), "A recording has the detail of the tier that made it.");
	else if (field_is_true(hello, "container"))
		snprintf(text, sizeof(text),
		         "You see this container's processes and workload, and the machine as a whole.");
	else if (strcmp(tier, "public") == 0)
		snprintf(text, sizeof(text),
		         "You see your own processes, rounded figures every %s, and power, OA and core "
		         "counters every "
		         "%s. For all processes and steps down to 100 ms, run 'sudo usermod -aG %s $USER' "
		         "and log in again.",
		         units_format(field_number(hello, "step"), UNITS_SECONDS).text,
		         units_format(field_number(hello, "sensitive_step"), UNITS_SECONDS).text, group);
	else if (strcmp(tier, "monitor") == 0)
		snprintf(text, sizeof(text),
		         "You see all processes, and steps down to 100 ms (--delay 100ms). Single "
		         "switch events need root: sudo hwmonctl trace.");
	else
		snprintf(text, sizeof(text), "You see all that the daemon samples.");
	return area_paragraph(area, 1, y, INK_TEXT, text);
}

void view_help(const struct frame *frame, struct area window)
{
	struct sheet sheet;
	struct area area = sheet_open(&sheet, window, SHEET_ROWS);
	int y = 1;

	area.width = MIN(area.width - 1, 110);
	area_text(area, 1, 0, INK_STRONG, "Keys");
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		area_text(area, 1, y, INK_KEY, keys[i][0]);
		y = area_paragraph(area, KEY_WIDTH, y, INK_TEXT, keys[i][1]);
	}
	y = area_paragraph(
		area, 1, y + 1, INK_DIM,
		"A figure after ~ is an estimate. A missing one is - and the reason. Red is near the limit. "
		"Below a graph, ◀ is its span and ▲ the top of its scale, and ━ marks a finding.");
	y = draw_tier(frame, area, y + 1) + 1;
	area_text(area, 1, y++, INK_STRONG, "Sources");
	for (struct member source = { 0 };
	     field_next(field_object(frame->model->status, "sources"), &source);)
		y = frame_explain_source(frame, area, y, source.key);
	sheet_close(&sheet, y, frame->choices);
}
