#include "top/panel.h"
#include "top/task_table.h"

#define SWITCHES "sched_switches_per_second"

static void build_waits(const struct frame *frame, struct panel *panel)
{
	panel_start(frame, panel, "Run-queue wait p99", HUE_SCHED, PICK("sched_wait_p99_seconds"));
	panel_add(frame, panel, "median", PICK("sched_wait_p50_seconds"), 0);
	panel_add(frame, panel, "longest", PICK("sched_wait_max_seconds"), 0);
	panel_add_waiting(frame, panel);
	panel_add(frame, panel, "CPU stall", PICK("pressure_stall_ratio", FOLD_MAX, "resource", "cpu"), 0.5);
}

static void build_switches(const struct frame *frame, struct panel *panel)
{
	static const char *const kinds[] = { "voluntary", "preempted", "idle" };
	double all = READ(frame, SWITCHES).value;

	panel_start(frame, panel, "Switches", HUE_SCHED, PICK(SWITCHES));
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct gauge *gauge =
			panel_add(frame, panel, kinds[i], PICK(SWITCHES, FOLD_SUM, "kind", kinds[i]), 0);

		gauge->share = gauge->reading.value / all;
	}
	panel_add(frame, panel, "wake-ups", PICK("sched_wakeups_per_second"), 0);
	panel_add(frame, panel, "migrations", PICK("sched_migrations_per_second"), 0);
	if (READ(frame, "sched_lost_events_per_second").value > 0)
		snprintf(panel->note, sizeof(panel->note), "events are being lost");
}

static void draw_summary(const struct frame *frame, struct area *area)
{
	struct panel panels[2];

	if (!frame_has(frame, SWITCHES)) {
		area_take_top(area, frame_explain_source(frame, *area, 0, "sched"));
		return;
	}
	build_waits(frame, &panels[0]);
	build_switches(frame, &panels[1]);
	if (area->height >= 16 && area->width >= 60) {
		panel_draw_row(frame, area_take_top(area, MIN(area->height * 2 / 5, 18)), panels, 2);
		return;
	}
	panels[0].title = "p99";
	panels[1].title = "Switch";
	panel_draw_line(frame, area_take_top(area, 1), &panels[0]);
	panel_draw_line(frame, area_take_top(area, 1), &panels[1]);
}

void view_sched(const struct frame *frame, struct area area)
{
	draw_summary(frame, &area);
	if (area.width >= 130)
		task_table_draw(frame, area_take_right(&area, area.width / 2), TASKS_PREEMPTED, NULL);
	else if (area.height >= 10)
		task_table_draw(frame, area_take_bottom(&area, area.height / 2), TASKS_PREEMPTED, NULL);
	task_table_draw(frame, area, TASKS_WAITING, NULL);
}
