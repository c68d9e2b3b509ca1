#include "verbs/rows.h"

#include <limits.h>
#include <pwd.h>

#include "base/units.h"
#include "common/json/scan.h"

#define WINDOW_SECONDS 60 /* where only its end is given */

void rows_query_release(struct rows_query *query)
{
	json_object_put(query->params);
	session_free(query->session);
	free(query->answer);
}

void rows_take_option(struct rows_query *query, int option)
{
	if (option == 'p' || option == 'n')
		query->params = field_set_number(
			query->params, option == 'p' ? "pid" : "limit",
			(double)verb_integer(option == 'p' ? "--pid" : "--limit", optarg, 1, INT_MAX));
	else if (option == 'w' || option == 's')
		query->params = field_set_string(query->params, option == 'w' ? "workload" : "sort", optarg);
	else if (option == 'j' || option == 'c')
		query->format = option == 'c' ? ROWS_AS_CSV : ROWS_AS_JSON;
	else
		*(option == 'T' ? &query->time : option == 'S' ? &query->since : &query->until) = optarg;
}

static void set_window(struct rows_query *query)
{
	query->past = query->time || query->since || query->until || query->default_seconds > 0;
	if (query->time) {
		query->window.since = query->window.until =
			verb_time("--time", query->time, session_now(query->session));
		query->params = field_set_number(query->params, "time", query->window.since);
	} else if (query->past) {
		query->window = window_parse(query->session, query->since, query->until,
		                             query->default_seconds ?: WINDOW_SECONDS);
		query->params = window_add_to(query->params, query->window);
	}
}

int rows_ask(struct rows_query *query, struct invocation *invocation)
{
	struct scan rows;
	int r;

	verb_refuse_operands(invocation);
	if (query->time && (query->since || query->until))
		return report(EXIT_USAGE,
		              "give --time for one moment, or --since and --until for a window, not both");
	r = session_open(&invocation->origin, &query->session);
	if (r != 0)
		return r;
	set_window(query);
	session_hold_remarks(query->session);
	r = session_call_copy(query->session, query->table, query->params, &query->answer);
	if (r < 0) {
		int status = session_fail(query->session, r);

		if (r == -EBUSY && query->past)
			explain_reach(query->session, query->window);
		return status;
	}
	rows = scan_array(scan_find(span_of(query->answer), query->table));
	query->unexplained = (!query->past || explain_reach(query->session, query->window)) &&
	                     !scan_element(&rows, &(struct span){ 0 });
	return 0;
}

int rows_print(const struct rows_query *query, output_printer *as_table, output_printer *as_csv)
{
	return output_print(query->session, query->answer,
	                    query->format == ROWS_AS_JSON  ? NULL
	                    : query->format == ROWS_AS_CSV ? as_csv
	                                                   : as_table);
}

/* Each look-up may be a trip to a directory server, so `known` keeps the answers. */
static void name_user(struct json_object *row, struct json_object *known)
{
	int64_t uid = field_integer(row, "uid", -1);
	struct short_text number = units_exact((double)uid);

	if (uid < 0 || uid >= UINT32_MAX)
		return;
	if (!field_get(known, number.text)) {
		const struct passwd *user = getpwuid((uid_t)uid);

		field_set_string(known, number.text, user ? user->pw_name : "");
	}
	if (*field_string(known, number.text, ""))
		field_set(row, "user", json_object_get(field_get(known, number.text)));
}

struct json_object *rows_complete(struct json_object *answer, const char *table, const char *counter)
{
	struct json_object *rows = field_array(answer, table), *others = field_object(answer, "others");
	AUTO_JSON struct json_object *users = must(json_object_new_object());

	if (rows && field_number(others, counter) > 0)
		json_object_array_add(rows, json_object_get(others));
	for (size_t i = 0; i < field_count(rows); i++) {
		struct json_object *row = field_at(rows, i);

		if (!json_object_is_type(row, json_type_object))
			continue;
		field_set_number(row, "time", field_number(answer, "time"));
		field_set_number(row, "interval", field_number(answer, "interval"));
		name_user(row, users);
	}
	return rows;
}

void rows_add_user(struct aligned *table, struct json_object *row)
{
	double uid = field_number(row, "uid");

	aligned_add(table, field_string(row, "user", uid >= 0 ? units_exact(uid).text : ""));
}
