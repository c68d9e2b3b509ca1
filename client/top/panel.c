#include "top/panel.h"

#include "analysis/machine.h"
#include "base/report.h"
#include "top/heat_map.h"

#define SIDE_BY_SIDE_WIDTH 58
#define GAUGES_WIDTH 32

void panel_start(const struct frame *frame, struct panel *panel, const char *title, enum ink hue,
                 struct pick pick)
{
	*panel = (struct panel){ title, hue, .plot = { pick, units_of(pick.metric) } };
	snprintf(panel->headline, sizeof(panel->headline), "%s",
	         reading_text(frame_read(frame, pick), panel->plot.units).text);
}

struct gauge *panel_add(const struct frame *frame, struct panel *panel, const char *label, struct pick pick,
                        double limit)
{
	struct gauge *gauge = &panel->gauges[panel->gauge_count];

	*gauge = gauge_of(frame, label, pick, limit);
	if (gauge->reading.parts > 0 && panel->gauge_count < PANEL_GAUGES_MAX - 1)
		panel->gauge_count++;
	return gauge;
}

void panel_add_waiting(const struct frame *frame, struct panel *panel)
{
	struct gauge *gauge =
		panel_add(frame, panel, "threads waiting", PICK("sched_wait_seconds_per_second"), 0);

	gauge->reading.value = round(gauge->reading.value * 100) / 100;
	gauge->units = UNITS_COUNT;
	gauge->share = NAN;
}

static void add_note(struct panel *panel, const char *before, struct reading reading, enum units units,
                     const char *after)
{
	size_t length = strlen(panel->note);

	if (!isnan(reading.value))
		snprintf(panel->note + length, sizeof(panel->note) - length, "%s%s%s%s", length ? " · " : "",
		         before, reading_text(reading, units).text, after);
}

static int busier_first(const void *a, const void *b)
{
	const struct gauge *x = a, *y = b;
	double left = fmax(x->share, -1), right = fmax(y->share, -1);

	if (left == right) {
		left = fmax(x->reading.value, -1);
		right = fmax(y->reading.value, -1);
	}
	return (left < right) - (left > right) ?: strverscmp(x->label, y->label);
}

/* A gauge for each instance, with its traffic where it has any. Of too many, the busiest stay. */
static void add_instances(const struct frame *frame, struct panel *panel, enum resource_id id,
                          const char *word, double limit)
{
	int count;
	AUTO_FREE struct instance *instances = resource_instances(&resources[id], frame->cache, &count);
	AUTO_FREE struct gauge *gauges = must(calloc(count + 1, sizeof(*gauges)));

	for (int i = 0; i < count; i++) {
		const char *subject = instances[i].subject;

		gauges[i] = gauge_of(frame, "",
		                     resources[id].traffic ? instances[i].traffic : instances[i].load, limit);
		gauges[i].share = frame_read(frame, instances[i].load).value;
		snprintf(gauges[i].label, sizeof(gauges[i].label), "%.8s%.30s", word,
		         subject + (strncmp(subject, "0000:", 5) == 0 ? 5 : 0));
	}
	panel->instance_count = count;
	panel->gauge_count = MIN(count, PANEL_GAUGES_MAX - 1);
	if (count > panel->gauge_count)
		qsort(gauges, count, sizeof(*gauges), busier_first);
	memcpy(panel->gauges, gauges, panel->gauge_count * sizeof(*gauges));
}

static void build_cpu(const struct frame *frame, struct panel *panel)
{
	struct reading real = READ(frame, "cpu_effective_frequency_hertz", FOLD_MEAN);

	panel_start(frame, panel, "CPU", HUE_CPU, PICK("cpu_busy_ratio", FOLD_MEAN));
	panel->plot.limit = LIMIT(CPUS);
	panel->heat_map = true;
	add_note(panel, "load ", READ(frame, "load_average", FOLD_MAX, "window", "1m"), UNITS_COUNT, "");
	add_note(panel, "", real.parts ? real : READ(frame, "cpu_frequency_hertz", FOLD_MEAN), UNITS_HERTZ,
	         "");
	add_note(panel, "IPC ",
	         reading_divide(READ(frame, "cpu_instructions_per_second"),
	                        READ(frame, "cpu_cycles_per_second")),
	         UNITS_COUNT, "");
	add_note(panel, "", READ(frame, "temperature_celsius", FOLD_MAX, "chip", "coretemp"), UNITS_CELSIUS,
	         "");
	add_note(panel, "", READ(frame, "temperature_celsius", FOLD_MAX, "chip", "k10temp"), UNITS_CELSIUS,
	         "");
}

static void build_memory(const struct frame *frame, struct panel *panel)
{
	struct reading total = READ(frame, "memory_total_bytes"), swap = READ(frame, "swap_total_bytes");
	struct gauge *gauge;

	panel_start(frame, panel, "Memory", HUE_MEMORY, PICK("memory_available_bytes"));
	panel->plot.top = total.value;
	panel->plot.unused = true;
	add_note(panel, "of ", total, UNITS_BYTES, "");
	gauge = panel_add(frame, panel, "used", panel->plot.pick, LIMIT_FULL);
	gauge->reading.value = total.value - gauge->reading.value;
	gauge->share = gauge->reading.value / total.value;
	snprintf(panel->headline, sizeof(panel->headline), "%s",
	         reading_text(gauge->reading, UNITS_BYTES).text);
	gauge = panel_add(frame, panel, "cache", PICK("memory_cached_bytes"), 0);
	gauge->share = gauge->reading.value / total.value;
	if (swap.value > 0) {
		gauge = panel_add(frame, panel, "swap", PICK("swap_used_bytes"), LIMIT_FULL);
		gauge->share = gauge->reading.value / swap.value;
	}
	panel_add(frame, panel, "stall", resources[RESOURCE_MEMORY].load, LIMIT(MEMORY));
}

static void build_sched(const struct frame *frame, struct panel *panel)
{
	panel_start(frame, panel, "Scheduler p99", HUE_SCHED, PICK("sched_wait_p99_seconds"));
	panel_add(frame, panel, "switches", PICK("sched_switches_per_second"), 0);
	panel_add_waiting(frame, panel);
	panel_add(frame, panel, "longest wait", PICK("sched_wait_max_seconds"), 0);
	panel_add(frame, panel, "preempted", PICK("sched_switches_per_second", FOLD_SUM, "kind", "preempted"),
	          0);
	panel_add(frame, panel, "median wait", PICK("sched_wait_p50_seconds"), 0);
}

static void build_dram(const struct frame *frame, struct panel *panel)
{
	struct reading peak = READ(frame, "dram_peak_bytes_per_second");

	panel_start(frame, panel, "DRAM", HUE_MEMORY, PICK("dram_bytes_per_second"));
	if (!peak.estimate) {
		panel->plot.top = peak.value;
		panel->plot.limit = LIMIT(DRAM);
	}
	add_instances(frame, panel, RESOURCE_DRAM, "socket ", panel->plot.limit);
	panel_add(frame, panel, "read", PICK("dram_bytes_per_second", FOLD_SUM, "direction", "read"), 0);
	panel_add(frame, panel, "write", PICK("dram_bytes_per_second", FOLD_SUM, "direction", "write"), 0);
}

static void build_links(const struct frame *frame, struct panel *panel)
{
	panel_start(frame, panel, "Links", HUE_LINK, PICK("upi_bytes_per_second"));
	add_note(panel, "busiest ", frame_read(frame, resources[RESOURCE_LINKS].load), UNITS_RATIO, "");
	add_instances(frame, panel, RESOURCE_LINKS, "from ", LIMIT(LINKS));
}

static void build_pcie(const struct frame *frame, struct panel *panel)
{
	panel_start(frame, panel, "PCIe", HUE_PCIE, PICK("pcie_bytes_per_second"));
	add_note(panel, "busiest ", frame_read(frame, resources[RESOURCE_PCIE].load), UNITS_RATIO, "");
	add_instances(frame, panel, RESOURCE_PCIE, "stack ", LIMIT(PCIE));
}

static void build_fabric(const struct frame *frame, struct panel *panel)
{
	panel_start(frame, panel, "Fabric", HUE_LINK, PICK("fabric_bytes_per_second"));
	add_note(panel, "busiest ", frame_read(frame, resources[RESOURCE_FABRIC].load), UNITS_RATIO, "");
	add_instances(frame, panel, RESOURCE_FABRIC, "", LIMIT(FABRIC));
	panel_add(frame, panel, "errors", PICK("fabric_errors_per_second"), 0);
	panel_add(frame, panel, "send waits", PICK("fabric_transmit_waits_per_second"), 0);
	panel_add(frame, panel, "congestion", PICK("fabric_congestion_notices_per_second"), 0);
}

static void build_npu(const struct frame *frame, struct panel *panel)
{
	panel_start(frame, panel, "NPU", HUE_GPU, PICK("npu_busy_ratio", FOLD_MEAN));
	panel->plot.limit = LIMIT(NPU);
	add_note(panel, "", READ(frame, "npu_frequency_hertz", FOLD_MAX), UNITS_HERTZ, "");
	add_instances(frame, panel, RESOURCE_NPU, "", LIMIT(NPU));
	panel_add(frame, panel, "memory", PICK("npu_memory_used_bytes"), 0);
}

static void build_gpu(const struct frame *frame, struct panel *panel)
{
	static const char *const classes[] = { "compute", "render", "video", "copy" };

	panel_start(frame, panel, "GPU", HUE_GPU, PICK("gpu_busy_ratio", FOLD_MEAN));
	panel->plot.limit = LIMIT(GPU);
	add_note(panel, "", READ(frame, "gpu_frequency_hertz", FOLD_MAX), UNITS_HERTZ, "");
	if (frame_read(frame, panel->plot.pick).parts > 1)
		add_instances(frame, panel, RESOURCE_GPU, "", LIMIT(GPU));
	for (size_t i = 0; i < ARRAY_SIZE(classes); i++)
		panel_add(frame, panel, classes[i],
		          PICK("gpu_engine_busy_ratio", FOLD_MAX, "class", classes[i]), LIMIT_FULL);
	panel_add(frame, panel, "memory", PICK("gpu_memory_used_bytes"), LIMIT_FULL)->share =
		READ(frame, "gpu_memory_used_bytes").value / READ(frame, "gpu_memory_total_bytes").value;
}

static void build_power(const struct frame *frame, struct panel *panel)
{
	struct pick packages = { "power_watts", FOLD_SUM, "domain", "package" };
	const char *domains[PARTS_MAX];
	int count = cache_labels(frame->cache, PICK("power_watts"), "domain", domains, PARTS_MAX);
	bool cpus = frame_read(frame, packages).parts > 0;

	panel_start(frame, panel, "Power", HUE_POWER, cpus ? packages : PICK("gpu_power_watts"));
	snprintf(panel->note, sizeof(panel->note), "%s", cpus ? "CPU packages" : "GPU cards");
	panel_add(frame, panel, "GPU cards", PICK("gpu_power_watts"), LIMIT_FULL)->share =
		READ(frame, "gpu_power_watts").value / READ(frame, "gpu_power_limit_watts").value;
	for (int i = 0; i < count; i++)
		panel_add(frame, panel, domains[i], PICK("power_watts", FOLD_SUM, "domain", domains[i]), 0);
}

static void add_network(const struct frame *frame, struct panel *panel, const char *label,
                        const char *direction)
{
	struct reading total =
		machine_network_total(frame->cache, frame->model->topology, direction, frame->column);

	if (total.parts > 0)
		panel_add(frame, panel, label, PICK("network_bytes_per_second"), 0)->reading = total;
}

static void build_io(const struct frame *frame, struct panel *panel)
{
	panel_start(frame, panel, "Disks", HUE_PCIE, PICK("disk_bytes_per_second"));
	panel_add(frame, panel, "busiest disk", PICK("disk_busy_ratio", FOLD_MAX), LIMIT_FULL);
	add_network(frame, panel, "network in", "receive");
	add_network(frame, panel, "network out", "transmit");
	panel_add(frame, panel, "I/O stall", resources[RESOURCE_IO].load, LIMIT(IO));
}

bool panel_build(const struct frame *frame, enum panel_kind kind, struct panel *ret)
{
	static void (*const builders[PANEL_COUNT])(const struct frame *, struct panel *) = {
		[PANEL_CPU] = build_cpu,   [PANEL_MEMORY] = build_memory, [PANEL_SCHED] = build_sched,
		[PANEL_DRAM] = build_dram, [PANEL_LINKS] = build_links,   [PANEL_PCIE] = build_pcie,
		[PANEL_GPU] = build_gpu,   [PANEL_POWER] = build_power,   [PANEL_IO] = build_io,
		[PANEL_NPU] = build_npu,   [PANEL_FABRIC] = build_fabric,
	};

	builders[kind](frame, ret);
	return frame_has(frame, ret->plot.pick.metric);
}

/* Where not every instance has a line, the busiest do, and the last line counts the rest. */
static void draw_panel_gauges(const struct frame *frame, struct area area, const struct panel *panel)
{
	int kept = MIN(panel->instance_count, panel->gauge_count);
	struct gauge gauges[PANEL_GAUGES_MAX];

	for (int i = 0; i < panel->gauge_count; i++) {
		gauges[i] = panel->gauges[i];
		gauges[i].past.metric = NULL;
	}
	if (panel->instance_count > MIN(kept, area.height)) {
		qsort(gauges, kept, sizeof(*gauges), busier_first);
		if (area.height > 1) {
			area.height = MIN(kept + 1, area.height);
			area_printf(area, 0, area.height - 1, INK_DIM, "and %d less busy",
			            panel->instance_count - area.height + 1);
			area.height--;
		}
	}
	draw_gauges(frame, area, panel->hue, gauges, panel->gauge_count);
}

void panel_draw(const struct frame *frame, struct area area, const struct panel *panel)
{
	struct area inside = draw_box(area, panel->hue, panel->title, panel->headline, panel->note), side;

	if (inside.width >= SIDE_BY_SIDE_WIDTH &&
	    (panel->heat_map || panel->gauge_count > inside.height / 2 + 1)) {
		side = area_take_right(&inside,
		                       panel->heat_map ? heat_map_width(frame, inside) + 2 : GAUGES_WIDTH);
	} else {
		int room = inside.height < 4 ? inside.height - 2 : inside.height / 2;

		side = area_take_top(
			&inside, MIN(panel->heat_map ? heat_map_height(frame, inside) : panel->gauge_count,
		                     panel->heat_map ? MAX(room, inside.height > 1) : room));
	}
	side = area_part(side, 1, 0, side.width - 2, side.height);
	if (panel->heat_map)
		heat_map_draw(frame, side, HEAT_BUSY);
	else
		draw_panel_gauges(frame, side, panel);
	draw_scaled_plot(frame, area, inside, panel->hue, panel->plot);
}

void panel_draw_line(const struct frame *frame, struct area line, const struct panel *panel)
{
	struct area text = area_take_left(&line, 18);
	int x = area_text_right(text, text.width - 1, 0, INK_STRONG, panel->headline);
	int length = (int)strcspn(panel->title, " ");

	area_printf(area_part(text, 0, 0, x - 1, 1), 0, 0, ink_bright(panel->hue), "%.*s",
	            length > 6 ? 5 : length, panel->title);
	area_take_right(&line, 1);
	draw_plot(frame, line, panel->hue, panel->plot);
}

void panel_draw_row(const struct frame *frame, struct area area, const struct panel *panels, int count)
{
	for (int i = 0; i < count; i++)
		panel_draw(frame, area_take_left(&area, area.width / (count - i)), &panels[i]);
}
