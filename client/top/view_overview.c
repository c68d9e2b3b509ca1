#include "top/finding_strip.h"
#include "top/panel.h"
#include "top/task_table.h"

#define PANEL_WIDTH_MIN 26
#define PANEL_HEIGHT_MIN 4
#define PANEL_HEIGHT_MAX 14
#define TASKS_HEIGHT_MIN 5

/* A line for each panel, in as many columns as they need. */
static void draw_lines(const struct frame *frame, struct area *area, const struct panel *panels, int count)
{
	int columns =
		MIN(MAX(area->width / 40, howmany(count, MAX(area->height, 1))), MAX(area->width / 18, 1));
	int rows = howmany(count, columns), width = area->width / columns;
	struct area lines = area_take_top(area, rows);

	for (int i = 0; i < count; i++)
		panel_draw_line(frame, area_part(lines, 1 + i / rows * width, i % rows, width - 1, 1),
		                &panels[i]);
}

/* The first panel is as wide as two where the grid has a place to spare or the screen is wide. */
static bool draw_grid(const struct frame *frame, struct area *area, const struct panel *panels, int count)
{
	int columns = MAX(1, MIN(area->width / PANEL_WIDTH_MIN, area->width >= 150 && count > 6 ? 4 : 3));
	int rows = howmany(count + (columns == 4), columns);
	int room =
		MIN(area->height - TASKS_HEIGHT_MIN, MAX(area->height * (rows + 1) / (rows + 3), rows * 5));
	int height = MIN(room / rows, PANEL_HEIGHT_MAX);

	if (height < PANEL_HEIGHT_MIN)
		return false;
	for (int row = 0, done = 0; row < rows; row++) {
		int here = row == 0 && rows > 1 ? MAX(count - (rows - 1) * columns, MIN(2, columns))
		                                : howmany(count - done, rows - row);
		struct area strip = area_take_top(area, height);

		if (row == 0 && here < columns && here > 1) {
			panel_draw(frame,
			           area_take_left(&strip, strip.width * (columns - here + 1) / columns),
			           panels);
			done++;
			here--;
		}
		panel_draw_row(frame, strip, panels + done, here);
		done += here;
	}
	return true;
}

void view_overview(const struct frame *frame, struct area area)
{
	struct panel panels[PANEL_COUNT];
	int count = 0;

	finding_strip_draw(frame, &area);
	for (enum panel_kind kind = 0; kind < PANEL_COUNT; kind++)
		count += panel_build(frame, kind, &panels[count]);
	if (count > 0 && !draw_grid(frame, &area, panels, count))
		draw_lines(frame, &area, panels, count);
	if (area.height >= 2)
		task_table_draw(frame, area, TASKS_GENERAL, NULL);
}
