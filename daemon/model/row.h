/* A row as bytes: between the processes, in the store and in history files. */
#pragma once

#include "common/table.h"

#include <sys/types.h>

#define ROW_PACKED_MAX (COLUMNS_MAX * FIELD_TEXT_MAX)

/* Writes these columns, in order, and returns their size. An unknown text becomes an empty one. */
size_t row_pack(const struct table *table, uint64_t columns, const union field *row,
                unsigned char ret[static ROW_PACKED_MAX]);

/* The other columns become unknown, and texts point into `bytes`. Returns the row's size, or -EBADMSG. */
ssize_t row_unpack(const struct table *table, uint64_t columns, const unsigned char *bytes, size_t size,
                   union field *ret);

/* A hash of the first `count` columns. */
uint64_t row_key(const struct table *table, const union field *row, size_t count);
bool row_keys_are_equal(const struct table *table, const union field *a, const union field *b, size_t count);

/* What records call the table. */
uint64_t table_id(const struct table *table);
