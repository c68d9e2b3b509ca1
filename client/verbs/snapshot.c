#include "verbs/snapshot.h"

#include <math.h>
#include <string.h>

#include "base/aligned.h"
#include "base/csv.h"
#include "base/series.h"
#include "base/when.h"
#include "verbs/output.h"

static const char usage[] = "Usage: hwmonctl snapshot [OPTION...] [PATTERN...]\n"
			    "Prints the latest value of each metric that matches a pattern.\n\n"
			    "  --totals        add each rate's total since the daemon started\n"
			    "  --json          print the daemon's answer\n"
			    "  --csv           print a row for each series, in base units\n";

#define CSV_COLUMNS "time,metric,labels,value,interval,coverage,estimate,reason,total"

static void add_notes(struct aligned *table, const struct series_walk *walk)
{
	double coverage = field_number(walk->entry, "coverage"), total = field_number(walk->entry, "total");
	double interval = field_number(walk->entry, "interval");
	AUTO_FREE char *notes = NULL;
	size_t size;
	FILE *out = must(open_memstream(&notes, &size));

	if (isnan(field_number(walk->entry, "value")))
		fprintf(out, ", %s", field_string(walk->entry, "reason", "unknown"));
	if (field_is_true(walk->entry, "estimate"))
		fputs(", estimate", out);
	if (!isnan(coverage))
		fprintf(out, ", measured %.0f%% of the time", coverage * 100);
	if (!isnan(interval))
		fprintf(out, ", over %s", units_format(interval, UNITS_SECONDS).text);
	if (!isnan(total))
		fprintf(out, ", total %s",
		        units_format(total, units_of(walk->metric) == UNITS_BYTES_PER_SECOND ? UNITS_BYTES
		                                                                             : UNITS_COUNT)
		                .text);
	fclose(out);
	aligned_add(table, size > 0 ? notes + 2 : "");
}

void snapshot_print_table(struct json_object *snapshot)
{
	AUTO(aligned_free) struct aligned *table = aligned_new("llrl");
	double interval = field_number(snapshot, "interval");

	printf("%s, over %s\n", when_format(field_number(snapshot, "time"), interval < 1).text,
	       units_format(interval, UNITS_SECONDS).text);
	aligned_add_titles(table, "METRIC|LABELS|VALUE|");
	for (struct series_walk walk = { snapshot }; series_next(&walk);) {
		aligned_add(table, walk.metric);
		aligned_add(table, series_labels(&walk).text);
		aligned_add(table,
		            units_format(field_number(walk.entry, "value"), units_of(walk.metric)).text);
		add_notes(table, &walk);
	}
	aligned_print(table, stdout);
}

static void print_csv(struct json_object *snapshot)
{
	static const char *const shared[] = { "time", "interval" };

	puts(CSV_COLUMNS);
	for (struct series_walk walk = { snapshot }; series_next(&walk);) {
		AUTO_JSON struct json_object *row = field_set_string(NULL, "metric", walk.metric);

		field_set_string(row, "labels", series_labels(&walk).text);
		for (size_t i = 0; i < ARRAY_SIZE(shared); i++)
			field_set_number(row, shared[i], field_number(snapshot, shared[i]));
		for (struct member member = { 0 }; field_next(walk.entry, &member);)
			if (!field_is_label(member.key, member.value))
				field_set(row, member.key, json_object_get(member.value));
		csv_print_row(stdout, row, CSV_COLUMNS);
	}
}

int verb_snapshot(struct invocation *invocation)
{
	static const struct option options[] = { { "json", no_argument, NULL, 'j' },
		                                 { "csv", no_argument, NULL, 'c' },
		                                 { "totals", no_argument, NULL, 't' },
		                                 { 0 } };
	AUTO(session_free) struct session *session = NULL;
	AUTO_JSON struct json_object *params = NULL;
	output_printer *print = snapshot_print_table;
	int r;

	while ((r = verb_option(invocation, "j", options, usage)) != -1) {
		if (r == 't')
			params = field_set_bool(params, "totals", true);
		else
			print = r == 'c' ? print_csv : NULL;
	}
	params = output_add_patterns(params, invocation);
	r = session_open(&invocation->origin, &session);
	return r != 0 ? r : output_call(session, "snapshot", params, print);
}
