/* What a rule has to go on: series, and the rows of the tables, over one stretch of time. */
#pragma once

#include <sys/types.h>

#include "analysis/job.h"
#include "analysis/span.h"
#include "base/units.h"
#include "session/window.h"

/* Without a workload and without pids, it is about the whole machine. */
struct question {
	struct window window;
	const char *workload;
	const pid_t *pids; /* their short children count too */
	size_t pid_count;
	const struct job_figures *job; /* optional */
};

/* One search for causes. Rules ask for the same rows, so it keeps the latest answers. */
struct inquiry {
	struct session *session;
	struct question question;
	struct json_object *answers; /* by method and parameters */
	struct recent_rows *recent;  /* the same for plain questions, which rules ask in their inner loops */
	struct json_object *report;  /* the result so far */
	bool cpu_only;               /* as in the rule that is running */
	int error;                   /* set once the session has failed for good */
};

struct evidence {
	struct span normal;
	struct span sensitive;         /* power, IPC and OA, whose step can be longer */
	const struct job_figures *job; /* optional */

	/* Only rules that have a cause get these. */
	struct inquiry *inquiry;
	struct window window;
	double onset; /* when the trouble that the window is a part of began */
	double step;  /* the finest that is kept of the window */
};

/* A table's rows over a window. They last until the rule returns. */
struct listing {
	struct json_object *list;   /* NULL if the table has nothing for that time */
	struct json_object *others; /* the sums of what is not listed, or NULL */
	double seconds;             /* that were measured */
};

#define FOREACH_ROW(row, rows)                                                                               \
	for (size_t row##_index = 0; row##_index < field_count((rows).list); row##_index++)                  \
		for (struct json_object *row = field_at((rows).list, row##_index); row; row = NULL)

/* `params` may be NULL, and is consumed. */
struct listing inquiry_rows(struct inquiry *inquiry, const char *table, struct window window,
                            struct json_object *params);
/* The same, as the method's whole result. NULL if it has none. */
struct json_object *inquiry_ask(struct inquiry *inquiry, const char *table, struct window window,
                                struct json_object *params);
void inquiry_release(struct inquiry *inquiry);
/* Drops answers if many are held. No `struct listing` survives it. */
void inquiry_tidy(struct inquiry *inquiry);
/* Adds a sentence to the report's notes, once. */
PRINTF_LIKE(2, 3) void inquiry_note(struct inquiry *inquiry, const char *format, ...);

struct listing evidence_rows(const struct evidence *evidence, const char *table);
/* The same for a little while before the onset, to tell what has changed. */
struct listing evidence_rows_before(const struct evidence *evidence, const char *table);

/* The part of the evidence's window in which a row of `incidents` happened. It lasts a second at least. */
struct window evidence_incident_window(const struct evidence *evidence, struct json_object *row);

static inline double evidence_seconds(const struct evidence *evidence)
{
	return evidence->window.until - evidence->window.since;
}

/* A column's value; 0 where it is unknown. */
static inline double row_amount(struct json_object *row, const char *column)
{
	return fmax(field_number(row, column), 0);
}

/* NULL where it is unknown, hidden or empty. */
const char *row_text(struct json_object *row, const char *column);

static inline bool question_has_subject(const struct question *question)
{
	return question->workload || question->pid_count > 0;
}

bool question_has_pid(const struct question *question, double pid);

/*
 * By how much less than usual a loss counts: where the question names a victim, and where long steps spread a
 * short loss thin.
 */
double question_leniency(const struct question *question, double step, double seconds);
/* Whether losing `rate` seconds each second is worth a finding, where `usual` is the least that is. */
bool evidence_is_notable(const struct evidence *evidence, double rate, double usual);
