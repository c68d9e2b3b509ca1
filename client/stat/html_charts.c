/* The page's pictures. Each chart is an SVG that stretches to its box, with its labels in HTML beside it. */
#include <math.h>
#include <string.h>

#include "base/when.h"
#include "job/figures.h"
#include "stat/html.h"

#define HEIGHT 100
#define WIDTH 1000
#define RANK_COLUMNS 500
#define STRIP_SHADES 8

static void open_chart(FILE *out, const char *label)
{
	fprintf(out, "<svg viewBox='0 0 %d %d' preserveAspectRatio=none role=img aria-label='", WIDTH,
	        HEIGHT);
	html_text(out, label);
	fputs("'>", out);
}

static double clamp(double share)
{
	return fmin(fmax(share, 0), 1);
}

/* A part of a path. All four are shares of the chart, which has its origin at the bottom left. */
static void draw_box(FILE *out, double left, double right, double bottom, double top)
{
	fprintf(out, "M%.1f %.1fV%.1fH%.1fV%.1fz", WIDTH * clamp(left), HEIGHT * (1 - clamp(bottom)),
	        HEIGHT * (1 - clamp(top)), WIDTH * clamp(right), HEIGHT * (1 - clamp(bottom)));
}

static void print_axis(FILE *out, const char *left, const char *middle, const char *right)
{
	fputs("<div class=axis>", out);
	html_element(out, "span", "%s", left);
	html_element(out, "span", "%s", middle);
	html_element(out, "span", "%s", right);
	fputs("</div>", out);
}

/* Where a column stands for several ranks it shows the slowest, so that no straggler is averaged away. */
void html_all_ranks(FILE *out, struct json_object *summary)
{
	static const char *const layers[][2] = { { "mpi", "seconds" }, { "use", "compute_seconds" } };
	struct json_object *ranks = field_array(summary, "ranks");
	double whole = field_number(field_object(summary, "mpi"), "seconds"),
	       count = (double)field_count(ranks);
	size_t stride = (size_t)ceil(count / RANK_COLUMNS);

	fputs("<figure>", out);
	open_chart(out, "Time outside and in MPI, for all ranks");
	for (size_t layer = 0; layer < ARRAY_SIZE(layers); layer++) {
		fprintf(out, "<path class=%s d='", layers[layer][0]);
		for (size_t first = 0; first < field_count(ranks); first += stride) {
			double most = 0;

			for (size_t i = first; i < first + stride; i++)
				most = fmax(most, field_number(field_at(ranks, i), layers[layer][1]));
			draw_box(out, (double)first / count, (double)(first + stride) / count, 0,
			         most / whole);
		}
		fputs("'/>", out);
	}
	fputs("</svg>", out);
	print_axis(out, "first rank", stride > 1 ? "each column shows the slowest of its ranks" : "",
	           "last rank");
	fputs("</figure>\n", out);
}

/* A timeline, placed on the time that the chart spans. */
struct trace {
	struct json_object *values;
	double left, width; /* of its first step, as shares of the chart */
};

static struct trace trace_of(struct json_object *timeline, double start, double seconds)
{
	return (struct trace){ field_array(timeline, "values"),
		               (field_number(timeline, "start") - start) / seconds,
		               field_number(timeline, "step") / seconds };
}

static double value_at(struct trace trace, size_t index)
{
	return field_as_number(field_at(trace.values, index));
}

static void draw_step(FILE *out, struct trace trace, size_t first, size_t end, double top)
{
	draw_box(out, trace.left + (double)first * trace.width, trace.left + (double)end * trace.width, 0,
	         top);
}

static void print_timeline(FILE *out, struct json_object *timeline, double start, double seconds)
{
	struct trace trace = trace_of(timeline, start, seconds);
	enum units units = units_of(field_string(timeline, "unit", ""));
	double peak = 0, top;
	char scale[64];

	for (size_t i = 0; i < field_count(trace.values); i++)
		peak = fmax(peak, value_at(trace, i));
	top = units == UNITS_BYTES ? peak : fmax(ceil(peak - 0.02), 1);
	fputs("<figure><figcaption>", out);
	html_element(out, "b", "%s", field_string(timeline, "title", ""));
	html_element(out, "span", "peak %s", units_format(peak, units).text);
	fputs("</figcaption>", out);
	open_chart(out, field_string(timeline, "title", ""));
	fputs("<path class=use d='", out);
	for (size_t i = 0; i < field_count(trace.values); i++)
		if (!isnan(value_at(trace, i)))
			draw_step(out, trace, i, i + 1, fmax(value_at(trace, i) / top, 0.012));
	fputs("'/></svg>", out);
	snprintf(scale, sizeof(scale), "scale 0 to %s", units_format(top, units).text);
	print_axis(out, when_format_clock(start, false).text, scale,
	           when_format_clock(start + seconds, false).text);
	fputs("</figure>\n", out);
}

static void print_heading(FILE *out, const char *id, const char *title, struct json_object *summary)
{
	bool merged = field_get(summary, "hosts");

	fprintf(out, "<section id=%s>", id);
	html_element(out, "h2", "%s%s%s", title, merged ? " of " : "",
	             merged ? field_string(summary, "host", "") : "");
}

/* In a merged report they are one host's, and so go by its clock. */
static double start_of_shown_host(struct json_object *summary)
{
	struct json_object *hosts = field_array(summary, "hosts"), *shown = field_at(hosts, 0) ?: summary;

	for (size_t i = 0; i < field_count(hosts); i++)
		if (field_is_true(field_at(hosts, i), "straggler"))
			shown = field_at(hosts, i);
	return field_number(shown, "start");
}

void html_timelines(FILE *out, struct json_object *summary)
{
	struct json_object *timelines = field_array(summary, "timelines");

	if (field_count(timelines) == 0)
		return;
	print_heading(out, "timelines", "Timelines", summary);
	fputs("<div class=grid>\n", out);
	for (size_t i = 0; i < field_count(timelines); i++)
		print_timeline(out, field_at(timelines, i), start_of_shown_host(summary),
		               field_number(summary, "seconds"));
	fputs("</div><p class=note>A stretch without even a thin line was not measured.</p></section>\n",
	      out);
}

static double shade_at(struct trace trace, size_t index)
{
	return isnan(value_at(trace, index)) ? 0
	                                     : 1 + round(clamp(value_at(trace, index)) * (STRIP_SHADES - 1));
}

/* Steps of the same shade are drawn as one, which keeps a page of many hosts small enough to mail. */
static void print_strip(FILE *out, struct json_object *host, double seconds)
{
	struct trace trace =
		trace_of(field_object(host, "cpu_timeline"), field_number(host, "start"), seconds);

	html_element(out, field_is_true(host, "straggler") ? "b" : "span", "%s",
	             field_string(host, "host", ""));
	fputs("<div>", out);
	open_chart(out, "CPU load");
	for (size_t first = 0, end = 1; first < field_count(trace.values); first = end++) {
		while (end < field_count(trace.values) && shade_at(trace, end) == shade_at(trace, first))
			end++;
		fprintf(out, "<path class=use opacity=%.2f d='", shade_at(trace, first) / STRIP_SHADES);
		draw_step(out, trace, first, end, 1);
		fputs("'/>", out);
	}
	fputs("</svg></div>\n", out);
}

void html_host_timelines(FILE *out, struct json_object *summary)
{
	struct json_object *hosts = field_array(summary, "hosts");
	double seconds = field_number(summary, "seconds");

	if (field_count(hosts) < 2)
		return;
	fprintf(out,
	        "<section id=strips><h2>CPU load of each host</h2><p class=note>From each host's own start, "
	        "over %s. "
	        "The palest blue is idle, and the darkest is fully busy.</p><div class=strips>\n",
	        units_format(seconds, UNITS_SECONDS).text);
	for (size_t i = 0; i < field_count(hosts); i++)
		print_strip(out, field_at(hosts, i), seconds);
	fputs("</div></section>\n", out);
}

static void print_cpu(FILE *out, struct json_object *cpu)
{
	double busy = field_number(cpu, "busy_ratio");

	fprintf(out, "<span title='%s busy' style='background:rgba(42,111,176,%.2f)%s'>%.0f</span>",
	        units_format(busy, UNITS_RATIO).text, isnan(busy) ? 0 : 0.1 + 0.9 * clamp(busy),
	        busy > 0.6 ? ";color:#fff" : "", field_number(cpu, "id"));
}

/* The CPUs of each NUMA node stand together. */
static void print_cpus(FILE *out, struct json_object *cpus)
{
	figures_sort(cpus, "node", true);
	for (size_t first = 0, end = 0; first < field_count(cpus); first = end) {
		int64_t node = field_integer(field_at(cpus, first), "node", 0);
		double sum = 0, known = 0;

		for (; end < field_count(cpus) && field_integer(field_at(cpus, end), "node", 0) == node;
		     end++) {
			sum += fmax(field_number(field_at(cpus, end), "busy_ratio"), 0);
			known += field_get(field_at(cpus, end), "busy_ratio") != NULL;
		}
		html_element(out, "p", "CPUs of node %lld: %s busy", (long long)node,
		             units_format(sum / known, UNITS_RATIO).text);
		fputs("<div class=cpus>", out);
		for (size_t i = first; i < end; i++)
			print_cpu(out, field_at(cpus, i));
		fputs("</div>", out);
	}
}

/* The resources that have a capacity and belong to this socket, or with "" to none. Returns how many. */
static int print_parts(FILE *out, struct json_object *rows, const char *socket)
{
	int count = 0;

	for (size_t i = 0; i < field_count(rows); i++) {
		struct json_object *row = field_at(rows, i);
		double load = field_get(row, "near_limit_ratio") ? field_number(row, "mean_ratio") : NAN;
		enum units units = units_of(field_string(row, "unit", ""));

		if (!field_get(row, "subject") || !field_get(row, "limit_ratio") ||
		    strcmp(field_string(row, "socket", ""), socket) != 0)
			continue;
		if (count++ == 0 && !*socket)
			fputs("<div class=socket><h3>Devices</h3>", out);
		fputs("<figure class=part><figcaption>", out);
		html_element(out, "div", "%s %s %s", field_string(row, "title", ""),
		             field_string(row, "subject", ""), field_string(row, "model", ""));
		if (units == UNITS_RATIO || isnan(load))
			html_element(out, "span class=r", "%s",
			             units_format(field_number(row, "mean"), units).text);
		else
			html_element(out, "span class=r", "%s, %.0f%%",
			             units_format(field_number(row, "mean"), units).text, 100 * load);
		fputs("</figcaption>", out);
		if (!isnan(load))
			html_bar(out, load, load >= field_number(row, "limit_ratio") ? "full" : "use", NAN);
		fputs("</figure>\n", out);
	}
	return count;
}

void html_topology(FILE *out, struct json_object *summary)
{
	struct json_object *sockets = field_array(summary, "sockets"), *rows = field_array(summary, "shared");

	if (field_count(sockets) == 0)
		return;
	print_heading(out, "topology", "Topology and mean load", summary);
	fputs("<div class=grid>\n", out);
	for (size_t i = 0; i < field_count(sockets); i++) {
		struct json_object *socket = field_at(sockets, i);

		fputs("<div class=socket>", out);
		html_element(out, "h3", "Socket %s", field_string(socket, "id", ""));
		html_element(out, "p class=note", "%s", field_string(socket, "model", ""));
		print_cpus(out, field_array(socket, "cpus"));
		if (*field_string(socket, "id", ""))
			print_parts(out, rows, field_string(socket, "id", ""));
		fputs("</div>\n", out);
	}
	if (print_parts(out, rows, "") > 0)
		fputs("</div>", out);
	fputs("</div><p class=note>A darker CPU was busier. A bar is the share of the capacity, and is "
	      "orange near its limit.</p></section>\n",
	      out);
}
