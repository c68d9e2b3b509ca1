#include "verbs/status.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "base/aligned.h"
#include "base/csv.h"
#include "base/text.h"
#include "base/when.h"
#include "verbs/output.h"

static const char usage[] =
	"Usage: hwmonctl status [OPTION...]\n"
	"Shows each source's state, what the caps leave out, and how far back history goes.\n\n"
	"  --json          print the daemon's answer\n"
	"  --csv           print the rows of the tables\n";

static const char csv_columns[] =
	"name,state,detail,remedy,count,setting,step,oldest,keeps_seconds,wanted_seconds";

static PRINTF_LIKE(2, 3) void append(struct status_line *line, const char *format, ...)
{
	size_t used = strlen(line->text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line->text + used, sizeof(line->text) - used, format, arguments);
	va_end(arguments);
}

static struct short_text seconds_of(struct json_object *object, const char *key)
{
	return units_format(field_number(object, key), UNITS_SECONDS);
}

struct status_line status_headline(struct json_object *hello, struct json_object *daemon)
{
	double series = field_number(daemon, "series"), cost = field_number(daemon, "cpu_seconds_per_second");
	struct status_line line = { "" };

	append(&line, "hwmond %s on %s", field_string(hello, "version", "?"),
	       field_string(hello, "host", "?"));
	if (!isnan(series))
		append(&line, ": %s series", units_format(series, UNITS_COUNT).text);
	if (isnan(cost))
		append(&line, "; its cost is not measured yet");
	else
		append(&line, " for %s of a CPU", units_format(cost, UNITS_RATIO).text);
	return line;
}

struct status_line status_reach(struct json_object *history)
{
	struct json_object *levels = field_array(history, "levels");
	struct status_line line = { "" };

	for (size_t i = field_count(levels); i-- > 0;)
		if (!isnan(field_number(field_at(levels, i), "oldest")))
			append(&line, "%s%s in steps of %s", *line.text ? ", to " : "back to ",
			       when_format(field_number(field_at(levels, i), "oldest"), false).text,
			       seconds_of(field_at(levels, i), "step").text);
	return *line.text ? line : (struct status_line){ "no whole step is kept yet" };
}

static struct json_object *add_row(struct json_object *rows, const char *name, const char *state,
                                   const char *detail)
{
	struct json_object *row = field_set_string(field_set_string(NULL, "name", name), "state", state);

	field_append(rows, "rows", field_set_string(row, "detail", detail));
	return row;
}

/* A row for the state of a source or of history, and one for each cap that bites and each kind of loss. */
static void add_part(struct json_object *rows, const char *name, struct json_object *part)
{
	struct json_object *left_out = field_array(part, "left_out");

	field_set(add_row(rows, name, field_string(part, "state", "-"), field_string(part, "detail", "")),
	          "remedy", json_object_get(field_get(part, "remedy")));
	for (size_t i = 0; i < field_count(left_out); i++) {
		struct json_object *cap = field_at(left_out, i);
		struct json_object *row = add_row(rows, name, "capped", field_string(cap, "message", ""));

		field_set_number(row, "count", field_number(cap, "count"));
		field_set(row, "setting", json_object_get(field_get(cap, "setting")));
	}
	for (struct member lost = { 0 }; field_next(field_object(part, "lost"), &lost);) {
		struct status_line detail = { "" };
		double count = field_as_number(lost.value);

		append(&detail, "%s since the start, as counted by %s", units_format(count, UNITS_COUNT).text,
		       lost.key);
		if (count > 0)
			field_set_number(add_row(rows, name, "losses", detail.text), "count", count);
	}
}

static struct json_object *history_of(struct json_object *status)
{
	return field_object(field_object(status, "daemon"), "history");
}

/* The caller owns the result, whose list is `rows`. */
static struct json_object *collect(struct json_object *status)
{
	struct json_object *rows = must(json_object_new_object());

	for (struct member source = { 0 }; field_next(field_object(status, "sources"), &source);)
		add_part(rows, source.key, source.value);
	if (history_of(status))
		add_part(rows, "history", history_of(status));
	return rows;
}

static void print_csv(struct json_object *status)
{
	AUTO_JSON struct json_object *rows = collect(status);
	struct json_object *levels = field_array(history_of(status), "levels");

	for (size_t i = 0; i < field_count(levels); i++) {
		struct json_object *row = add_row(rows, "history", "reach", "");

		for (struct member member = { 0 }; field_next(field_at(levels, i), &member);)
			field_set(row, member.key, json_object_get(member.value));
	}
	csv_print_table(stdout, field_array(rows, "rows"), csv_columns);
}

static void print_levels(struct json_object *levels)
{
	AUTO(aligned_free) struct aligned *table = aligned_new("rlrl");

	aligned_add_titles(table, "HISTORY STEP|REACHES BACK TO|ROOM FOR|");
	for (size_t i = 0; i < field_count(levels); i++) {
		struct json_object *level = field_at(levels, i);

		aligned_add(table, seconds_of(level, "step").text);
		aligned_add(table, when_format(field_number(level, "oldest"), false).text);
		aligned_add(table, seconds_of(level, "keeps_seconds").text);
		if (field_number(level, "keeps_seconds") < field_number(level, "wanted_seconds"))
			aligned_addf(table, "cut from %s by history.memory",
			             seconds_of(level, "wanted_seconds").text);
		else
			aligned_add(table, "");
	}
	putchar('\n');
	aligned_print(table, stdout);
}

static void print_tables(struct json_object *status)
{
	AUTO(aligned_free) struct aligned *table = aligned_new("lll");
	AUTO_JSON struct json_object *rows = collect(status);

	aligned_add_titles(table, "SOURCE|STATE|DETAIL");
	for (size_t i = 0; i < field_count(field_array(rows, "rows")); i++) {
		struct json_object *row = field_at(field_array(rows, "rows"), i);

		aligned_add(table, field_string(row, "name", ""));
		aligned_add(table, field_string(row, "state", ""));
		aligned_add(table, field_string(row, "detail", ""));
		if (field_string(row, "remedy", NULL)) {
			aligned_add_titles(table, "|");
			aligned_addf(table, "fix: %s", field_string(row, "remedy", ""));
		}
	}
	aligned_print(table, stdout);
	if (field_array(history_of(status), "levels"))
		print_levels(field_array(history_of(status), "levels"));
}

static int print_page(struct session *session)
{
	AUTO_JSON struct json_object *hello = NULL, *status = NULL;
	int r = session_call(session, "hello", NULL, &hello);

	if (r < 0 || (r = session_call(session, "status", NULL, &status)) < 0)
		return session_fail(session, r);
	output_note_simulated(session);
	text_print(stdout, status_headline(hello, field_object(status, "daemon")).text);
	printf("\nStarted at %s. Your access tier is ",
	       when_format(field_number(hello, "started"), false).text);
	text_print(stdout, field_string(hello, "tier", "unknown"));
	puts(".\n");
	print_tables(status);
	return 0;
}

int verb_status(struct invocation *invocation)
{
	static const struct option options[] = { { "json", no_argument, NULL, 'j' },
		                                 { "csv", no_argument, NULL, 'c' },
		                                 { 0 } };
	AUTO(session_free) struct session *session = NULL;
	int format = 0, r;

	while ((r = verb_option(invocation, "j", options, usage)) != -1)
		format = r;
	verb_refuse_operands(invocation);
	r = session_open(&invocation->origin, &session);
	if (r != 0)
		return r;
	output_note_present(session, "status");
	return format ? output_call(session, "status", NULL, format == 'c' ? print_csv : NULL)
	              : print_page(session);
}
