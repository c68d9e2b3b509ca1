/* A sampler as a writer of tables. */
#pragma once

#include "store/store.h"

/* Its address tells its rows from those of other samplers. */
struct table_writer {
	const struct source *source; /* NULL for a sampler without one */
	bool in_second;              /* it is delivering a tick that carries rows */
	uint32_t refused;            /* the rows of its last second that found no room */
};

void table_writer_begin_second(struct table_writer *writer, struct store *store);

/* `time_ms` is the end of the second. */
void table_writer_end_second(struct table_writer *writer, struct store *store, int64_t time_ms,
                             struct row_span span);

/* Both return -EBADMSG unless the bytes are a row, or a key, of a table that the writer may write. */
int table_writer_put(struct table_writer *writer, struct store *store, uint64_t id, const void *packed,
                     size_t size);
int table_writer_remove(struct table_writer *writer, struct store *store, uint64_t id, const void *packed,
                        size_t size);

/* Takes back its rows. Those that last until they are gone go only once it is `closed`. */
void table_writer_withdraw(struct table_writer *writer, struct store *store, bool closed);
