/*
 * The points of one series, packed into 1 to 5 bytes each as a rule. They are added in order, and then read
 * through a cursor that is cheapest when it moves forwards.
 */
#pragma once

#include <stdbool.h>

#include "recording/storage.h"

/* Neither falls from one point to the next. */
struct moment {
	int64_t end_ms, tick;
};

struct point {
	struct moment at;
	double value, min, max; /* NAN if unknown. */
	uint32_t interval_ms;
	float coverage;
	uint8_t reason; /* Below 128. */
	bool estimate;
	/* These two are worked out, and not stored. A 10 s mean is repeated in nine of ten 1 s samples. */
	bool repeated;
	double total; /* Of value times seconds, up to and with this point. */
};

/* A zeroed one is empty. */
struct points {
	struct point current; /* The last that was added or read. */
	struct moment before;
	struct point_block *blocks;
	size_t block_count, block_capacity;
	/* The block that is being filled or read. */
	uint8_t *bytes;
	size_t block, position, capacity;
};

void points_free(struct points *points);

/* Drops a point that ends before the last one, or is in the same tick. Ticks count from 0. */
void points_add(struct points *points, struct storage *storage, const struct point *point);
/* Ends the adding. */
void points_finish(struct points *points, struct storage *storage);

/* The first point that has reached both parts of `from`, or NULL. It lasts until the cursor moves. */
const struct point *points_seek(struct points *points, const struct storage *storage, struct moment from);
const struct point *points_next(struct points *points, const struct storage *storage);
