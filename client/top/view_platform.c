/* Each socket is a box with a tree of its channels, links and PCIe stacks. Links also join the boxes. */
#include "analysis/machine.h"
#include "top/panel.h"

#define SHEET_ROWS 2048
#define LABEL_WIDTH 16
#define GUTTER_WIDTH 24
#define BRIDGE_CLASS "06"

static void draw_heading(const struct frame *frame, struct area *area, enum ink hue, struct gauge gauge)
{
	struct area line = area_take_top(area, 1);

	draw_gauge(frame, line, hue, &gauge, LABEL_WIDTH);
	area_recolour(area_part(line, 0, 0, (int)strlen(gauge.label), 1), ink_bright(hue));
}

static void draw_branch(const struct frame *frame, struct area *area, enum ink hue, const struct gauge *gauge,
                        bool last)
{
	struct area line = area_take_top(area, 1);

	area_put(area_take_left(&line, 2), 0, 0, INK_FRAME, last ? L'└' : L'├');
	draw_gauge(frame, line, hue, gauge, LABEL_WIDTH - 2);
}

static void draw_memory(const struct frame *frame, struct area *area, const char *socket)
{
	struct pick pick = { "dram_channel_bytes_per_second", FOLD_SUM, "socket", socket, "channel" };
	struct gauge all =
		gauge_of(frame, "DRAM", PICK("dram_bytes_per_second", FOLD_SUM, "socket", socket), 0);
	struct reading peak = READ(frame, "dram_peak_bytes_per_second", FOLD_MAX, "socket", socket);
	const char *channels[PARTS_MAX];
	int count = cache_labels(frame->cache, pick, "channel", channels, PARTS_MAX);

	if (all.reading.parts == 0)
		return;
	all.share = READ(frame, resources[RESOURCE_DRAM].load.metric, FOLD_MAX, "socket", socket).value;
	all.limit = peak.estimate ? 0 : LIMIT(DRAM);
	draw_heading(frame, area, HUE_MEMORY, all);
	for (int i = 0; i < count; i++) {
		struct gauge gauge;

		pick.value2 = channels[i];
		gauge = gauge_of(frame, "", pick, all.limit);
		gauge.share = all.share * gauge.reading.value * count / all.reading.value;
		snprintf(gauge.label, sizeof(gauge.label), "channel %s", channels[i]);
		draw_branch(frame, area, HUE_MEMORY, &gauge, i == count - 1);
	}
}

static struct gauge link_gauge(const struct frame *frame, const char *socket, const char *link)
{
	struct gauge gauge = gauge_of(frame, "Links",
	                              PICK("upi_bytes_per_second", FOLD_SUM, "socket", socket, "link", link),
	                              LIMIT(LINKS));

	gauge.share = READ(frame, "upi_utilization_ratio", FOLD_MEAN, "socket", socket, "link", link).value;
	return gauge;
}

static void draw_links(const struct frame *frame, struct area *area, const char *socket)
{
	const char *links[PARTS_MAX];
	int count = cache_labels(frame->cache, PICK("upi_bytes_per_second", FOLD_SUM, "socket", socket),
	                         "link", links, PARTS_MAX);

	if (count > 0)
		draw_heading(frame, area, HUE_LINK, link_gauge(frame, socket, NULL));
	for (int i = 0; i < count; i++) {
		struct json_object *link = machine_part(frame->model->topology, "links", socket, links[i]);
		const char *peer = field_string(link, "peer_socket", NULL);
		struct gauge gauge = link_gauge(frame, socket, links[i]);

		snprintf(gauge.label, sizeof(gauge.label), "%s %s%s%s", field_string(link, "kind", "link"),
		         links[i], peer ? " ▶ S" : "", peer ? peer : "");
		draw_branch(frame, area, HUE_LINK, &gauge, i == count - 1);
	}
}

static void draw_device(const struct frame *frame, struct area line, struct json_object *device)
{
	const char *id = field_string(device, "id", "");
	double speed = READ(frame, "pcie_link_transfers_per_second", FOLD_MAX, "device", id).value / 1e9;
	double lanes = READ(frame, "pcie_link_lanes", FOLD_MAX, "device", id).value;
	double errors = READ(frame, "pcie_errors", FOLD_SUM, "device", id).value;
	struct reading gpu = READ(frame, "gpu_busy_ratio", FOLD_MAX, "gpu", id);
	char text[80];
	int x;

	if (!isnan(speed + lanes) && line.width > 44) {
		snprintf(text, sizeof(text), " %g GT/s x%g", speed, lanes);
		line.width =
			area_text_right(line, line.width, 0,
		                        lanes < field_number(device, "max_width") ? INK_WARN : INK_DIM, text);
	}
	if (errors > 0) {
		snprintf(text, sizeof(text), " %s errors", units_format(errors, UNITS_COUNT).text);
		line.width = area_text_right(line, line.width, 0, INK_WARN, text);
	}
	if (gpu.parts > 0) {
		snprintf(text, sizeof(text), " %s", reading_text(gpu, UNITS_RATIO).text);
		line.width = area_text_right(line, line.width, 0, ink_bright(HUE_GPU), text);
	}
	x = area_printf(line, 0, 0, INK_DIM, "%s ", id + (strncmp(id, "0000:", 5) == 0 ? 5 : 0));
	area_text(line, x, 0, INK_TEXT, field_string(device, "name", field_string(device, "driver", "")));
}

/* Bridges and the chip's own functions, which have no link, would bury the cards. */
static bool is_card(struct json_object *device)
{
	return device && strncmp(field_string(device, "class", ""), BRIDGE_CLASS, 2) != 0 &&
	       (field_get(device, "parent") || field_get(device, "max_width"));
}

static void draw_stack(const struct frame *frame, struct area *area, struct pick pick, bool last)
{
	struct json_object *topology = frame->model->topology;
	struct json_object *addresses =
		field_array(machine_part(topology, "stacks", pick.value, pick.value2), "devices");
	struct gauge gauge = gauge_of(frame, "", pick, LIMIT(PCIE));

	gauge.share = READ(frame, resources[RESOURCE_PCIE].load.metric, FOLD_MAX, "socket", pick.value,
	                   "stack", pick.value2)
	                      .value;
	snprintf(gauge.label, sizeof(gauge.label), "stack %s", pick.value2);
	draw_branch(frame, area, HUE_PCIE, &gauge, last);
	for (size_t i = 0; i < field_count(addresses) && area->height > 0; i++) {
		const char *address = json_object_get_string(field_at(addresses, i));
		struct json_object *device = machine_find(topology, "pcie", "id", address ? address : "");
		struct area line;

		if (!is_card(device))
			continue;
		line = area_take_top(area, 1);
		area_text(area_take_left(&line, 4), 0, 0, INK_FRAME, last ? "  └" : "│ └");
		draw_device(frame, line, device);
	}
}

static void draw_stacks(const struct frame *frame, struct area *area, const char *socket)
{
	struct pick pick = { "pcie_bytes_per_second", FOLD_SUM, "socket", socket, "stack" };
	const char *stacks[PARTS_MAX];
	int count = cache_labels(frame->cache, pick, "stack", stacks, PARTS_MAX);

	if (count > 0)
		draw_heading(frame, area, HUE_PCIE, gauge_of(frame, "PCIe", pick, 0));
	for (int i = 0; i < count; i++) {
		pick.value2 = stacks[i];
		draw_stack(frame, area, pick, i == count - 1);
	}
}

/* Draws what goes inside a box at the top of `area`, and returns that box's height. */
static int draw_contents(const struct frame *frame, struct area area, const char *socket)
{
	struct area inside = area_part(area, 2, 1, area.width - 4, area.height);
	struct gauge power = gauge_of(
		frame, "Power", PICK("power_watts", FOLD_SUM, "socket", socket, "domain", "package"), 0);

	draw_heading(frame, &inside, HUE_CPU,
	             gauge_of(frame, "CPUs", PICK("cpu_logical_busy_ratio", FOLD_MEAN, "socket", socket),
	                      LIMIT(CPUS)));
	if (power.reading.parts > 0)
		draw_heading(frame, &inside, HUE_POWER, power);
	draw_memory(frame, &inside, socket);
	draw_links(frame, &inside, socket);
	draw_stacks(frame, &inside, socket);
	return inside.y - area.y + 1;
}

static void draw_wire(const struct frame *frame, struct area line, const char *socket, const char *link,
                      uint32_t arrow)
{
	struct gauge gauge = link_gauge(frame, socket, link);
	bool full = gauge.share >= LIMIT(LINKS);

	area_fill(line, full ? INK_BAD : HUE_LINK + 2, gauge.share >= 0.3 ? L'━' : L'─');
	area_put(line, 0, 0, INK_FRAME, L'├');
	area_put(line, line.width - 1, 0, INK_FRAME, L'┤');
	area_put(line, arrow == L'▶' ? line.width - 2 : 1, 0, full ? INK_BAD : ink_bright(HUE_LINK), arrow);
	if (isnan(gauge.share))
		area_printf(line, 4, 0, INK_TEXT, " %s ", reading_text(gauge.reading, gauge.units).text);
	else
		area_printf(line, 4, 0, full ? INK_BAD : INK_TEXT, " %9s %3.0f%% ",
		            reading_text(gauge.reading, gauge.units).text, 100 * gauge.share);
}

/* `gutter` takes in the borders of both boxes. */
static void draw_wires(const struct frame *frame, struct area gutter, const char *left, const char *right)
{
	struct json_object *links = field_array(frame->model->topology, "links");

	area_take_top(&gutter, 2);
	for (size_t i = 0; i < field_count(links) && gutter.height > 3; i++) {
		struct json_object *link = field_at(links, i);
		const char *name = field_string(link, "link", "");
		struct area lines;

		if (strcmp(field_string(link, "socket", ""), left) != 0 ||
		    strcmp(field_string(link, "peer_socket", ""), right) != 0)
			continue;
		lines = area_take_top(&gutter, 4);
		area_printf(lines, gutter.width / 2 - 3, 0, ink_bright(HUE_LINK), "%.4s %.3s",
		            field_string(link, "kind", "link"), name);
		draw_wire(frame, area_part(lines, 0, 1, lines.width, 1), left, name, L'▶');
		draw_wire(frame, area_part(lines, 0, 2, lines.width, 1), right,
		          field_string(link, "peer_link", ""), L'◀');
	}
}

/* One socket, or two side by side. */
static void draw_sockets(const struct frame *frame, struct area *area, int first, int count)
{
	struct json_object *sockets = field_array(frame->model->topology, "sockets");
	int gutter = count == 2 && area->width >= 110 && frame_has(frame, "upi_bytes_per_second")
	                     ? GUTTER_WIDTH
	                     : 0;
	int width = (area->width - gutter) / count, height = 0;
	struct area strip;
	char ids[2][24];

	for (int i = 0; i < count; i++) {
		int rows;

		snprintf(ids[i], sizeof(ids[i]), "%lld",
		         (long long)field_integer(field_at(sockets, first + i), "id", 0));
		rows = draw_contents(frame, area_part(*area, i * (width + gutter), 0, width, area->height),
		                     ids[i]);
		height = MAX(height, rows);
	}
	strip = area_take_top(area, height);
	for (int i = 0; i < count; i++)
		draw_box(area_part(strip, i * (width + gutter), 0, width, height), HUE_CPU, "Socket", ids[i],
		         field_string(field_at(sockets, first + i), "model", NULL));
	if (gutter)
		draw_wires(frame, area_part(strip, width - 1, 0, gutter + 2, height), ids[0], ids[1]);
}

/* Where no counters tie devices to stacks, they are still worth a list. */
static void draw_loose_devices(const struct frame *frame, struct area *area)
{
	struct json_object *devices = field_array(frame->model->topology, "pcie");
	int rows = 0;

	for (size_t i = 0; i < field_count(devices) && rows < area->height; i++)
		if (is_card(field_at(devices, i)))
			draw_device(frame, area_part(*area, 2, ++rows, area->width - 4, 1),
			            field_at(devices, i));
	if (rows > 0)
		draw_box(area_take_top(area, rows + 2), HUE_PCIE, "PCIe devices", NULL, NULL);
}

void view_platform(const struct frame *frame, struct area window)
{
	int sockets = (int)MIN(field_count(field_array(frame->model->topology, "sockets")), SOCKETS_MAX);
	int across = window.width >= 78 ? 2 : 1, count = 0;
	struct panel panels[PANEL_FABRIC - PANEL_DRAM + 1];
	struct sheet sheet;
	struct area area = sheet_open(&sheet, window, SHEET_ROWS);

	for (int first = 0; first < sockets; first += across)
		draw_sockets(frame, &area, first, MIN(across, sockets - first));
	if (!frame_has(frame, "pcie_bytes_per_second"))
		draw_loose_devices(frame, &area);
	if (!frame_has(frame, "dram_bytes_per_second"))
		area_take_top(&area, frame_explain_source(frame, area, 0, "uncore"));
	for (enum panel_kind kind = PANEL_DRAM; kind <= PANEL_FABRIC; kind++)
		count += panel_build(frame, kind, &panels[count]);
	if (count > 0 && (window.height - area.y >= 5 || frame_has(frame, "fabric_bytes_per_second")))
		panel_draw_row(frame, area_take_top(&area, MAX(window.height - area.y, 5)), panels, count);
	sheet_close(&sheet, area.y, frame->choices);
}
