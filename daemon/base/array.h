/* Growing arrays. */
#pragma once

#include <errno.h>
#include <stdlib.h>

/* Makes room for `needed` elements behind the pointer `items`. Returns 0, or -ENOMEM with nothing changed. */
#define ARRAY_RESERVE(items, capacity, needed) array_reserve(&(items), &(capacity), needed, sizeof(*(items)))

static inline int array_reserve(void *items_pointer, size_t *capacity, size_t needed, size_t item_size)
{
	size_t wanted = needed > *capacity * 2 ? needed : *capacity * 2;
	void *items;

	if (needed <= *capacity)
		return 0;
	__builtin_memcpy(&items, items_pointer, sizeof(items));
	items = reallocarray(items, wanted, item_size);
	if (!items)
		return -ENOMEM;
	__builtin_memcpy(items_pointer, &items, sizeof(items));
	*capacity = wanted;
	return 0;
}
