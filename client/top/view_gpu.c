#include "analysis/machine.h"
#include "top/panel.h"
#include "top/task_table.h"

#define GAUGES_MAX 48
#define COUNTER_WIDTH 38

struct gauges {
	struct gauge items[GAUGES_MAX];
	int count;
};

/* As panel_add(). */
static struct gauge *add(const struct frame *frame, struct gauges *gauges, const char *label,
                         struct pick pick, double limit)
{
	struct gauge *gauge = &gauges->items[gauges->count];

	*gauge = gauge_of(frame, label, pick, limit);
	if (gauge->reading.parts > 0 && gauges->count < GAUGES_MAX - 1)
		gauges->count++;
	return gauge;
}

static void add_share(const struct frame *frame, struct gauges *gauges, const char *label, const char *metric,
                      const char *whole, const char *gpu)
{
	struct gauge *gauge = add(frame, gauges, label, PICK(metric, FOLD_SUM, "gpu", gpu), 0);

	gauge->share = gauge->reading.value / READ(frame, whole, FOLD_SUM, "gpu", gpu).value;
}

/* A gauge for each value of a label. */
static void add_each(const struct frame *frame, struct gauges *gauges, const char *word, struct pick pick)
{
	const char *values[PARTS_MAX];
	int count = cache_labels(frame->cache, pick, pick.key2, values, PARTS_MAX);

	for (int i = 0; i < count; i++) {
		char label[40];

		pick.value2 = values[i];
		snprintf(label, sizeof(label), "%s%s", word, values[i]);
		add(frame, gauges, label, pick, 0);
	}
}

static void list_instances(const struct frame *frame, struct gauges *gauges, const char *gpu)
{
	static const char *const figures[][2] = { { "busy", "gpu_instance_busy_ratio" },
		                                  { "EU active", "gpu_instance_eu_active_ratio" },
		                                  { "memory", "gpu_instance_memory_used_bytes" } };
	const char *instances[PARTS_MAX];

	for (size_t f = 0; f < ARRAY_SIZE(figures); f++) {
		struct pick pick = { figures[f][1], FOLD_MAX, "gpu", gpu, "instance" };
		int count = cache_labels(frame->cache, pick, "instance", instances, PARTS_MAX);

		for (int i = 0; i < count; i++) {
			char label[40];

			pick.value2 = instances[i];
			snprintf(label, sizeof(label), "%s %s", instances[i], figures[f][0]);
			add(frame, gauges, label, pick, LIMIT_FULL)->past.metric = NULL;
		}
	}
}

static void list_engines(const struct frame *frame, struct gauges *gauges, const char *gpu)
{
	struct pick pick = { "gpu_engine_busy_ratio", FOLD_MAX, "gpu", gpu, "engine" };
	const char *engines[PARTS_MAX];
	int count = cache_labels(frame->cache, pick, "engine", engines, PARTS_MAX);

	for (int i = 0; i < count; i++) {
		const char *class = "";
		char label[40];

		pick.value2 = engines[i];
		cache_labels(frame->cache, pick, "class", &class, 1);
		snprintf(label, sizeof(label), "%s %s", engines[i],
		         strcmp(class, engines[i]) == 0 ? "" : class);
		add(frame, gauges, label, pick, LIMIT_FULL);
	}
	add_each(frame, gauges, "pipe ", PICK("gpu_pipe_active_ratio", FOLD_MAX, "gpu", gpu, "pipe"));
	add_each(frame, gauges, "block ", PICK("gpu_block_busy_ratio", FOLD_MAX, "gpu", gpu, "block"));
}

static void list_state(const struct frame *frame, struct gauges *gauges, const char *gpu)
{
	struct reading active =
		add(frame, gauges, "EU active", PICK("gpu_eu_active_ratio", FOLD_MAX, "gpu", gpu), 0)
			->reading;
	struct gauge *stall =
		add(frame, gauges, "EU stall", PICK("gpu_eu_stall_ratio", FOLD_MAX, "gpu", gpu), 0);
	double rest = 1 - active.value - stall->reading.value;
	struct gauge *idle = add(frame, gauges, "EU idle", stall->past, 0);

	idle->share = idle->reading.value = rest < 0 ? 0 : rest;
	idle->past.metric = ""; /* no graph, but in line with those that have one */
	add(frame, gauges, "occupancy", PICK("gpu_eu_occupancy_ratio", FOLD_MAX, "gpu", gpu), 0);
	add_share(frame, gauges, "clock", "gpu_frequency_hertz", "gpu_frequency_limit_hertz", gpu);
	add_share(frame, gauges, "memory", "gpu_memory_used_bytes", "gpu_memory_total_bytes", gpu);
	add_share(frame, gauges, "power", "gpu_power_watts", "gpu_power_limit_watts", gpu);
	add(frame, gauges, "bandwidth", PICK("gpu_memory_bytes_per_second", FOLD_SUM, "gpu", gpu), 0);
	add(frame, gauges, "memory busy", PICK("gpu_memory_busy_ratio", FOLD_MAX, "gpu", gpu), LIMIT_FULL);
	add(frame, gauges, "of bandwidth", PICK("gpu_memory_utilization_ratio", FOLD_MAX, "gpu", gpu),
	    LIMIT(DRAM));
	add_each(frame, gauges, "PCIe ",
	         PICK("gpu_pcie_bytes_per_second", FOLD_SUM, "gpu", gpu, "direction"));
	add_each(frame, gauges, "links ",
	         PICK("gpu_link_bytes_per_second", FOLD_SUM, "gpu", gpu, "direction"));
	add(frame, gauges, "jobs queued", PICK("gpu_job_wait_seconds_per_second", FOLD_SUM, "gpu", gpu), 0)
		->units = UNITS_COUNT;
	add(frame, gauges, "hottest", PICK("gpu_temperature_celsius", FOLD_MAX, "gpu", gpu), 0);
	add(frame, gauges, "throttled", PICK("gpu_throttled_ratio", FOLD_MAX, "gpu", gpu), 0.1);
	add(frame, gauges, "switches", PICK("gpu_context_switches_per_second", FOLD_SUM, "gpu", gpu), 0);
	add(frame, gauges, "ECC, link errors", PICK("gpu_errors", FOLD_SUM, "gpu", gpu), 0)->past.metric = "";
	add(frame, gauges, "XID errors", PICK("gpu_xid_errors", FOLD_SUM, "gpu", gpu), 0)->past.metric = "";
}

static void draw_gauge_box(const struct frame *frame, struct area area, const char *title,
                           const struct gauges *gauges)
{
	area = draw_box(area, HUE_GPU, title, NULL, NULL);
	draw_gauges(frame, area_part(area, 1, 0, area.width - 2, area.height), HUE_GPU, gauges->items,
	            gauges->count);
}

static void draw_gauge_boxes(const struct frame *frame, struct area *area, const char *gpu)
{
	struct gauges engines = { 0 }, state = { 0 };
	struct area strip;

	list_engines(frame, &engines, gpu);
	list_state(frame, &state, gpu);
	if (area->width >= 70 && engines.count > 0 && state.count > 0) {
		strip = area_take_top(area, MAX(engines.count, state.count) + 2);
		draw_gauge_box(frame, area_take_left(&strip, strip.width / 2), "Engines", &engines);
		draw_gauge_box(frame, strip, "Device", &state);
		return;
	}
	if (engines.count > 0)
		draw_gauge_box(frame, area_take_top(area, engines.count + 2), "Engines", &engines);
	if (state.count > 0)
		draw_gauge_box(frame, area_take_top(area, state.count + 2), "Device", &state);
}

static void draw_instances(const struct frame *frame, struct area *area, const char *gpu)
{
	struct gauges instances = { 0 };

	list_instances(frame, &instances, gpu);
	if (instances.count > 0)
		draw_gauge_box(frame, area_take_top(area, instances.count + 2), "Instances", &instances);
}

static void draw_npus(const struct frame *frame, struct area *area)
{
	struct panel panel;

	if (panel_build(frame, PANEL_NPU, &panel))
		panel_draw(frame, area_take_top(area, 2 * panel.gauge_count + 3), &panel);
}

static void draw_counters(const struct frame *frame, struct area *area, const char *gpu)
{
	const struct family *family = cache_family(frame->cache, "gpu_oa_value");
	struct json_object *oa = field_object(machine_find(frame->model->topology, "gpus", "id", gpu), "oa");
	struct pick pick = { "gpu_oa_value", FOLD_MAX, "gpu", gpu, "set", field_string(oa, "set", NULL) };
	struct area inside = area_part(*area, 2, 1, area->width - 4, area->height);
	int count = frame_read(frame, pick).parts, columns = MAX(1, (inside.width + 3) / COUNTER_WIDTH);
	int rows = howmany(count, columns), width = (inside.width + 3) / columns, place = 0;

	for (size_t i = 0; i < family->count && rows > 0; i++) {
		const struct series *series = &family->series[i];
		struct gauge gauge = { "", series_read(frame->cache, series, frame->column),
			               units_of(series_label(series, "unit")), NAN };

		if (!series_matches(series, pick))
			continue;
		snprintf(gauge.label, sizeof(gauge.label), "%s", series_label(series, "counter"));
		draw_gauge(frame, area_part(inside, place / rows * width, place % rows, width - 3, 1),
		           HUE_GPU, &gauge, 0);
		place++;
	}
	if (count == 0 && oa)
		rows = frame_explain_source(frame, inside, 0, "oa");
	if (rows > 0)
		draw_box(area_take_top(area, rows + 2), HUE_GPU, "OA counters", pick.value2, NULL);
}

static void draw_load(const struct frame *frame, struct area area, const char *gpu, int index, int count)
{
	struct json_object *device = machine_find(frame->model->topology, "gpus", "id", gpu);
	struct panel panel;

	panel_start(frame, &panel, field_string(device, "name", "GPU"), HUE_GPU,
	            PICK("gpu_busy_ratio", FOLD_MAX, "gpu", gpu));
	panel.plot.limit = LIMIT(GPU);
	snprintf(panel.note, sizeof(panel.note), "%s %s · GPU %d of %d", gpu,
	         field_string(device, "driver", ""), index + 1, count);
	panel_draw(frame, area, &panel);
}

static void draw_execution_units(const struct frame *frame, struct area *area, const char *gpu, int height)
{
	struct pick active = { "gpu_eu_active_ratio", FOLD_MAX, "gpu", gpu };
	struct pick stall = { "gpu_eu_stall_ratio", FOLD_MAX, "gpu", gpu };
	struct panel panels[2];

	if (height < 5 || frame_read(frame, active).parts == 0)
		return;
	panel_start(frame, &panels[0], "EU active", HUE_GPU, active);
	panel_start(frame, &panels[1], "EU stall", HUE_GPU, stall);
	panel_draw_row(frame, area_take_top(area, height), panels,
	               frame_read(frame, stall).parts > 0 ? 2 : 1);
}

static int list_gpus(const struct frame *frame, const char *ret[static GPUS_MAX])
{
	struct json_object *known = field_array(frame->model->topology, "gpus");
	int count = (int)MIN(field_count(known), GPUS_MAX);

	for (int i = 0; i < count; i++)
		ret[i] = field_string(field_at(known, i), "id", "");
	return count ? count : cache_labels(frame->cache, PICK("gpu_busy_ratio"), "gpu", ret, GPUS_MAX);
}

void view_gpu(const struct frame *frame, struct area window)
{
	const char *gpus[GPUS_MAX];
	int count = list_gpus(frame, gpus), index;
	struct sheet sheet;
	struct area area;

	if (count == 0) {
		draw_npus(frame, &window);
		frame_explain_source(frame, window, frame_explain_source(frame, window, 0, "gpu"), "oa");
		return;
	}
	index = (int)(frame->choices->gpu % count);
	area = sheet_open(&sheet, window,
	                  3 * GAUGES_MAX + 72 + (int)cache_family(frame->cache, "gpu_oa_value")->count);
	draw_load(frame, area_take_top(&area, MAX(3, MIN(window.height / 5, 14))), gpus[index], index, count);
	draw_gauge_boxes(frame, &area, gpus[index]);
	draw_instances(frame, &area, gpus[index]);
	task_table_draw(frame, area_take_top(&area, MAX(5, MIN(window.height / 5, 12))), TASKS_GPU,
	                gpus[index]);
	draw_counters(frame, &area, gpus[index]);
	draw_npus(frame, &area);
	draw_execution_units(frame, &area, gpus[index], window.height - area.y);
	sheet_close(&sheet, area.y, frame->choices);
}
