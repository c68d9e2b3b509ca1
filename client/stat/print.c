/* A summary as one page of text, or as CSV. */
#include <string.h>

#include "base/aligned.h"
#include "base/csv.h"
#include "base/text.h"
#include "stat/output.h"
#include "stat/sheet.h"

#define ROWS_MAX 16

static void print_sheet(FILE *out, struct json_object *summary, sheet_maker *make)
{
	AUTO_SHEET struct sheet sheet = make(summary, ROWS_MAX);
	AUTO(aligned_free) struct aligned *table = NULL;
	size_t columns = strlen(sheet.alignments);

	if (!sheet.cells)
		return;
	fputc('\n', out);
	text_print(out, sheet.title);
	fputc('\n', out);
	table = aligned_new(sheet.alignments);
	if (sheet.heads) {
		char indented[128];

		snprintf(indented, sizeof(indented), "  %s", sheet.heads);
		aligned_add_titles(table, indented);
	}
	for (size_t i = 0; i < field_count(sheet.cells); i++)
		aligned_addf(table, "%s%s", i % columns ? "" : "  ",
		             json_object_get_string(field_at(sheet.cells, i)));
	aligned_print(table, out);
}

static void print_line(FILE *out, const char *lead, const char *text)
{
	fputs(lead, out);
	text_print(out, text);
	fputc('\n', out);
}

static void print_list(FILE *out, const char *title, struct json_object *lines)
{
	if (field_count(lines) > 0)
		fprintf(out, "\n%s\n", title);
	for (size_t i = 0; i < field_count(lines); i++)
		print_line(out, "  - ", json_object_get_string(field_at(lines, i)));
}

static void print_causes(FILE *out, struct json_object *causes, struct json_object *straggler)
{
	if (field_count(causes) > 0 || straggler)
		fputs("\nWhat held it back\n", out);
	if (straggler)
		print_line(out, "  - ", field_string(straggler, "summary", ""));
	for (size_t i = 0; i < field_count(causes); i++) {
		print_line(out, "  - ", field_string(field_at(causes, i), "summary", ""));
		if (field_get(field_at(causes, i), "remedy"))
			print_line(out, "    ", field_string(field_at(causes, i), "remedy", ""));
	}
}

void summary_print(FILE *out, struct json_object *summary)
{
	static sheet_maker *const sheets[] = { sheet_job,   sheet_processes, sheet_hosts,  sheet_mpi,
		                               sheet_ranks, sheet_calls,     sheet_shared, sheet_incidents };
	struct headline headline = headline_of(summary);

	if (*headline.subject)
		print_line(out, "\n", headline.subject);
	print_line(out, "", headline.run);
	for (size_t i = 0; i < ARRAY_SIZE(sheets); i++)
		print_sheet(out, summary, sheets[i]);
	print_list(out, "Notes", field_array(summary, "notes"));
	print_list(out, "Findings", field_array(summary, "findings"));
	print_causes(out, field_array(summary, "causes"), field_object(summary, "straggler"));
}

static void print_csv_figures(FILE *out, struct json_object *summary, const char *name, const char *columns)
{
	for (struct member figure = { 0 }; field_next(field_object(summary, name), &figure);) {
		AUTO_JSON struct json_object *row = field_set_string(NULL, "name", name);

		field_set_string(row, "subject", figure.key);
		field_set(row, "value", json_object_get(figure.value));
		csv_print_row(out, row, columns);
	}
}

void summary_print_csv(FILE *out, struct json_object *summary)
{
	static const char columns[] = "name,subject,unit,value,mean,peak,coverage,estimate,reason,mean_ratio,"
				      "peak_ratio,limit_ratio,near_limit_ratio,energy_joules";

	csv_print_table(out, field_array(summary, "shared"), columns);
	print_csv_figures(out, summary, "job", columns);
	print_csv_figures(out, summary, "mpi", columns);
	print_list(stderr, "Notes", field_array(summary, "notes"));
}
