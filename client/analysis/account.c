#include "analysis/account.h"

#include <stdarg.h>
#include <string.h>

#include "analysis/finding.h"
#include "base/when.h"

#define VICTIMS_NAMED 5

static PRINTF_LIKE(2, 3) void add(struct phrase *phrase, const char *format, ...)
{
	size_t length = strlen(phrase->text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(phrase->text + length, sizeof(phrase->text) - length, format, arguments);
	va_end(arguments);
}

static bool is_same_day(double a, double b)
{
	return strncmp(when_format(a, false).text, when_format(b, false).text, strlen("2026-01-01")) == 0;
}

static struct short_text time_text(double time, bool with_date)
{
	return (with_date ? when_format : when_format_clock)(time, false);
}

struct phrase account_verdict(struct json_object *report)
{
	double since = field_number(report, "since"), until = field_number(report, "until");
	size_t count = field_count(field_array(report, "findings"));
	struct phrase phrase = { "" }, subject = { "work" };

	if (field_get(report, "pid"))
		snprintf(subject.text, sizeof(subject.text), "process %.0f", field_number(report, "pid"));
	if (field_get(report, "workload"))
		snprintf(subject.text, sizeof(subject.text), "%.512s", field_string(report, "workload", ""));
	if (count > 0)
		add(&phrase, "%zu finding%s on what held %s back", count, count > 1 ? "s" : "", subject.text);
	else if (!field_is_true(report, "measured"))
		add(&phrase, "Nothing was recorded");
	else if (field_is_true(report, "unseen"))
		add(&phrase, "Nothing is known of %s", subject.text);
	else
		add(&phrase, "Nothing that is measured held %s back", subject.text);
	add(&phrase, " from %s to %s.", time_text(since, true).text,
	    time_text(until, !is_same_day(since, until)).text);
	return phrase;
}

struct phrase account_blind_spots(struct json_object *report)
{
	struct json_object *causes =
		field_is_true(report, "measured") ? field_array(report, "not_measured") : NULL;
	struct phrase phrase = { "" };

	for (size_t i = 0; i < field_count(causes); i++)
		add(&phrase, "%s%s%s",
		    i ? ", " : "Not measured: ", json_object_get_string(field_at(causes, i)) ?: "",
		    i + 1 == field_count(causes) ? "." : "");
	return phrase;
}

struct phrase account_title(struct json_object *finding)
{
	struct phrase phrase = { "" };

	add(&phrase, "%s", field_string(finding, "cause", ""));
	if (field_get(finding, "lost_seconds"))
		add(&phrase, ": %s%s lost", field_is_true(finding, "estimate") ? "about " : "",
		    SECONDS(field_number(finding, "lost_seconds")));
	return phrase;
}

struct phrase account_span(struct json_object *report, struct json_object *finding)
{
	double since = field_number(finding, "since"), until = field_number(finding, "until");
	bool with_date = !is_same_day(field_number(report, "since"), field_number(report, "until"));
	struct phrase phrase = { "" };

	if (until - since <= 1)
		add(&phrase, "at %s", time_text(until, with_date).text);
	else
		add(&phrase, "%s to %s", time_text(since, with_date).text,
		    time_text(until, !is_same_day(since, until)).text);
	return phrase;
}

struct phrase account_victims(struct json_object *finding)
{
	struct listing victims = { field_array(finding, "victims") };
	struct phrase phrase = { "" };

	FOREACH_ROW(victim, victims) {
		struct party party = party_of_entry(victim);

		if (victim_index == VICTIMS_NAMED) {
			add(&phrase, " and %zu more", field_count(victims.list) - VICTIMS_NAMED);
			return phrase;
		}
		add(&phrase, "%s%.120s", victim_index ? ", " : "", party_phrase(&party).text);
		if (field_get(victim, "lost_seconds"))
			add(&phrase, " %s", SECONDS(field_number(victim, "lost_seconds")));
	}
	return phrase;
}

struct phrase account_evidence(struct json_object *finding)
{
	struct listing evidence = { field_array(finding, "evidence") };
	struct phrase phrase = { "" };

	FOREACH_ROW(entry, evidence) {
		const char *metric = field_string(entry, "metric", ""), *separator = "{";

		add(&phrase, "%s%s", entry_index ? ", " : "", metric);
		/* The summary has said whose figures they are. */
		for (struct member label = { 0 };
		     !field_get(entry, "workload") && !field_get(entry, "name") && field_next(entry, &label);)
			if (json_object_is_type(label.value, json_type_string) &&
			    strcmp(label.key, "metric") != 0) {
				add(&phrase, "%s%s=%.64s", separator, label.key,
				    json_object_get_string(label.value));
				separator = ",";
			}
		add(&phrase, "%s %s", *separator == ',' ? "}" : "",
		    units_format(field_number(entry, "value"), units_of(metric)).text);
	}
	return phrase;
}
