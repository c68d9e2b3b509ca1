/* The buckets of the table `tasks` as release 0.1.0 stored them, beside the series. */
#pragma once

#include "store/table_bucket.h"

/* False if the bytes are not the bucket of that number. *ret is NULL for lack of memory. */
bool tasks_v1_decode(const void *bytes, size_t size, int64_t number, uint32_t seconds,
                     struct table_bucket **ret);
