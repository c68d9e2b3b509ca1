/* One bucket of any table, as a chunk that names its columns. So a table can gain and lose columns. */
#pragma once

#include "store/store.h"

/* Returns the size of the body, and writes it unless `ret` is NULL. */
size_t table_chunk_encode(const struct table *table, const struct table_bucket *bucket, char *ret);

/* False if the bytes are no such body. A table that the store does not have is passed over. */
bool table_chunk_restore(struct store *store, enum level level, int64_t number, const char *body,
                         size_t size);
