#include "analysis/evidence.h"

#include <stdarg.h>
#include <string.h>

#include "base/report.h"

#define ROWS_ASKED 2000
#define ANSWERS_HELD 32
#define BEFORE_SECONDS 10
#define SUBJECT_LENIENCY 4
#define STEP_LENIENCY_MAX 4

struct recent_rows {
	const char *table;
	bool cpu_only;
	struct window window;
	struct listing rows;
	struct recent_rows *next;
};

/* Parsing takes most of a search's time, so the widest table is asked only for what some rule reads. */
static struct json_object *fields_of(const char *table, bool cpu_only)
{
	static const char *const cpu_fields[] = {
		"name",
		"kind",
		"cgroup",
		"cpu_seconds_per_second",
		"cpu_limit_seconds_per_second",
		"throttled_seconds_per_second",
		"wait_seconds_per_second",
	};
	static const char *const fields[] = {
		"memory_bytes",
		"memory_peak_bytes",
		"memory_limit_bytes",
		"memory_limit_hits_per_second",
		"memory_reclaimed_bytes_per_second",
		"oom_kills",
		"memory_stall_ratio",
		"io_stall_ratio",
		"disk_read_bytes_per_second",
		"disk_write_bytes_per_second",
		"gpu_seconds_per_second",
		"gpus",
		"dram_bytes_per_second",
	};
	struct json_object *params = NULL;

	if (strcmp(table, "workloads") != 0)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(cpu_fields); i++)
		params = field_append_string(params, "fields", cpu_fields[i]);
	for (size_t i = 0; !cpu_only && i < ARRAY_SIZE(fields); i++)
		params = field_append_string(params, "fields", fields[i]);
	return params;
}

struct json_object *inquiry_ask(struct inquiry *inquiry, const char *table, struct window window,
                                struct json_object *params)
{
	AUTO_JSON struct json_object *asked = window_add_to(params, window);
	struct json_object *answer = NULL;
	AUTO_FREE char *key = NULL;

	if (!field_get(asked, "limit"))
		field_set_number(asked, "limit", ROWS_ASKED);
	if (asprintf(&key, "%s %s", table, field_encode(asked)) < 0)
		report_out_of_memory();
	if (inquiry->error == 0 && !json_object_object_get_ex(inquiry->answers, key, &answer)) {
		/* Any other failure means that the table has nothing, as in an older recording. */
		if (session_call(inquiry->session, table, TAKE(asked), &answer) == -ENOTCONN)
			inquiry->error = -ENOTCONN;
		inquiry->answers = field_set(inquiry->answers, key, answer);
	}
	return answer;
}

static struct listing listing_of(struct json_object *answer, const char *table)
{
	double seconds = field_number(answer, "interval") * fmin(field_number(answer, "coverage"), 1);

	return (struct listing){ field_array(answer, table), field_object(answer, "others"),
		                 fmax(seconds, 1) };
}

struct listing inquiry_rows(struct inquiry *inquiry, const char *table, struct window window,
                            struct json_object *params)
{
	struct recent_rows *recent = inquiry->recent;

	if (params)
		return listing_of(inquiry_ask(inquiry, table, window, params), table);
	while (recent && (recent->window.since != window.since || recent->window.until != window.until ||
	                  recent->cpu_only != inquiry->cpu_only || strcmp(recent->table, table) != 0))
		recent = recent->next;
	if (recent)
		return recent->rows;
	recent = must(malloc(sizeof(*recent)));
	*recent = (struct recent_rows){
		table, inquiry->cpu_only, window,
		listing_of(inquiry_ask(inquiry, table, window, fields_of(table, inquiry->cpu_only)), table),
		inquiry->recent
	};
	inquiry->recent = recent;
	return recent->rows;
}

static void forget(struct inquiry *inquiry)
{
	while (inquiry->recent) {
		AUTO_FREE struct recent_rows *first = inquiry->recent;

		inquiry->recent = first->next;
	}
	json_object_put(TAKE(inquiry->answers));
}

void inquiry_release(struct inquiry *inquiry)
{
	forget(inquiry);
	json_object_put(TAKE(inquiry->report));
}

void inquiry_tidy(struct inquiry *inquiry)
{
	if (inquiry->answers && json_object_object_length(inquiry->answers) > ANSWERS_HELD)
		forget(inquiry);
}

void inquiry_note(struct inquiry *inquiry, const char *format, ...)
{
	struct json_object *notes = field_array(inquiry->report, "notes");
	char text[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	for (size_t i = 0; i < field_count(notes); i++)
		if (strcmp(json_object_get_string(field_at(notes, i)), text) == 0)
			return;
	field_append_string(inquiry->report, "notes", text);
}

struct listing evidence_rows(const struct evidence *evidence, const char *table)
{
	return inquiry_rows(evidence->inquiry, table, evidence->window, NULL);
}

struct listing evidence_rows_before(const struct evidence *evidence, const char *table)
{
	/* The step before the onset can hold its beginning. */
	double until = evidence->onset - evidence->step;
	struct window before = { until - fmax(BEFORE_SECONDS, evidence->step), until };

	return before.since > 0 ? inquiry_rows(evidence->inquiry, table, before, NULL)
	                        : (struct listing){ 0 };
}

struct window evidence_incident_window(const struct evidence *evidence, struct json_object *row)
{
	/* An incident's time is the end of the second in which it was seen. */
	double since =
		fmin(fmax(field_number(row, "time") - 1, evidence->window.since), evidence->window.until - 1);

	return (struct window){ since, fmin(fmax(field_number(row, "last_time"), since + 1),
		                            evidence->window.until) };
}

const char *row_text(struct json_object *row, const char *column)
{
	const char *text = field_string(row, column, "");

	return *text ? text : NULL;
}

bool question_has_pid(const struct question *question, double pid)
{
	for (size_t i = 0; i < question->pid_count; i++)
		if (question->pids[i] == pid)
			return true;
	return false;
}

double question_leniency(const struct question *question, double step, double seconds)
{
	/* Trouble fills, on average, half of its first step and half of its last. */
	double filled = step > 1 ? fmax(seconds - step, seconds / STEP_LENIENCY_MAX) : seconds;

	return (question_has_subject(question) ? SUBJECT_LENIENCY : 1) * seconds / filled;
}

bool evidence_is_notable(const struct evidence *evidence, double rate, double usual)
{
	return rate * question_leniency(&evidence->inquiry->question, evidence->step,
	                                evidence_seconds(evidence)) >=
	       usual;
}
