/*
 * Where a loaded recording lives. Its bulk is kept in memory up to a limit, and beyond that in a temporary
 * file without a name. What points into the bulk, the index, is always in memory and is counted.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct storage {
	size_t memory_max; /* For the bulk. */
	uint64_t index_bytes;
	int error; /* Why the file could not be written. The bulk then stays in memory, so stop adding. */

	char *memory;
	size_t memory_size, memory_capacity;
	int fd; /* Once file_size is above 0. */
	uint64_t file_size;
	struct allocation *allocations;
};

void storage_free(struct storage *storage);

/* $TMPDIR, or else /var/tmp, because /tmp is often memory. */
const char *storage_directory(void);

/* Returns the place for storage_get(), which ends the program if the file has become unreadable. */
uint64_t storage_put(struct storage *storage, const void *bytes, size_t size);
void storage_get(const struct storage *storage, uint64_t place, void *ret, size_t size);

/* Zeroed memory for the index, which lasts as long as the storage. */
void *storage_allocate(struct storage *storage, size_t size);
/* Grows an array of the index to hold `count` items. The caller frees it. */
void *storage_reserve(struct storage *storage, void *items, size_t *capacity, size_t count, size_t item_size);
#define STORAGE_RESERVE(storage, items, capacity, count)                                                     \
	((items) = storage_reserve(storage, items, &(capacity), count, sizeof(*(items))))
