#include "store/ring.h"

#include <hwmond/cleanup.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#define ROW_BYTES (RING_BLOCK_COLUMNS * sizeof(struct slot))
#define ROWS_MIN 2

struct layout {
	uint32_t rows[LEVEL_COUNT], first_row[LEVEL_COUNT], total_rows;
};

/* How far the levels of 100 ms and 10 s give way before the others do. Both have a neighbour to stand in. */
#define YIELDING_SHARE_MIN 0.125

/* Shrinks by an eighth at a time, so that a growing number of series moves the rows only now and then. */
static struct layout plan_layout(const struct ring_limits *limits, size_t block_count)
{
	struct layout layout;
	double share = 1;

	do {
		layout.total_rows = 0;
		for (enum level level = 0; level < LEVEL_COUNT; level++) {
			bool yields = level == LEVEL_FINE || level == LEVEL_TENS;
			double own_share = yields ? share : MIN(share / YIELDING_SHARE_MIN, 1);

			layout.first_row[level] = layout.total_rows;
			layout.rows[level] = MAX((uint32_t)(limits->rows[level] * own_share), ROWS_MIN);
			layout.total_rows += layout.rows[level];
		}
		share = share > YIELDING_SHARE_MIN ? MAX(share * 0.875, YIELDING_SHARE_MIN) : share * 0.875;
	} while (layout.total_rows > LEVEL_COUNT * ROWS_MIN &&
	         layout.total_rows * ROW_BYTES * block_count > limits->bytes);
	return layout;
}

static struct slot *map_block(uint32_t total_rows)
{
	void *slots = mmap(NULL, total_rows * ROW_BYTES, PROT_READ | PROT_WRITE,
	                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (slots == MAP_FAILED)
		return NULL;
	/* One huge page would make a third of an empty block resident. */
	madvise(slots, total_rows * ROW_BYTES, MADV_NOHUGEPAGE);
	return slots;
}

/* Reading an untouched page does not make it resident, but clearing it would. */
static bool row_is_blank(const struct slot *slots)
{
	for (size_t i = 0; i < RING_BLOCK_COLUMNS; i++)
		if (slots[i].flags)
			return false;
	return true;
}

/* Fills `stamps` for the new layout, and `origin` with the old row of each new one that has a stamp. */
static void plan_moves(const struct ring *ring, const struct layout *layout, int64_t *stamps, int *origin)
{
	for (enum level level = 0; level < LEVEL_COUNT; level++)
		for (int64_t age = 0; age < layout->rows[level]; age++) {
			int64_t bucket = ring->newest[level] - age;
			int old_row = ring_find_row(ring, level, bucket);

			if (old_row >= 0) {
				stamps[layout->first_row[level] + bucket % layout->rows[level]] = bucket + 1;
				origin[layout->first_row[level] + bucket % layout->rows[level]] = old_row;
			}
		}
}

static int move_to(struct ring *ring, const struct layout *layout)
{
	AUTO_FREE int64_t *stamps = calloc(layout->total_rows, sizeof(*stamps));
	AUTO_FREE int *origin = calloc(layout->total_rows, sizeof(*origin));
	AUTO_FREE struct slot **fresh = calloc(ring->block_end + 1, sizeof(*fresh));

	if (!stamps || !origin || !fresh)
		return -ENOMEM;
	for (size_t b = 0; b < ring->block_end; b++)
		if (ring->blocks[b].slots && !(fresh[b] = map_block(layout->total_rows))) {
			while (b-- > 0)
				if (fresh[b])
					munmap(fresh[b], layout->total_rows * ROW_BYTES);
			return -ENOMEM;
		}

	plan_moves(ring, layout, stamps, origin);
	for (size_t b = 0; b < ring->block_end; b++) {
		struct slot *old = ring->blocks[b].slots;

		for (size_t row = 0; fresh[b] && old && row < layout->total_rows; row++)
			if (stamps[row] && !row_is_blank(old + (size_t)origin[row] * RING_BLOCK_COLUMNS))
				memcpy(fresh[b] + row * RING_BLOCK_COLUMNS,
				       old + (size_t)origin[row] * RING_BLOCK_COLUMNS, ROW_BYTES);
		if (old)
			munmap(old, ring->total_rows * ROW_BYTES);
		ring->blocks[b].slots = fresh[b];
	}
	free(ring->stamps);
	ring->stamps = TAKE(stamps);
	memcpy(ring->rows, layout->rows, sizeof(ring->rows));
	memcpy(ring->first_row, layout->first_row, sizeof(ring->first_row));
	ring->total_rows = layout->total_rows;
	return 0;
}

static int fit(struct ring *ring, size_t block_count)
{
	struct layout layout = plan_layout(&ring->limits, block_count);

	return memcmp(layout.rows, ring->rows, sizeof(ring->rows)) == 0 ? 0 : move_to(ring, &layout);
}

int ring_set_limits(struct ring *ring, const struct ring_limits *limits)
{
	ring->limits = *limits;
	return fit(ring, ring->block_count);
}

int ring_init(struct ring *ring, const struct ring_limits *limits)
{
	for (enum level level = 0; level < LEVEL_COUNT; level++)
		ring->newest[level] = -1;
	return ring_set_limits(ring, limits);
}

void ring_destroy(struct ring *ring)
{
	for (size_t b = 0; b < ring->block_end; b++)
		if (ring->blocks[b].slots)
			munmap(ring->blocks[b].slots, ring->total_rows * ROW_BYTES);
	free(ring->stamps);
}

uint64_t ring_bytes(const struct ring *ring)
{
	return ring->block_count * ring->total_rows * ROW_BYTES;
}

uint64_t ring_wanted_bytes(const struct ring *ring)
{
	return ring->block_count * plan_layout(&ring->limits, 0).total_rows * ROW_BYTES;
}

int ring_add_column(struct ring *ring)
{
	struct ring_block *block = ring->blocks;
	unsigned bit;

	while (block->used == UINT64_MAX)
		if (++block == ring->blocks + ARRAY_SIZE(ring->blocks))
			return -ENOSPC;
	if (!block->slots) {
		if (fit(ring, ring->block_count + 1) < 0 || !(block->slots = map_block(ring->total_rows)))
			return -ENOMEM;
		ring->block_count++;
		ring->block_end = MAX(ring->block_end, (size_t)(block - ring->blocks) + 1);
	}
	bit = __builtin_ctzll(~block->used);
	block->used |= UINT64_C(1) << bit;
	return (int)((block - ring->blocks) * RING_BLOCK_COLUMNS + bit);
}

void ring_remove_column(struct ring *ring, unsigned column)
{
	struct ring_block *block = &ring->blocks[column / RING_BLOCK_COLUMNS];

	block->used &= ~(UINT64_C(1) << column % RING_BLOCK_COLUMNS);
	if (block->used) {
		for (uint32_t row = 0; row < ring->total_rows; row++)
			if (ring->stamps[row] && ring_slot(ring, (int)row, column)->flags)
				*ring_slot(ring, (int)row, column) = (struct slot){ 0 };
		return;
	}
	munmap(TAKE(block->slots), ring->total_rows * ROW_BYTES);
	while (ring->block_end > 0 && !ring->blocks[ring->block_end - 1].slots)
		ring->block_end--;
	fit(ring, --ring->block_count);
}

static void clear_row(struct ring *ring, uint32_t row)
{
	for (size_t b = 0; ring->stamps[row] && b < ring->block_end; b++) {
		struct slot *slots = ring->blocks[b].slots;

		if (slots && !row_is_blank(slots + (size_t)row * RING_BLOCK_COLUMNS))
			memset(slots + (size_t)row * RING_BLOCK_COLUMNS, 0, ROW_BYTES);
	}
	ring->stamps[row] = 0;
}

int ring_begin_row(struct ring *ring, enum level level, int64_t bucket)
{
	uint32_t row;

	if (bucket <= ring->newest[level])
		return -1;
	row = ring->first_row[level] + bucket % ring->rows[level];
	clear_row(ring, row);
	ring->stamps[row] = bucket + 1;
	ring->newest[level] = bucket;
	return (int)row;
}

void ring_rewind(struct ring *ring, enum level level, int64_t bucket)
{
	ring->newest[level] = -1;
	for (uint32_t row = ring->first_row[level]; row < ring->first_row[level] + ring->rows[level]; row++) {
		if (ring->stamps[row] > bucket)
			clear_row(ring, row);
		ring->newest[level] = MAX(ring->newest[level], ring->stamps[row] - 1);
	}
}
