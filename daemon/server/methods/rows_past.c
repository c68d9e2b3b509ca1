#include "server/methods/rows_past.h"

#include "model/schedule.h"
#include "server/methods/rows_sensitive.h"

#include <sys/param.h>

struct past {
	const struct caller *caller;
	const struct table_history *history;
	struct row_listing *listing;
	enum level floor;
	int64_t since_ms, until_ms, newest_ms;
	uint32_t dropped; /* the most in one bucket, where some may have been for the caller to see */
};

/* A log's times are no finer than the caller's step. */
static void coarsen_time(const struct past *past, const struct column *column, union field *row)
{
	double step = (double)level_step_ms(past->floor) / 1000,
	       *time = &row[column - past->history->table->columns].number;

	*time = ceil(*time / step) * step;
}

static bool list_bucket(struct past *past, enum level level, int64_t number)
{
	const struct table_bucket *bucket = table_history_get(past->history, level, number);
	const struct table *table = past->history->table;
	struct query_window window = { (number + 1) * level_step_ms(level), level_step_ms(level) };
	AUTO_STAND_IN struct stand_in stand_in = { 0 };
	union field row[COLUMNS_MAX];
	struct bucket_walk walk;
	struct row_rest rest;
	size_t seen = 0;
	bool revealed;

	if (!bucket)
		return false;
	rows_begin_step(past->listing, window, bucket->counts.seconds);
	revealed = policy_step_reveals(past->caller, level, bucket->counts.seconds);
	if (!revealed && past->listing->question.when != ROWS_OVER_WINDOW)
		stand_in_find(&stand_in, past->caller, past->history, past->listing);
	past->listing->step_is_blurred = !revealed && !stand_in.table;
	for (walk = table_bucket_walk(bucket, table, rest.sums); bucket_walk_next(&walk, row);) {
		policy_coarsen_row(past->caller, table, row);
		stand_in_apply(&stand_in, row);
		if (policy_row(past->caller, table, row) == ROW_HIDDEN)
			continue;
		if (table->time) {
			coarsen_time(past, table->time, row);
			coarsen_time(past, table->last_time, row);
		}
		row_add_to_sums(table, row, -1, rest.sums);
		policy_blur_row(past->caller, table, !past->listing->step_is_blurred, row);
		rows_add(past->listing, row, walk.columns, NULL);
		seen++;
	}
	rest.count = (double)bucket->counts.population - (double)seen;
	rows_end_step(past->listing, past->caller->confined ? &(struct row_rest){ 0 } : &rest);
	if (!past->caller->confined &&
	    (seen >= table->kept_per_owner || bucket->counts.rows >= table->kept) &&
	    bucket->counts.population > bucket->counts.rows)
		past->dropped = MAX(past->dropped, bucket->counts.population - bucket->counts.rows);
	return true;
}

/* A time is the end of its interval, as in a snapshot. */
static bool list_step(struct past *past)
{
	for (enum level level = past->floor; level < LEVEL_COUNT; level++)
		if (list_bucket(past, level,
		                time_ceil(past->until_ms, level_step_ms(level)) / level_step_ms(level) - 1))
			return true;
	return false;
}

/* A bucket with a gap hides its sensitive columns, although most of its parts would show them. */
static bool parts_reveal_more(const struct past *past, enum level level, int64_t number)
{
	const struct table_bucket *bucket = table_history_get(past->history, level, number);

	return bucket && level > past->caller->sensitive_lens.floor &&
	       !policy_step_reveals(past->caller, level, bucket->counts.seconds) &&
	       table_sensitive_columns(past->history->table);
}

/* Step by step, a bucket must not stand in for a gap, or it would take the place of its other parts too. */
static bool has_parts(const struct past *past, enum level level, int64_t start_ms)
{
	for (int64_t at_ms = start_ms; level > past->floor && at_ms < start_ms + level_step_ms(level);
	     at_ms += level_step_ms(level - 1))
		if (table_history_get(past->history, level - 1, at_ms / level_step_ms(level - 1)))
			return true;
	return false;
}

/*
 * Lists what the window has of this bucket. A bucket that it has whole is read as one, since that knows rows
 * that its parts dropped. Else its parts are, unless all of them have expired or were lost in a crash.
 */
static bool list_part(struct past *past, enum level level, int64_t start_ms)
{
	int64_t end_ms = start_ms + level_step_ms(level), number = start_ms / level_step_ms(level);
	bool found = false;

	if (end_ms <= past->since_ms || start_ms >= past->until_ms)
		return false;
	if (start_ms >= past->since_ms && end_ms <= past->until_ms &&
	    !parts_reveal_more(past, level, number) && list_bucket(past, level, number))
		return true;
	for (int64_t at_ms = start_ms; level > past->floor && at_ms < end_ms;
	     at_ms += level_step_ms(level - 1))
		found |= list_part(past, level - 1, at_ms);
	if (found || (past->listing->question.step_ms && has_parts(past, level, start_ms)))
		return found;
	return list_bucket(past, level, number);
}

static bool list_window(struct past *past)
{
	int64_t minute_ms = level_step_ms(LEVEL_MINUTES), reach_ms = 0;
	bool found = false;

	for (enum level level = past->floor; level < LEVEL_COUNT; level++)
		reach_ms = MAX(reach_ms, (past->history->levels[level].length + 1) * level_step_ms(level));
	for (int64_t at_ms = time_floor(MAX(past->since_ms, past->newest_ms - reach_ms), minute_ms);
	     at_ms < past->until_ms; at_ms += minute_ms)
		found |= list_part(past, LEVEL_MINUTES, at_ms);
	return found || past->history->table->lifetime == ROWS_LOGGED;
}

int rows_past_list(const struct caller *caller, const struct table_history *history, enum level floor,
                   int64_t newest_ms, struct row_listing *listing)
{
	const struct rows_question *question = &listing->question;
	const struct table *table = question->table;
	struct past past = { caller,
		             history,
		             listing,
		             MAX(floor, LEVEL_SECONDS),
		             question->since_ms,
		             MIN(question->until_ms, newest_ms),
		             newest_ms };

	if (question->listed != table)
		return request_fail(question->request, ERROR_PARAMS,
		                    "the history keeps no %s; leave out \"%s\" or %s", question->listed->name,
		                    question->listed->name,
		                    question->when == ROWS_AT_TIME ? "\"time\"" : "the window");
	if (!(question->when == ROWS_AT_TIME ? list_step(&past) : list_window(&past)))
		return request_fail(question->request, ERROR_UNAVAILABLE,
		                    "no %s were recorded at that time; history shows where there is data",
		                    table->name);
	if (past.dropped > 0)
		listing->left_out[listing->left_out_count++] =
			(struct left_out){ "less busy rows",
			                   .count = listing->round ? (uint64_t)listing->round(past.dropped)
			                                           : past.dropped };
	return 0;
}
