/* The buckets of the table `tasks` as version 1 of the history files has them, beside the series. */
#pragma once

#include "store/table_bucket.h"

#define TASKS_V1_ROWS_MAX 48
#define TASKS_V1_SIZE_MAX (56 + TASKS_V1_ROWS_MAX * 72)

bool tasks_v1_holds(const struct table *table);

/* Returns the size. Start times are not stored. */
size_t tasks_v1_encode(const struct table_bucket *bucket, unsigned char ret[static TASKS_V1_SIZE_MAX]);

/* False if the bytes are not the bucket of that number. *ret is NULL for lack of memory. */
bool tasks_v1_decode(const void *bytes, size_t size, int64_t number, uint32_t seconds,
                     struct table_bucket **ret);
