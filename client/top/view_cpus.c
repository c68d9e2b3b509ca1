#include "analysis/machine.h"
#include "base/report.h"
#include "top/heat_map.h"
#include "top/panel.h"

#define COLUMN_WIDTH 9
#define PLACE_WIDTH 16 /* CPU, socket and core */

struct cpu_column {
	const char *title;
	struct pick pick;
};

/* Returns the width taken: 0 if nothing is measured. */
static int draw_column(const struct frame *frame, struct area area, struct cpu_column column,
                       const struct cpu *cpus, int count)
{
	AUTO_FREE struct reading *readings = must(calloc(count + 1, sizeof(*readings)));

	if (area.width < COLUMN_WIDTH || !frame_has(frame, column.pick.metric))
		return 0;
	cpus_read(frame, column.pick, cpus, count, readings);
	area_text_right(area, COLUMN_WIDTH, 0, INK_STRONG, column.title);
	for (int i = 0; i < count; i++)
		area_text_right(area, COLUMN_WIDTH, i + 1, readings[i].value > 0 ? INK_TEXT : INK_DIM,
		                reading_text(readings[i], units_of(column.pick.metric)).text);
	return COLUMN_WIDTH + 1;
}

static void draw_table(const struct frame *frame, struct area area)
{
	const struct cpu_column columns[] = {
		{ "BUSY", { "cpu_busy_ratio" } },
		{ "CLOCK", { heat_metric(frame, HEAT_FREQUENCY) } },
		{ "IPC", { "cpu_instructions_per_cycle" } },
		{ "SWITCHES", { "sched_switches_per_second" } },
		{ "USER", { "cpu_mode_ratio", FOLD_SUM, "mode", "user" } },
		{ "SYSTEM", { "cpu_mode_ratio", FOLD_SUM, "mode", "system" } },
		{ "IOWAIT", { "cpu_mode_ratio", FOLD_SUM, "mode", "iowait" } },
		{ "STEAL", { "cpu_mode_ratio", FOLD_SUM, "mode", "steal" } },
		{ "SOFTIRQ", { "cpu_mode_ratio", FOLD_SUM, "mode", "softirq" } },
		{ "IRQ", { "cpu_mode_ratio", FOLD_SUM, "mode", "irq" } },
	};
	int count, first, shown;
	AUTO_FREE struct cpu *cpus = cpus_list(frame, &count);
	struct area places, figures;

	area = draw_box(area, HUE_CPU, "Each CPU", NULL, NULL);
	first = scroll_list(frame->choices, count, area.height - 1);
	shown = MIN(count - first, area.height - 1);
	places = area_take_left(&area, PLACE_WIDTH);
	area_text(places, 0, 0, INK_STRONG, "  CPU SOCK CORE");
	figures = area_part(area, 0, 0, area.width - (area.width > 50 ? 12 : 0), area.height);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
		int width = draw_column(frame, figures, columns[i], cpus + first, shown);

		area_take_left(&figures, width);
		area_take_left(&area, width);
	}
	area_take_right(&area, 1);
	for (int i = 0; i < shown; i++) {
		const struct cpu *cpu = &cpus[first + i];
		struct pick pick = { "cpu_busy_ratio", FOLD_MEAN, "cpu", series_label(cpu->busy, "cpu") };

		area_printf(places, 0, i + 1, INK_TEXT, "%5d", cpu->id);
		if (cpu->socket >= 0)
			area_printf(places, 5, i + 1, INK_DIM, "%5d%5d", cpu->socket, cpu->core);
		draw_plot(frame, area_part(area, 0, i + 1, area.width, 1), HUE_CPU,
		          (struct plot){ pick, .limit = LIMIT(CPUS) });
	}
}

static void draw_sockets(const struct frame *frame, struct area area)
{
	const char *sockets[4];
	char titles[ARRAY_SIZE(sockets)][32];
	struct panel panels[ARRAY_SIZE(sockets)];
	int count = cache_labels(frame->cache, PICK("cpu_logical_busy_ratio"), "socket", sockets,
	                         ARRAY_SIZE(sockets));

	for (int i = 0; i < count; i++) {
		snprintf(titles[i], sizeof(titles[i]), "Socket %s", sockets[i]);
		panel_start(frame, &panels[i], titles[i], HUE_CPU,
		            PICK("cpu_logical_busy_ratio", FOLD_MEAN, "socket", sockets[i]));
		panels[i].plot.limit = LIMIT(CPUS);
		panel_add(frame, &panels[i], "logical", panels[i].plot.pick, LIMIT(CPUS));
		panel_add(frame, &panels[i], "physical",
		          PICK("cpu_physical_busy_ratio", FOLD_MEAN, "socket", sockets[i]), LIMIT(CORES));
		panel_add(frame, &panels[i], "LLC miss",
		          PICK("cpu_llc_miss_ratio", FOLD_MEAN, "socket", sockets[i]), 0);
	}
	panel_draw_row(frame, area, panels, count);
}

void view_cpus(const struct frame *frame, struct area area)
{
	enum heat heat = frame->choices->heat % HEAT_COUNT;
	struct reading mean = READ(frame, heat_metric(frame, heat), FOLD_MEAN);
	struct area inside =
		area_part(area, 2, 1, area.width - 4, area.height < 14 ? area.height - 2 : area.height / 2);
	int count = (int)cache_family(frame->cache, "cpu_busy_ratio")->count;
	struct heat_scale scale = { .rows = 1 };
	struct area box;
	char headline[64];

	if (count == 0) {
		frame_explain_source(frame, area, 0, "system");
		return;
	}
	if (mean.parts > 0)
		scale = heat_map_draw(frame, inside, heat);
	else
		scale.rows = frame_explain_source(frame, inside, 0, heat == HEAT_SWITCHES ? "sched" : "core");
	box = area_take_top(&area, MIN(scale.rows, inside.height) + 2);
	snprintf(headline, sizeof(headline), "%d by %s", count, heat_name(heat));
	draw_box(box, HUE_CPU, "CPUs", headline,
	         field_string(field_at(field_array(frame->model->topology, "sockets"), 0), "model", NULL));
	heat_map_legend(area_part(box, 1, box.height - 1, box.width - 2, 1), scale,
	                units_of(heat_metric(frame, heat)));
	if (area.height >= 16 && frame_has(frame, "cpu_logical_busy_ratio"))
		draw_sockets(frame,
		             area_take_top(&area, MAX(MIN(area.height / 3, 11), area.height - count - 3)));
	if (area.height >= 4)
		draw_table(frame, area);
}
