#include "base/map.h"

#include <errno.h>
#include <stdlib.h>

#define CAPACITY_MIN 16

static struct map_entry *probe(const struct map *map, uint64_t key)
{
	size_t i = map_home(map, key);

	while (map->entries[i].value && map->entries[i].key != key)
		i = (i + 1) & (map->capacity - 1);
	return &map->entries[i];
}

static int resize(struct map *map, size_t capacity)
{
	struct map resized = { calloc(capacity, sizeof(struct map_entry)), capacity, map->count };

	if (!resized.entries)
		return -ENOMEM;
	for (size_t i = 0; i < map->capacity; i++)
		if (map->entries[i].value)
			*probe(&resized, map->entries[i].key) = map->entries[i];
	free(map->entries);
	*map = resized;
	return 0;
}

int map_put(struct map *map, uint64_t key, void *value)
{
	struct map_entry *entry;

	if (map->count >= map->capacity / 2 &&
	    resize(map, map->capacity ? map->capacity * 2 : CAPACITY_MIN) < 0)
		return -ENOMEM;
	entry = probe(map, key);
	map->count += !entry->value;
	*entry = (struct map_entry){ key, value };
	return 0;
}

void *map_remove(struct map *map, uint64_t key)
{
	size_t mask = map->capacity - 1, hole;
	void *value = map_get(map, key);

	if (!value)
		return NULL;
	/* Pull later entries back over the hole, so that no search stops short of them. */
	hole = probe(map, key) - map->entries;
	for (size_t i = (hole + 1) & mask; map->entries[i].value; i = (i + 1) & mask)
		if (((i - map_home(map, map->entries[i].key)) & mask) >= ((i - hole) & mask)) {
			map->entries[hole] = map->entries[i];
			hole = i;
		}
	map->entries[hole].value = NULL;
	if (--map->count < map->capacity / 8 && map->capacity > CAPACITY_MIN)
		resize(map, map->capacity / 2);
	return value;
}

void *map_next(const struct map *map, size_t *cursor)
{
	while (*cursor < map->capacity)
		if (map->entries[(*cursor)++].value)
			return map->entries[*cursor - 1].value;
	return NULL;
}

void map_clear(struct map *map, void (*release)(void *))
{
	for (size_t i = 0; release && i < map->capacity; i++)
		if (map->entries[i].value)
			release(map->entries[i].value);
	free(map->entries);
	*map = (struct map){ 0 };
}

uint64_t map_hash(const void *bytes, size_t size)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325); /* FNV-1a */

	for (size_t i = 0; i < size; i++)
		hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
	return hash;
}
