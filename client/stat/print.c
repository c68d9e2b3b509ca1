/* A summary as one page of text, or as CSV. */
#include <string.h>

#include "base/aligned.h"
#include "base/csv.h"
#include "base/text.h"
#include "base/when.h"
#include "stat/summary.h"

static struct short_text figure(struct json_object *object, const char *key)
{
	return units_format(field_number(object, key), units_of(key));
}

static void print_title(FILE *out, struct json_object *summary)
{
	struct json_object *job = field_object(summary, "job"), *words = field_array(job, "command");

	if (job) {
		fputs("\nCommand:", out);
		for (size_t i = 0; i < field_count(words); i++) {
			fputc(' ', out);
			text_print(out, json_object_get_string(field_at(words, i)));
		}
		fprintf(out, "\nExit status %.0f after ", field_number(job, "exit_status"));
	}
	fprintf(out, "%s from %s", figure(summary, "seconds").text,
	        when_format(field_number(summary, "start"), false).text);
	if (field_get(summary, "host")) {
		fputs(" on ", out);
		text_print(out, field_string(summary, "host", ""));
		fputs(", ", out);
		text_print(out, field_string(summary, "tier", "unknown"));
		fputs(" tier", out);
	}
	fputs(field_is_true(summary, "simulated") ? " (simulated data)\n" : "\n", out);
}

static void print_job(FILE *out, struct json_object *job, double seconds)
{
	double coverage = field_number(job, "wait_coverage");

	fputs("\nThe job, with its children\n", out);
	fprintf(out, "  CPU time        %9s  %.2f CPUs; user %s, system %s\n",
	        figure(job, "cpu_seconds").text, field_number(job, "cpu_seconds") / seconds,
	        figure(job, "user_seconds").text, figure(job, "system_seconds").text);
	fprintf(out, "  Run-queue wait  %9s", figure(job, "wait_seconds").text);
	if (!field_get(job, "wait_seconds"))
		fputs("  its processes were not sampled", out);
	else if (coverage < 0.95)
		fprintf(out, "  or more; seen for %.0f%% of its CPU time", 100 * coverage);
	fprintf(out, "\n  Switches        %9s  %s voluntary, %s preempted\n",
	        units_format(field_number(job, "voluntary_switches") +
	                             field_number(job, "preempted_switches"),
	                     UNITS_COUNT)
	                .text,
	        figure(job, "voluntary_switches").text, figure(job, "preempted_switches").text);
	fprintf(out, "  Largest process %9s\n", figure(job, "max_rss_bytes").text);
	if (field_get(job, "gpu_seconds"))
		fprintf(out, "  GPU time        %9s\n", figure(job, "gpu_seconds").text);
}

static void add_value(struct aligned *table, struct json_object *row, const char *key, const char *share_key)
{
	enum units units = units_of(field_string(row, "unit", ""));
	double value = field_number(row, key), share = field_number(row, share_key);
	char suffix[24] = "";

	if (!isnan(share) && units != UNITS_RATIO && field_get(row, "near_limit_ratio"))
		snprintf(suffix, sizeof(suffix), " (%.0f%%)", fmin(100 * share, 999));
	aligned_addf(table, "%s%s%s", !isnan(value) && field_is_true(row, "estimate") ? "~" : "",
	             units_format(value, units).text, suffix);
}

static void add_row(struct aligned *table, struct json_object *row)
{
	double coverage = field_number(row, "coverage"), near = field_number(row, "near_limit_ratio");

	aligned_addf(table, "  %s %s", field_string(row, "title", ""), field_string(row, "subject", ""));
	add_value(table, row, "mean", "mean_ratio");
	add_value(table, row, "peak", "peak_ratio");
	if (!isnan(near))
		aligned_addf(table, "%.0f%%", 100 * near);
	else
		aligned_add(table, "");
	if (coverage == 0) {
		aligned_add(table, field_string(row, "reason", ""));
	} else {
		char energy[64] = "", part[32] = "";

		if (field_get(row, "energy_joules"))
			snprintf(energy, sizeof(energy), "energy %s", figure(row, "energy_joules").text);
		if (coverage < 0.95)
			snprintf(part, sizeof(part), "%s(%.0f%% measured)", *energy ? " " : "",
			         100 * coverage);
		aligned_addf(table, "%s%s", energy, part);
	}
}

static void print_shared(FILE *out, struct json_object *summary)
{
	AUTO(aligned_free) struct aligned *table = aligned_new("lrrrl");
	struct json_object *rows = field_array(summary, "shared");

	if (field_count(rows) == 0)
		return;
	fprintf(out, "\nThe machine, shared with all else that ran (steps of %s)\n",
	        units_format(field_number(summary, "step"), UNITS_SECONDS).text);
	aligned_add_titles(table, "|MEAN|PEAK|TIME NEAR LIMIT|");
	for (size_t i = 0; i < field_count(rows); i++)
		add_row(table, field_at(rows, i));
	aligned_print(table, out);
}

static void print_list(FILE *out, const char *title, struct json_object *lines)
{
	if (field_count(lines) > 0)
		fprintf(out, "\n%s\n", title);
	for (size_t i = 0; i < field_count(lines); i++) {
		fputs("  - ", out);
		text_print(out, json_object_get_string(field_at(lines, i)));
		fputc('\n', out);
	}
}

void summary_print(FILE *out, struct json_object *summary)
{
	print_title(out, summary);
	if (field_object(summary, "job"))
		print_job(out, field_object(summary, "job"), field_number(summary, "seconds"));
	print_shared(out, summary);
	print_list(out, "Notes", field_array(summary, "notes"));
	print_list(out, "Findings", field_array(summary, "findings"));
}

void summary_print_csv(FILE *out, struct json_object *summary)
{
	static const char columns[] = "name,subject,unit,value,mean,peak,coverage,estimate,reason,mean_ratio,"
				      "peak_ratio,limit_ratio,near_limit_ratio,energy_joules";

	csv_print_table(out, field_array(summary, "shared"), columns);
	for (struct member figure = { 0 }; field_next(field_object(summary, "job"), &figure);) {
		AUTO_JSON struct json_object *row = field_set_string(NULL, "name", "job");

		field_set_string(row, "subject", figure.key);
		field_set(row, "value", json_object_get(figure.value));
		csv_print_row(out, row, columns);
	}
	print_list(stderr, "Notes", field_array(summary, "notes"));
}
