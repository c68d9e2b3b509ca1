/* The parameters of a table's method. */
#pragma once

#include "common/query/request.h"
#include "common/table.h"

#define ROWS_MAX 20000 /* in one answer */
#define ROWS_STEPS_MAX 2000

enum rows_when {
	ROWS_LATEST,
	ROWS_AT_TIME, /* the step that ends at, or goes on at, until_ms */
	ROWS_OVER_WINDOW,
};

struct rows_question {
	struct request *request;
	const struct table *table;
	const struct table *listed; /* the table, or its details */
	uint64_t identity,
		grouping; /* its columns that tell rows apart: always, and while the first is unknown */
	enum rows_when when;
	int64_t since_ms, until_ms;
	int64_t step_ms;         /* 0 unless the window is wanted step by step */
	const struct sort *sort; /* NULL for the order of common/ranking.h */
	uint64_t fields;         /* the columns that are wanted */
	bool wants_nested;
	bool all;
	double limit;
	uint64_t filtered; /* the columns that have a value in `wanted` */
	union field wanted[COLUMNS_MAX];
};

/* Checks the request's parameters too. */
int rows_question_parse(struct request *request, const struct table *table, struct rows_question *ret);

/* Whether the row is among those asked for. */
bool rows_question_selects(const struct rows_question *question, const union field *row);
