#include "stat/html.h"

#include <hwmond/utf8.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>

#include "base/report.h"
#include "config.h"
#include "stat/output.h"
#include "stat/sheet.h"

#define ROWS_MAX 32

// clang-format off
static const char style[] =
	"*{box-sizing:border-box;-webkit-print-color-adjust:exact;print-color-adjust:exact}"
	"body{font:14px/1.45 system-ui,sans-serif;color:#1b2430;background:#fff;max-width:62em;margin:2em auto;"
		"padding:0 1em;overflow-wrap:anywhere}"
	"h1{font-size:1.35em;margin:0}"
	"h2{font-size:1.1em;margin:1.8em 0 .5em;padding-bottom:.2em;border-bottom:1px solid #ccd3dc;break-after:avoid}"
	"h3{font-size:1em;margin:0}p{margin:.3em 0}ul{padding-left:1.3em;margin:.5em 0}"
	"h1,td,li,b,h3,span{unicode-bidi:isolate}"
	".note,th,figcaption span,footer{color:#556170}"
	".cause{border-left:4px solid #c2570c;background:#fdf3ea;padding:.5em .9em;margin:.6em 0}"
	".cause.none{border-color:#2a6fb0;background:#eef4fa}"
	".scroll{overflow-x:auto}table{border-collapse:collapse;font-variant-numeric:tabular-nums}"
	"th{font-size:.8em;font-weight:600}th,td{padding:.15em 1.1em .15em 0;text-align:left}"
	"th,.r{white-space:nowrap}td{overflow-wrap:break-word;max-width:32em}.r{text-align:right}"
	"tbody tr{border-top:1px solid #edf0f4}tr.marked{font-weight:700}"
	".bar{display:flex;height:.8em;min-width:9em;background:#edf0f4}"
	".use{background:#2a6fb0;fill:#2a6fb0}.mpi{background:#f0b35b;fill:#f0b35b}.full{background:#c2570c}"
	".key{display:inline-block;width:.8em;height:.8em;margin:0 .3em 0 .8em}"
	".grid{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(19em,100%),1fr));gap:1em 1.5em}"
	"figure{margin:0}figcaption,.axis{display:flex;justify-content:space-between;gap:1em}"
	".axis{font-size:.8em;color:#556170}svg{display:block;width:100%;height:5.5em;background:#f5f7fa}"
	".strips{display:grid;grid-template-columns:minmax(4em,max-content) 1fr;gap:1px .8em;font-size:.8em}"
	".strips svg{height:1.45em}.strips span{max-width:16em}"
	".socket{border:1px solid #ccd3dc;border-radius:6px;padding:.7em}"
	".cpus{display:flex;flex-wrap:wrap;gap:2px;margin:.2em 0 .5em}"
	".cpus span{width:2.5em;font-size:.72em;line-height:1.9;text-align:center}"
	".part{margin-top:.4em}footer{margin-top:2.5em;font-size:.85em}"
	"tr,figure,.cause,.socket{break-inside:avoid}"
	"@page{margin:14mm}"
	"@media print{body{font-size:11px;max-width:none;margin:0;padding:0}.scroll{overflow:visible}"
		"td{overflow-wrap:anywhere}th,td{padding-right:.7em}.bar{min-width:6em}}";
// clang-format on

void html_text(FILE *out, const char *text)
{
	AUTO_FREE char *printable = must(strdup(text));

	utf8_make_printable(printable, strlen(printable));
	for (const char *at = printable; *at; at++)
		if (strchr("&<>\"'", *at))
			fprintf(out, "&#%d;", *at);
		else
			fputc(*at, out);
}

void html_element(FILE *out, const char *start, const char *format, ...)
{
	AUTO_FREE char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		report_out_of_memory();
	va_end(arguments);
	fprintf(out, "<%s>", start);
	html_text(out, text);
	fprintf(out, "</%.*s>", (int)strcspn(start, " "), start);
}

void html_bar(FILE *out, double first, const char *first_class, double second)
{
	fprintf(out,
	        "<div class=bar><i class=%s style=width:%.1f%%></i><i class=mpi "
	        "style=width:%.1f%%></i></div>",
	        first_class, 100 * fmin(fmax(first, 0), 1), 100 * fmin(fmax(second, 0), 1));
}

static void print_list(FILE *out, struct json_object *lines)
{
	fputs("<ul>", out);
	for (size_t i = 0; i < field_count(lines); i++)
		html_element(out, "li", "%s", json_object_get_string(field_at(lines, i)));
	fputs("</ul>\n", out);
}

static void print_verdict(FILE *out, struct json_object *summary)
{
	struct json_object *causes = field_array(summary, "causes"),
			   *straggler = field_object(summary, "straggler");

	fputs("<section id=verdict><h2>Verdict</h2>\n", out);
	if (straggler) {
		fputs("<div class=cause><p>", out);
		html_element(out, "b", "%s", field_string(straggler, "summary", ""));
		fputs("</p></div>\n", out);
	}
	for (size_t i = 0; i < field_count(causes); i++) {
		fputs("<div class=cause><p>", out);
		html_element(out, "b", "%s", field_string(field_at(causes, i), "summary", ""));
		fputs("</p>", out);
		html_element(out, "p", "%s", field_string(field_at(causes, i), "remedy", ""));
		fputs("</div>\n", out);
	}
	if (field_count(causes) == 0 && !straggler)
		fputs("<div class='cause none'><p><b>No cause of lost time was found in what was "
		      "measured.</b></p></div>\n",
		      out);
	print_list(out, field_array(summary, "findings"));
	if (field_count(field_array(summary, "notes")) > 0)
		fputs("<p class=note>The <a href=#notes>notes</a> say what this report lacks.</p>", out);
	fputs("</section>\n", out);
}

static void print_heads(FILE *out, const struct sheet *sheet)
{
	const char *head = sheet->heads;

	fputs("<thead><tr>", out);
	for (const char *alignment = sheet->alignments; *alignment; alignment++) {
		int length = (int)strcspn(head, "|");

		html_element(out, *alignment == 'r' ? "th class=r" : "th", "%.*s", length, head);
		head += length + (head[length] != '\0');
	}
	fputs("</tr></thead>", out);
}

/* Rows that have ranks, or are ranks, get a bar of their time outside and inside MPI. */
static void print_row(FILE *out, const struct sheet *sheet, size_t index, struct json_object *mpi)
{
	struct json_object *shown = field_at(sheet->shown, index);
	double outside = field_number(shown, "compute_seconds"), whole = field_number(mpi, "seconds");
	bool marked = field_is_true(shown, "straggler") ||
	              field_number(shown, "rank") == field_number(mpi, "slowest_rank");
	size_t columns = strlen(sheet->alignments);

	fputs(marked ? "<tr class=marked>" : "<tr>", out);
	for (size_t i = 0; i < columns; i++)
		html_element(out, sheet->alignments[i] == 'r' ? "td class=r" : "td", "%s",
		             json_object_get_string(field_at(sheet->cells, index * columns + i)));
	if (!isnan(outside)) {
		fputs("<td>", out);
		html_bar(out, outside / whole, "use", field_number(shown, "mpi_seconds") / whole);
		fputs("</td>", out);
	}
	fputs("</tr>\n", out);
}

static void print_sheet(FILE *out, struct json_object *summary, const char *id, sheet_maker *make,
                        void (*lead)(FILE *out, struct json_object *summary))
{
	AUTO_SHEET struct sheet sheet = make(summary, ROWS_MAX);

	if (!sheet.cells)
		return;
	fprintf(out, "<section id=%s>", id);
	html_element(out, "h2", "%s", sheet.title);
	if (lead)
		lead(out, summary);
	fputs("<div class=scroll><table>", out);
	if (sheet.heads)
		print_heads(out, &sheet);
	fputs("<tbody>\n", out);
	for (size_t i = 0; i < field_count(sheet.cells) / strlen(sheet.alignments); i++)
		print_row(out, &sheet, i, field_object(summary, "mpi"));
	fputs("</tbody></table></div></section>\n", out);
}

static void lead_ranks(FILE *out, struct json_object *summary)
{
	fputs("<p class=note>Each rank's time:<i class='key use'></i>outside MPI<i class='key mpi'></i>in "
	      "MPI</p>",
	      out);
	if (field_count(field_array(summary, "ranks")) > ROWS_MAX)
		html_all_ranks(out, summary);
}

static void print_head(FILE *out, struct json_object *summary)
{
	struct headline headline = headline_of(summary);
	const char *title = *headline.subject ? headline.subject : "hwmond report";

	fputs("<!DOCTYPE html>\n<html lang=en><head><meta charset=utf-8>\n"
	      "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src "
	      "'unsafe-inline'\">\n"
	      "<meta name=viewport content='width=device-width,initial-scale=1'>\n",
	      out);
	html_element(out, "title", "%s", title);
	fprintf(out, "\n<style>%s</style></head>\n<body><header>", style);
	html_element(out, "h1", "%s", title);
	html_element(out, "p class=note", "%s", headline.run);
	fputs("</header>\n", out);
}

/* The reader may sit in another zone. */
static void print_foot(FILE *out, struct json_object *summary)
{
	time_t start = (time_t)field_number(summary, "start");
	char zone[64] = "";
	struct tm local;

	if (localtime_r(&start, &local))
		strftime(zone, sizeof(zone), "%Z (%z)", &local);
	html_element(out, "footer",
	             "Made by hwmonctl " HWMOND_VERSION ". Times are in %s. A figure after ~ is an estimate.",
	             zone);
	fputs("</body></html>\n", out);
}

void summary_print_html(FILE *out, struct json_object *summary)
{
	print_head(out, summary);
	print_verdict(out, summary);
	print_sheet(out, summary, "job", sheet_job, NULL);
	print_sheet(out, summary, "mpi", sheet_mpi, NULL);
	print_sheet(out, summary, "ranks", sheet_ranks, lead_ranks);
	print_sheet(out, summary, "calls", sheet_calls, NULL);
	print_sheet(out, summary, "hosts", sheet_hosts, NULL);
	print_sheet(out, summary, "processes", sheet_processes, NULL);
	html_host_timelines(out, summary);
	html_timelines(out, summary);
	html_topology(out, summary);
	print_sheet(out, summary, "machine", sheet_shared, NULL);
	print_sheet(out, summary, "incidents", sheet_incidents, NULL);
	if (field_count(field_array(summary, "notes")) > 0) {
		fputs("<section id=notes><h2>Notes</h2>", out);
		print_list(out, field_array(summary, "notes"));
		fputs("</section>\n", out);
	}
	print_foot(out, summary);
}
