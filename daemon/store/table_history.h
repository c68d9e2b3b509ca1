/* A table's buckets, at every level from a second up. */
#pragma once

#include "store/level.h"
#include "store/table_holders.h"
#include "store/table_sums.h"

struct table_level {
	struct table_bucket **buckets;
	uint32_t length;
	struct table_sums open;
};

/* Set `table`, and zero the rest. It keeps nothing until it has lengths. */
struct table_history {
	const struct table *table;
	struct table_level levels[LEVEL_COUNT];
	struct table_holders holders;
};

/* Keeps as many of the newest buckets as still fit. */
int table_history_set_lengths(struct table_history *history, const uint32_t lengths[static LEVEL_COUNT]);
void table_history_destroy(struct table_history *history);

/* Adds the present second of a table to the open buckets. A log gets its rows one by one instead. */
void table_history_add_second(struct table_history *history, const struct table_rows *rows,
                              struct row_span span);
void table_history_log(struct table_history *history, const union field *row);

/* The open bucket becomes part of the next level's, and is kept under this number unless that is negative. */
void table_history_close(struct table_history *history, enum level level, int64_t number);

/* After a restart: makes a stored bucket of the level below part of the open one again. */
void table_history_reopen(struct table_history *history, enum level level, int64_t part_number);

/* Takes ownership of the bucket, which may be NULL. */
void table_history_put(struct table_history *history, enum level level, struct table_bucket *bucket);
const struct table_bucket *table_history_get(const struct table_history *history, enum level level,
                                             int64_t number);
