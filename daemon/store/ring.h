/*
 * Slots by level, bucket and column. Columns come in blocks, and a block keeps the slots of one bucket side
 * by side, so a tick writes neighbouring memory. Blocks are anonymous mappings: only what was written is
 * resident.
 */
#pragma once

#include "store/cell.h"
#include "store/level.h"

#include <stddef.h>

#define RING_BLOCK_COLUMNS 64
#define RING_COLUMNS_MAX 131072

struct ring_limits {
	uint32_t rows[LEVEL_COUNT];
	uint64_t bytes; /* when the rows of all blocks would take more, the levels get shorter */
};

struct ring_block {
	struct slot *slots; /* NULL while no column is in use */
	uint64_t used;
};

struct ring {
	struct ring_limits limits;
	uint32_t rows[LEVEL_COUNT], first_row[LEVEL_COUNT], total_rows;
	int64_t *stamps;             /* for each row, 1 + the bucket that it holds, or 0 */
	int64_t newest[LEVEL_COUNT]; /* -1 while there is none */
	struct ring_block blocks[RING_COLUMNS_MAX / RING_BLOCK_COLUMNS];
	size_t block_end;   /* past the last block in use */
	size_t block_count; /* how many are */
};

int ring_init(struct ring *ring, const struct ring_limits *limits);
void ring_destroy(struct ring *ring);

/* Keeps as much of the newest history as still fits. */
int ring_set_limits(struct ring *ring, const struct ring_limits *limits);

/* What the ring takes once it is full. */
uint64_t ring_bytes(const struct ring *ring);

/* The `bytes` that would let every level have its rows. */
uint64_t ring_wanted_bytes(const struct ring *ring);

/* Returns the lowest free column, with no history, or a negative errno. Both can move the rows. */
int ring_add_column(struct ring *ring);
void ring_remove_column(struct ring *ring, unsigned column);

/* Returns an empty row for the bucket, or -1 unless it is newer than all others: time only moves forward. */
int ring_begin_row(struct ring *ring, enum level level, int64_t bucket);

/* Drops this bucket and all later ones. */
void ring_rewind(struct ring *ring, enum level level, int64_t bucket);

/* The row that holds the bucket, or -1. */
static inline int ring_find_row(const struct ring *ring, enum level level, int64_t bucket)
{
	uint32_t row;

	if (bucket < 0 || bucket > ring->newest[level] || ring->newest[level] - bucket >= ring->rows[level])
		return -1;
	row = ring->first_row[level] + bucket % ring->rows[level];
	return ring->stamps[row] == bucket + 1 ? (int)row : -1;
}

static inline struct slot *ring_slot(const struct ring *ring, int row, unsigned column)
{
	return &ring->blocks[column / RING_BLOCK_COLUMNS]
	                .slots[(size_t)row * RING_BLOCK_COLUMNS + column % RING_BLOCK_COLUMNS];
}
