/* What the verbs that list a table's rows have in common. */
#pragma once

#include "base/aligned.h"
#include "session/explain.h"
#include "verbs/output.h"

/* A verb lists those of the other options here that its table has: --pid as 'p', --workload as 'w' and --time
 * as 'T'. */
// clang-format off
#define ROWS_OPTIONS \
	{ "sort", required_argument, NULL, 's' }, { "limit", required_argument, NULL, 'n' }, \
	{ "since", required_argument, NULL, 'S' }, { "until", required_argument, NULL, 'U' }, \
	{ "json", no_argument, NULL, 'j' }, { "csv", no_argument, NULL, 'c' }
// clang-format on
#define ROWS_LETTERS "s:n:j"

enum rows_format {
	ROWS_AS_TABLE,
	ROWS_AS_CSV,
	ROWS_AS_JSON,
};

/* Set `table`, and zero the rest. */
struct rows_query {
	const char *table;
	double default_seconds; /* optional: without a window it asks for these, and not for the present */
	struct json_object *params;
	const char *time, *since, *until; /* as typed */
	enum rows_format format;

	/* From rows_ask(). */
	struct session *session;
	struct window window;
	bool past;
	char *answer;
	bool unexplained; /* there is no row, and the reach of the history is not the reason */
};

#define AUTO_ROWS_QUERY __attribute__((cleanup(rows_query_release)))
void rows_query_release(struct rows_query *query);

/* Takes one of the options above, or exits with EXIT_USAGE. */
void rows_take_option(struct rows_query *query, int option);

/* Refuses operands that are left, opens the session and asks. Returns 0 or an exit status. */
int rows_ask(struct rows_query *query, struct invocation *invocation);

/* Returns the exit status. */
int rows_print(const struct rows_query *query, output_printer *as_table, output_printer *as_csv);

/* Returns the answer's list, with a row for all others at its end if their `counter` is above 0. Each gets
 * the window, and its owner's name as `user`. */
struct json_object *rows_complete(struct json_object *answer, const char *table, const char *counter);

/* The owner of such a row, by name or else by number. */
void rows_add_user(struct aligned *table, struct json_object *row);
