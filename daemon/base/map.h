/* A hash table from 64-bit keys to pointers that the caller owns. A zeroed map is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map_entry {
	uint64_t key;
	void *value; /* NULL marks a free entry */
};

struct map {
	struct map_entry *entries;
	size_t capacity; /* zero or a power of two */
	size_t count;
};

static inline size_t map_home(const struct map *map, uint64_t key)
{
	return (key * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (map->capacity - 1);
}

static inline void *map_get(const struct map *map, uint64_t key)
{
	if (map->count == 0)
		return NULL;
	for (size_t i = map_home(map, key);; i = (i + 1) & (map->capacity - 1))
		if (!map->entries[i].value || map->entries[i].key == key)
			return map->entries[i].value;
}

/* Adds or replaces. Returns 0 or -ENOMEM. */
int map_put(struct map *map, uint64_t key, void *value);

/* Returns the value that was there, or NULL. */
void *map_remove(struct map *map, uint64_t key);

/* Walks the values, from *cursor = 0 until NULL. After a change, it may miss or repeat some. */
void *map_next(const struct map *map, size_t *cursor);

/* Empties the map, passing each value to `release` unless that is NULL. */
void map_clear(struct map *map, void (*release)(void *));

/* A key for text or other bytes. Different inputs can share one, so compare what is found. */
uint64_t map_hash(const void *bytes, size_t size);
