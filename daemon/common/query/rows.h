/*
 * Merges, sorts, limits and writes the rows of any table. A reader, of the daemon's store or of a recording,
 * hands over one step after another, in any order, and nothing that the caller may not see.
 */
#pragma once

#include "common/json/scan.h"
#include "common/query/reader.h"
#include "common/query/rows_question.h"

/* The rows of one step that are not handed over. */
struct row_rest {
	double count;
	union field sums[COLUMNS_MAX];
};

/* Start with the question, and all else zeroed. */
struct row_listing {
	struct rows_question question;

	/* The reader may set these. */
	bool others_withheld;
	uint64_t unknown_sums;       /* the columns that `others` leaves out */
	double (*round)(double sum); /* for `others` */
	void (*write_nested)(struct json_out *out, const struct table *nested, const void *handle);
	double unlisted; /* rows that `count` includes although they were not handed over */
	struct left_out left_out[QUERY_CAPS_MAX];
	size_t left_out_count;
	struct span recorded_left_out; /* in place of those */
	bool step_is_blurred; /* the present step has no sensitive columns, and does not count in their means
	                       */
	struct query_window sensitive_step; /* the one that they are of, if it is not that of the others */

	char *entries;
	size_t count, capacity, merged_count;
	bool incomplete; /* there was no memory for more */
	struct query_window step;
	double step_seconds, seconds, sensitive_seconds;
	int64_t start_ms, end_ms;
	struct row_rest rest;
};

#define AUTO_LISTING __attribute__((cleanup(rows_free)))
void rows_free(struct row_listing *listing);

/* `seconds` of the window were measured. */
void rows_begin_step(struct row_listing *listing, struct query_window window, double seconds);

/* The row is copied, but its texts must last. `handle` is for write_nested(), and may be NULL. */
void rows_add(struct row_listing *listing, const union field *row, uint64_t columns, const void *handle);
void rows_end_step(struct row_listing *listing, const struct row_rest *rest);

/* Writes the result's members, or fails the request. */
int rows_write(struct row_listing *listing);

/* Writes these columns as members of the open object. */
void rows_write_fields(struct json_out *out, const struct table *table, const union field *row,
                       uint64_t columns);
