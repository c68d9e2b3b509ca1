#include "session/explain.h"

#include <fnmatch.h>
#include <math.h>
#include <signal.h>
#include <sys/param.h>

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

/* What an answer holds for a pattern. */
struct holding {
	bool series, value;
	char reason[32]; /* of the first series without a value */
};

static bool has_value(struct span entry)
{
	struct span value = scan_find(entry, "value");

	for (struct scan scan = scan_array(scan_find(entry, "values")); scan_element(&scan, &value);)
		if (!span_is(value, "null"))
			return true;
	return value.size > 0 && !span_is(value, "null");
}

static struct span reason_of(struct span entry)
{
	struct scan gaps = scan_array(scan_find(entry, "gaps"));
	struct span gap;

	return scan_find(scan_element(&gaps, &gap) ? gap : entry, "reason");
}

static struct holding look_for(const struct pattern *pattern, struct span metrics)
{
	struct holding holding = { 0 };
	struct span key, entries, entry;

	for (struct scan members = scan_object(metrics); scan_member(&members, &key, &entries);) {
		char metric[WORD_MAX];

		snprintf(metric, sizeof(metric), "%.*s", (int)key.size, key.text);
		if (!pattern_names(pattern, metric, NULL, NULL))
			continue;
		/* A description has no series to select from. */
		if (*entries.text != '[')
			return (struct holding){ true, true };
		for (struct scan scan = scan_array(entries); scan_element(&scan, &entry);) {
			if (!entry_matches(pattern, entry))
				continue;
			if (has_value(entry))
				return (struct holding){ true, true };
			if (!holding.series)
				scan_copy(reason_of(entry), holding.reason, sizeof(holding.reason));
			holding.series = true;
		}
	}
	return holding;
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

static int parse_pattern(struct json_object *patterns, size_t index, const char **ret_text,
                         struct pattern **ret)
{
	struct pattern_problem problem = { "out of memory" };

	*ret_text = json_object_get_string(field_at(patterns, index)) ?: "*";
	if (pattern_parse(*ret_text, ret, &problem) == 0)
		return 0;
	report(0, "cannot use the pattern '%s': %s", *ret_text, problem.text);
	return EXIT_USAGE;
}

static int check_names(struct json_object *patterns, struct json_object *described)
{
	/* Without a description, no name is known to be wrong. */
	for (size_t i = 0; i < field_count(patterns) && names_any("*", described); i++) {
		AUTO(pattern_free) struct pattern *pattern = NULL;
		const char *text;
		int r = parse_pattern(patterns, i, &text, &pattern);

		if (r != 0)
			return r;
		if (!names_any(pattern_name(pattern), described))
			return refuse_name(pattern_name(pattern), described);
	}
	return 0;
}

int explain_unknown_names(struct session *session, struct json_object *patterns)
{
	AUTO_JSON struct json_object *describe = NULL;

	if (patterns)
		session_call(session, "describe", NULL, &describe);
	return check_names(patterns, field_object(describe, "metrics"));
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
		session_say(session, "the labels in '%s' select none of the %zu series, which have %s%s",
		            text, count, examples, count > EXAMPLES_MAX ? " and so on" : "");
	return count > 0;
}

static struct json_object *fetch_source(struct session *session, const char *name)
{
	AUTO_JSON struct json_object *status = NULL;

	session_call(session, "status", NULL, &status);
	return json_object_get(field_object(field_object(status, "sources"), name));
}

void explain_by_source(struct session *session, const char *lead, const char *name)
{
	AUTO_JSON struct json_object *source = fetch_source(session, name);
	const char *state = field_string(source, "state", NULL), *detail = field_string(source, "detail", ""),
		   *remedy = field_string(source, "remedy", "");

	if (!state)
		session_say(session, "%s; 'hwmonctl status' shows the state of each source", lead);
	else
		session_say(session, "%s: the source %s is %s%s%s%s%s%s", lead, name, state,
		            strcmp(state, "running") == 0 ? ", but has nothing of the kind" : "",
		            *detail ? ": " : "", detail, *remedy ? "; fix: " : "", remedy);
}

static void explain_no_series(struct session *session, const char *text, const struct pattern *pattern,
                              struct json_object *described)
{
	AUTO_JSON struct json_object *sources = NULL;
	char lead[WORD_MAX];

	if (pattern_label(pattern, 0) && explain_labels(session, text, pattern))
		return;
	snprintf(lead, sizeof(lead), "there is no data for '%.200s'", text);
	for (struct member metric = { 0 }; field_next(described, &metric);)
		if (pattern_names(pattern, metric.key, NULL, NULL))
			sources = field_set_bool(sources, field_string(metric.value, "source", ""), true);
	if (!sources)
		explain_by_source(session, lead, "");
	for (struct member source = { 0 }; field_next(sources, &source);)
		explain_by_source(session, lead, source.key);
}

static void explain_no_value(struct session *session, const char *text, const char *reason)
{
	if (!*reason || strcmp(reason, "absent") == 0)
		session_say(session, "there is no value for '%s': no whole step of it is kept for that time",
		            text);
	else
		session_say(session, "there is no value for '%s', for the reason '%s'; see 'hwmonctl status'",
		            text, reason);
}

int explain_patterns(struct session *session, struct json_object *patterns, const char *answer)
{
	AUTO_JSON struct json_object *describe = NULL;
	struct span metrics = scan_find(span_of(answer), "metrics");

	for (size_t i = 0; metrics.size > 0 && i < MAX(field_count(patterns), 1); i++) {
		AUTO(pattern_free) struct pattern *pattern = NULL;
		struct holding holding;
		const char *text;
		int r = parse_pattern(patterns, i, &text, &pattern);

		if (r != 0)
			return r;
		holding = look_for(pattern, metrics);
		if (holding.value)
			continue;
		if (!describe && session_call(session, "describe", NULL, &describe) == 0 &&
		    (r = check_names(patterns, field_object(describe, "metrics"))) != 0)
			return r;
		if (holding.series)
			explain_no_value(session, text, holding.reason);
		else
			explain_no_series(session, text, pattern, field_object(describe, "metrics"));
	}
	return 0;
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

/* How far back history goes, and the end of a sentence that says why it goes no further. */
struct reach {
	double oldest;
	char why[768];
};

static struct reach find_reach(struct session *session)
{
	const struct playback *playback = session_playback(session);
	AUTO_JSON struct json_object *status = NULL;
	struct json_object *history;
	struct reach reach = { 0 };

	if (playback && !playback->from_daemon)
		return (struct reach){ playback->start, ", where the recording starts" };
	session_call(session, "status", NULL, &status);
	history = field_object(field_object(status, "daemon"), "history");
	reach.oldest = past_oldest(status);
	if (field_string(history, "remedy", NULL))
		snprintf(reach.why, sizeof(reach.why), " (%s; fix: %s)", field_string(history, "detail", ""),
		         field_string(history, "remedy", ""));
	return reach;
}

static void say_no_history(struct session *session, struct window window, const struct reach *reach)
{
	const struct playback *playback = session_playback(session);
	char more[sizeof(reach->why) + 128] = "";

	if (playback && !playback->from_daemon)
		snprintf(more, sizeof(more), "; the recording runs from %s to %s",
		         when_format(playback->start, false).text, when_format(playback->end, false).text);
	else if (!isnan(reach->oldest))
		snprintf(more, sizeof(more), "; it reaches back to %s%s",
		         when_format(reach->oldest, false).text,
		         window.until > reach->oldest ? ", but holds no whole step in that time"
		                                      : reach->why);
	if (window.since == window.until)
		session_say(session, "no history is kept for %s%s", when_format(window.since, false).text,
		            more);
	else
		session_say(session, "no history is kept from %s to %s%s",
		            when_format(window.since, false).text, when_format(window.until, false).text,
		            more);
}

void explain_no_history(struct session *session, double since, double until)
{
	struct reach reach = find_reach(session);

	say_no_history(session, (struct window){ since, until }, &reach);
}

bool explain_reach(struct session *session, struct window window)
{
	struct reach reach = find_reach(session);

	if (window.until <= reach.oldest) {
		say_no_history(session, window, &reach);
		return false;
	}
	if (window.since + 1 < reach.oldest)
		session_say(session, "history reaches back only to %s%s",
		            when_format(reach.oldest, false).text, reach.why);
	return true;
}

static void explain_missing_process(struct session *session, long pid, bool past, struct json_object *hello)
{
	int error = kill((pid_t)pid, 0) < 0 ? errno : 0;

	if (past)
		session_say(session, "no such process among the busiest that were kept for that time: %ld",
		            pid);
	else if (error == ESRCH)
		session_say(session, "no such process: %ld", pid);
	else if (strcmp(field_string(hello, "tasks", ""), "own") == 0 && error == EPERM)
		session_say(session,
		            "process %ld is hidden: you see only your own, and the group %s sees all", pid,
		            field_string(hello, "monitor_group", "hwmond-monitor"));
	else
		session_say(session,
		            "no such process is listed: %ld is a thread, has only just started, or is hidden "
		            "from you",
		            pid);
}

void explain_no_tasks(struct session *session, long pid, bool past)
{
	AUTO_JSON struct json_object *hello = NULL, *source = fetch_source(session, "tasks");
	const char *view;

	session_call(session, "hello", NULL, &hello);
	view = field_string(hello, "tasks", "all");
	past |= session_playback(session) != NULL;
	if (strcmp(view, "none") == 0)
		session_say(session, "no process is listed: this socket shows you none");
	else if (strcmp(field_string(source, "state", "running"), "running") != 0)
		explain_by_source(session, "no process is listed", "tasks");
	else if (pid > 0)
		explain_missing_process(session, pid, past, hello);
	else
		session_say(session, "no process%s is %s", strcmp(view, "own") == 0 ? " of yours" : "",
		            past ? "kept for that time" : "listed yet");
}

void explain_no_process(struct session *session, long pid)
{
	explain_no_tasks(session, pid, false);
}
