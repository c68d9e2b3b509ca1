#include <string.h>

#include "base/aligned.h"
#include "base/csv.h"
#include "base/text.h"
#include "base/units.h"
#include "verbs/output.h"

#define LINE_COLUMNS 100
#define INDENT 4

static const char usage[] = "Usage: hwmonctl describe [OPTION...] [PATTERN...]\n"
			    "Lists the metrics, or explains those that match a pattern.\n\n"
			    "  --events        list the hardware events that the settings can name\n"
			    "  --json          print the daemon's answer\n"
			    "  --csv           print a row for each metric\n";

static struct short_text join_labels(struct json_object *description)
{
	struct json_object *labels = field_array(description, "labels");
	struct short_text joined = { "" };

	for (size_t i = 0; i < field_count(labels); i++) {
		size_t used = strlen(joined.text);

		if (json_object_is_type(field_at(labels, i), json_type_string))
			snprintf(joined.text + used, sizeof(joined.text) - used, "%s%s", used ? " " : "",
			         json_object_get_string(field_at(labels, i)));
	}
	return joined;
}

static void print_list(struct json_object *result)
{
	AUTO(aligned_free) struct aligned *table = aligned_new("lllrll");

	aligned_add_titles(table, "METRIC|SOURCE|KIND|SERIES|LABELS|");
	for (struct member metric = { 0 }; field_next(field_object(result, "metrics"), &metric);) {
		bool sensitive = field_is_true(metric.value, "sensitive");
		bool estimate = field_string(metric.value, "estimate", NULL);

		aligned_add(table, metric.key);
		aligned_add(table, field_string(metric.value, "source", "-"));
		aligned_add(table, field_string(metric.value, "kind", "-"));
		aligned_add(table, units_format(field_number(metric.value, "series"), UNITS_COUNT).text);
		aligned_add(table, join_labels(metric.value).text);
		aligned_addf(table, "%s%s%s", sensitive ? "sensitive" : "", sensitive && estimate ? ", " : "",
		             estimate ? "estimate" : "");
	}
	aligned_print(table, stdout);
}

static void print_paragraph(const char *lead, const char *text)
{
	AUTO_FREE char *words = must(strdup(text));
	size_t column = (size_t)printf("%*s%s", INDENT - 1 + (*lead != '\0'), "", lead);

	for (char *rest = words, *word; (word = strsep(&rest, " "));) {
		if (column + 1 + text_columns(word) > LINE_COLUMNS)
			column = (size_t)printf("\n%*s", INDENT - 1, "") - 1;
		putchar(' ');
		text_print(stdout, word);
		column += 1 + text_columns(word);
	}
	putchar('\n');
}

static void print_details(struct json_object *result)
{
	const char *gap = "";

	for (struct member metric = { 0 }; field_next(field_object(result, "metrics"), &metric); gap = "\n") {
		struct json_object *about = metric.value;
		char facts[512];

		fputs(gap, stdout);
		text_print(stdout, metric.key);
		putchar('\n');
		print_paragraph("", field_string(about, "help", "-"));
		snprintf(facts, sizeof(facts), "Unit: %s. Kind: %s. Scope: %s. Source: %s. Series now: %s.",
		         field_string(about, "unit", "-"), field_string(about, "kind", "-"),
		         field_string(about, "scope", "-"), field_string(about, "source", "-"),
		         units_format(field_number(about, "series"), UNITS_COUNT).text);
		print_paragraph("", facts);
		if (*join_labels(about).text)
			print_paragraph("Labels:", join_labels(about).text);
		if (field_is_true(about, "sensitive"))
			print_paragraph("Sensitive:", "the public tier gets it at a coarser step.");
		if (field_string(about, "estimate", NULL))
			print_paragraph("Estimate:", field_string(about, "estimate", ""));
	}
}

static void print_csv(struct json_object *result)
{
	static const char columns[] = "metric,source,kind,unit,scope,series,labels,sensitive,estimate,help";

	puts(columns);
	for (struct member metric = { 0 }; field_next(field_object(result, "metrics"), &metric);)
		if (json_object_is_type(metric.value, json_type_object))
			csv_print_row(stdout, field_set_string(metric.value, "metric", metric.key), columns);
}

int verb_describe(struct invocation *invocation)
{
	static const struct option options[] = { { "json", no_argument, NULL, 'j' },
		                                 { "csv", no_argument, NULL, 'c' },
		                                 { "events", no_argument, NULL, 'e' },
		                                 { 0 } };
	AUTO(session_free) struct session *session = NULL;
	AUTO_JSON struct json_object *params = NULL;
	output_printer *print = print_list;
	int r;

	while ((r = verb_option(invocation, "j", options, usage)) != -1) {
		if (r == 'e')
			return verb_exec_helper(invocation, "events");
		print = r == 'c' ? print_csv : NULL;
	}
	params = output_add_patterns(NULL, invocation);
	r = session_open(&invocation->origin, &session);
	if (r != 0)
		return r;
	return output_call(session, "describe", params,
	                   print == print_list && params ? print_details : print);
}
