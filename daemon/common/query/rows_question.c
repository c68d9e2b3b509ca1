#include "common/query/rows_question.h"

#include "common/nearest.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

static int check_params(struct request *request, const struct table *table)
{
	static const struct param usual[] = { { "sort", PARAM_STRING },
		                              { "limit", PARAM_INTEGER },
		                              { "time", PARAM_NUMBER },
		                              { "since", PARAM_NUMBER },
		                              { "until", PARAM_NUMBER },
		                              { "fields", PARAM_STRINGS },
		                              { 0 } };
	struct param params[COLUMNS_MAX + 3 + ARRAY_SIZE(usual)], *end = params;

	for (const struct column *column = table->columns; column < table->columns + table->column_count;
	     column++)
		if (column->filter)
			*end++ = (struct param){ column->name,
				                 column->type == COLUMN_TEXT ? PARAM_STRING : PARAM_INTEGER };
	if (table->details)
		*end++ = (struct param){ table->details->name, PARAM_BOOL };
	if (table->owner.pid && table->owner.pid->in_ps)
		*end++ = (struct param){ "all", PARAM_BOOL };
	if (table->lifetime != ROWS_LOGGED)
		*end++ = (struct param){ "step", PARAM_NUMBER };
	memcpy(end, usual, sizeof(usual));
	return params_check(request, params);
}

static int parse_sort(struct rows_question *question)
{
	const struct table *table = question->table;
	struct nearest nearest = { .word = param_string(question->request, "sort") ?: table->sorts->name };
	char names[256] = "";

	if (strcmp(nearest.word, "overall") == 0)
		return 0;
	for (const struct sort *sort = table->sorts; sort->name; sort++) {
		const char *separator = sort[1].name ? ", " : " or ";

		question->sort = sort;
		if (strcmp(nearest.word, sort->name) == 0 ||
		    strcmp(nearest.word, table->columns[sort->column].name) == 0)
			return 0;
		nearest_offer(&nearest, sort->name);
		snprintf(names + strlen(names), sizeof(names) - strlen(names), "%s%s",
		         *names ? separator : "", sort->name);
	}
	return request_fail(question->request, ERROR_PARAMS, "\"sort\" is %s; did you mean \"%s\"?", names,
	                    nearest.best);
}

static int add_field(struct rows_question *question, const char *name)
{
	const struct table *table = question->table;
	struct nearest nearest = { .word = name };

	if (table->nested && strcmp(name, table->nested->name) == 0) {
		question->wants_nested = true;
		return 0;
	}
	for (size_t i = 0; i < table->column_count; i++)
		if (!table->columns[i].hidden && strcmp(name, table->columns[i].name) == 0) {
			question->fields |= COLUMN_BIT(i);
			return 0;
		}
	for (size_t i = 0; i < table->column_count; i++)
		if (!table->columns[i].hidden)
			nearest_offer(&nearest, table->columns[i].name);
	return request_fail(question->request, ERROR_PARAMS,
	                    "%s has no field \"%.60s\"; did you mean \"%s\"?", table->name, name,
	                    nearest.best);
}

static int parse_fields(struct rows_question *question)
{
	const char *name;
	int r = 0;

	question->wants_nested = !param_given(question->request, "fields");
	question->fields = question->wants_nested ? table_all_columns(question->table) : 0;
	for (size_t i = 0; r == 0 && (name = param_string_at(question->request, "fields", i)); i++)
		r = add_field(question, name);
	return r;
}

static int parse_step(struct rows_question *question)
{
	double step = param_number(question->request, "step", 1);

	if (!(step > 0))
		return request_fail(question->request, ERROR_PARAMS,
		                    "\"step\" is a positive number of seconds");
	if (param_given(question->request, "step"))
		question->step_ms = 1000 * (int64_t)ceil(fmin(step, 1e9));
	return 0;
}

static int parse_when(struct rows_question *question)
{
	struct request *request = question->request;
	bool window = param_given(request, "since") || param_given(request, "until") || question->step_ms;
	bool logged = question->table->lifetime == ROWS_LOGGED;

	if (param_given(request, "time")) {
		question->when = logged ? ROWS_OVER_WINDOW : ROWS_AT_TIME;
		question->until_ms = param_time_ms(request, "time", 0);
		question->since_ms = logged ? question->until_ms - 1000 : 0;
		return window ? request_fail(
					request, ERROR_PARAMS,
					"\"time\" names one step; leave out it, or \"since\" and \"until\"")
		              : 0;
	}
	question->when = window || logged ? ROWS_OVER_WINDOW : ROWS_LATEST;
	return param_window(request, logged ? -3600 : -60, &question->since_ms, &question->until_ms);
}

static void find_identity(struct rows_question *question)
{
	const struct table *table = question->listed;

	for (size_t i = 0; i < table->column_count; i++) {
		if ((i < table->key_count && !table->columns[i].hidden) || table->columns[i].identifies)
			question->identity |= COLUMN_BIT(i);
		if (table->columns[i].groups)
			question->grouping |= COLUMN_BIT(i);
	}
}

int rows_question_parse(struct request *request, const struct table *table, struct rows_question *ret)
{
	int r = check_params(request, table);

	if (r < 0)
		return r;
	*ret = (struct rows_question){ request, table, table, .all = param_bool(request, "all"),
		                       .limit = param_number(request, "limit", INFINITY) };
	if (table->details && param_bool(request, table->details->name))
		ret->listed = table->details;
	find_identity(ret);
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];

		if (!column->filter || !param_given(request, column->name))
			continue;
		ret->filtered |= COLUMN_BIT(i);
		if (column->type == COLUMN_TEXT)
			ret->wanted[i].text = param_string(request, column->name);
		else
			ret->wanted[i].number = param_number(request, column->name, 0);
	}
	r = parse_sort(ret) ?: parse_fields(ret) ?: parse_step(ret);
	return r < 0 ? r : parse_when(ret);
}

/* A name that looks like a glob also selects itself. */
static bool matches(const char *wanted, const char *text)
{
	return text && (strcmp(wanted, text) == 0 || fnmatch(wanted, text, 0) == 0);
}

bool rows_question_selects(const struct rows_question *question, const union field *row)
{
	const struct table *table = question->table;

	for (uint64_t rest = question->filtered; rest; rest &= rest - 1) {
		int i = __builtin_ctzll(rest);

		if (table->columns[i].type != COLUMN_TEXT ? row[i].number != question->wanted[i].number
		                                          : !matches(question->wanted[i].text, row[i].text))
			return false;
	}
	if (table->time && question->when == ROWS_OVER_WINDOW) {
		double first = table_field(table, row, table->time).number;
		double last = fmax(first, table_field(table, row, table->last_time).number);

		return last * 1000 > (double)question->since_ms && first * 1000 <= (double)question->until_ms;
	}
	return true;
}
