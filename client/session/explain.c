#include "session/explain.h"

#include <fnmatch.h>
#include <math.h>
#include <signal.h>

#include "base/report.h"
#include "base/series.h"
#include "base/when.h"
#include "common/json/scan.h"
#include "common/nearest.h"
#include "common/query/pattern.h"
#include "session/past.h"

#define WORD_MAX 256
#define EXAMPLES_MAX 3

static bool entry_matches(const struct pattern *pattern, struct span entry)
{
	char names[LABELS_MAX][WORD_MAX], values[LABELS_MAX][WORD_MAX];
	const char *name_list[LABELS_MAX];
	struct labels labels = { .names = name_list };
	struct span key, value;

	for (struct scan scan = scan_object(entry);
	     labels.count < LABELS_MAX && scan_member(&scan, &key, &value);) {
		if (*value.text != '"' || span_is(key, "reason"))
			continue;
		snprintf(names[labels.count], WORD_MAX, "%.*s", (int)key.size, key.text);
		scan_copy(value, values[labels.count], WORD_MAX);
		name_list[labels.count] = names[labels.count];
		labels.values[labels.count] = values[labels.count];
		labels.count++;
	}
	return pattern_matches(pattern, &labels, NULL);
}

static bool is_answered(const struct pattern *pattern, struct span metrics)
{
	struct span key, entries, entry;

	for (struct scan members = scan_object(metrics); scan_member(&members, &key, &entries);) {
		char metric[WORD_MAX];

		snprintf(metric, sizeof(metric), "%.*s", (int)key.size, key.text);
		if (!pattern_names(pattern, metric, NULL, NULL))
			continue;
		/* A description has no series to select from. */
		if (*entries.text != '[')
			return true;
		for (struct scan scan = scan_array(entries); scan_element(&scan, &entry);)
			if (entry_matches(pattern, entry))
				return true;
	}
	return false;
}

static bool names_any(const char *glob, struct json_object *described)
{
	for (struct member metric = { 0 }; field_next(described, &metric);)
		if (fnmatch(glob, metric.key, 0) == 0)
			return true;
	return false;
}

static int refuse_name(const char *glob, struct json_object *described)
{
	char plain[WORD_MAX] = "", prefix[WORD_MAX + 1];
	struct nearest nearest = { .word = plain };

	for (size_t from = 0, to = 0; glob[from] && to + 1 < sizeof(plain); from++)
		if (!strchr("*?", glob[from]))
			plain[to++] = glob[from];
	for (struct member metric = { 0 }; field_next(described, &metric);)
		nearest_offer(&nearest, metric.key);
	snprintf(prefix, sizeof(prefix), "%s*", plain);
	return report(EXIT_USAGE, "no metric matches '%s'; did you mean '%s'? %s", glob,
	              names_any(prefix, described) ? prefix : nearest.best,
	              access(glob, F_OK) == 0 ? "If the shell put that file's name there, quote the pattern"
	                                      : "'hwmonctl describe' lists them");
}

/* False if the metrics have no series, whatever their labels. */
static bool explain_labels(struct session *session, const char *text, const struct pattern *pattern)
{
	AUTO_JSON struct json_object *snapshot = NULL;
	char examples[EXAMPLES_MAX * 128] = "";
	size_t count = 0;

	session_call(session, "snapshot", field_set_string(NULL, "metrics", pattern_name(pattern)),
	             &snapshot);
	for (struct series_walk walk = { snapshot }; series_next(&walk); count++)
		if (count < EXAMPLES_MAX)
			snprintf(examples + strlen(examples), 128, "%s%.100s", count > 0 ? "; " : "",
			         series_labels(&walk).text);
	if (count > 0)
		report(0, "the labels in '%s' select none of the %zu series, which have %s%s", text, count,
		       examples, count > EXAMPLES_MAX ? " and so on" : "");
	return count > 0;
}

static void explain_source(const char *text, const char *name, struct json_object *source)
{
	const char *state = field_string(source, "state", NULL), *detail = field_string(source, "detail", ""),
		   *remedy = field_string(source, "remedy", "");

	if (!state)
		report(0, "there is no data for '%s'; 'hwmonctl status' shows the state of each source",
		       text);
	else
		report(0, "there is no data for '%s': the source %s is %s%s%s%s%s%s", text, name, state,
		       strcmp(state, "running") == 0 ? ", but has no such series" : "", *detail ? ": " : "",
		       detail, *remedy ? "; fix: " : "", remedy);
}

static void explain_sources(struct session *session, const char *text, const struct pattern *pattern,
                            struct json_object *described)
{
	AUTO_JSON struct json_object *status = NULL, *sources = NULL;

	for (struct member metric = { 0 }; field_next(described, &metric);)
		if (pattern_names(pattern, metric.key, NULL, NULL))
			sources = field_set_bool(sources, field_string(metric.value, "source", ""), true);
	session_call(session, "status", NULL, &status);
	if (!sources)
		explain_source(text, "", NULL);
	for (struct member source = { 0 }; field_next(sources, &source);)
		explain_source(text, source.key, field_object(field_object(status, "sources"), source.key));
}

/* With `refusing`, only looks for a name that no metric has, so that nothing is said before that error. */
static int explain_one(struct session *session, const char *text, struct span metrics, bool refusing,
                       struct json_object **describe)
{
	AUTO(pattern_free) struct pattern *pattern = NULL;
	struct pattern_problem problem = { "out of memory" };
	struct json_object *described;

	if (pattern_parse(text, &pattern, &problem) < 0)
		return report(EXIT_USAGE, "'%s' is not a pattern: %s", text, problem.text);
	if (is_answered(pattern, metrics))
		return 0;
	if (!*describe)
		session_call(session, "describe", NULL, describe);
	described = field_object(*describe, "metrics");
	if (refusing)
		return names_any("*", described) && !names_any(pattern_name(pattern), described)
		               ? refuse_name(pattern_name(pattern), described)
		               : 0;
	if (!pattern_label(pattern, 0) || !explain_labels(session, text, pattern))
		explain_sources(session, text, pattern, described);
	return 0;
}

int explain_patterns(struct session *session, struct json_object *patterns, const char *answer)
{
	AUTO_JSON struct json_object *describe = NULL;
	struct span metrics = scan_find(span_of(answer), "metrics");
	int r = 0;

	if (metrics.size == 0)
		return 0;
	if (!patterns)
		return explain_one(session, "*", metrics, false, &describe);
	for (int pass = 0; pass < 2; pass++)
		for (size_t i = 0; i < field_count(patterns) && r == 0; i++)
			r = explain_one(session, json_object_get_string(field_at(patterns, i)), metrics,
			                pass == 0, &describe);
	return r;
}

int explain_patterns_now(struct session *session, struct json_object *patterns)
{
	AUTO_JSON struct json_object *params = field_set(NULL, "metrics", json_object_get(patterns));
	AUTO_FREE char *snapshot = NULL;
	int r;

	if (!patterns)
		return 0;
	r = session_call_copy(session, "snapshot", params, &snapshot);
	return r < 0 ? session_fail(session, r) : explain_patterns(session, patterns, snapshot);
}

void explain_no_history(struct session *session, double since, double until)
{
	const struct playback *playback = session_playback(session);
	AUTO_JSON struct json_object *status = NULL;
	struct json_object *history;
	const char *remedy;
	double oldest;
	char window[128];

	snprintf(window, sizeof(window), "from %s to %s", when_format(since, false).text,
	         when_format(until, false).text);
	if (playback && !playback->from_daemon) {
		report(0, "no history is kept %s; the recording runs from %s to %s", window,
		       when_format(playback->start, false).text, when_format(playback->end, false).text);
		return;
	}
	session_call(session, "status", NULL, &status);
	history = field_object(field_object(status, "daemon"), "history");
	oldest = past_oldest(status);
	remedy = field_string(history, "remedy", NULL);
	if (isnan(oldest))
		report(0, "no history is kept %s", window);
	else
		report(0, "no history is kept %s; it reaches back to %s%s", window,
		       when_format(oldest, false).text,
		       until > oldest ? ", but holds no whole step of those metrics in that time" : "");
	if (remedy && !(until > oldest))
		report(0, "%s; fix: %s", field_string(history, "detail", ""), remedy);
}

void explain_no_process(struct session *session, long pid)
{
	AUTO_JSON struct json_object *hello = NULL;
	int error = kill((pid_t)pid, 0) < 0 ? errno : 0;
	const char *view;

	session_call(session, "hello", NULL, &hello);
	view = field_string(hello, "tasks", "all");
	if (strcmp(view, "none") == 0)
		report(0, "process %ld is hidden, if it exists: this socket shows you no processes", pid);
	else if (session_playback(session))
		report(0, "no such process among the busiest that were kept for that time: %ld", pid);
	else if (error == ESRCH)
		report(0, "no such process: %ld", pid);
	else if (strcmp(view, "own") == 0 && error == EPERM)
		report(0, "process %ld is hidden: you see only your own, and the group %s sees all", pid,
		       field_string(hello, "monitor_group", "hwmond-monitor"));
	else
		report(0,
		       "no such process is listed: %ld is a thread, has only just started, or is hidden from "
		       "you",
		       pid);
}
