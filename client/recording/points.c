/*
 * A point is a byte of flags, followed by what the point before it does not predict. Numbers were decimal
 * text, so they are stored as their digits, without loss.
 */
#include "recording/points.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Blocks grow with a series, which balances the memory of their list against that of the open one. */
#define BLOCK_BYTES_MIN 256
#define BLOCK_BYTES_MAX 2048
#define POINT_BYTES_MAX 64

/* The lower four bits of the flags. Values up to DECIMALS_MAX are a number of decimals. */
enum form {
	DECIMALS_MAX = 12,
	FORM_DOUBLE,
	FORM_PREDICTED,
	FORM_UNKNOWN,
	FORM_MASK = 15,
};

enum {
	HAS_EXTREMES = 1 << 4,
	HAS_SAME_END = 1 << 5,
	HAS_TIMES = 1 << 6,
	HAS_QUALITY = 1 << 7,
};

struct point_block {
	struct moment last;
	double total;
	uint64_t place;
	uint32_t size;
};

static const double powers_of_ten[DECIMALS_MAX + 1] = { 1e0, 1e1, 1e2, 1e3,  1e4,  1e5, 1e6,
	                                                1e7, 1e8, 1e9, 1e10, 1e11, 1e12 };

void points_free(struct points *points)
{
	free(points->blocks);
	free(points->bytes);
}

static void put_varint(uint8_t **at, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*(*at)++ = (uint8_t)(number | 0x80);
	*(*at)++ = (uint8_t)number;
}

static uint64_t take_varint(const uint8_t **at)
{
	uint64_t number = 0;

	for (unsigned shift = 0;; shift += 7) {
		number |= (uint64_t)(**at & 0x7f) << shift;
		if (*(*at)++ < 0x80)
			return number;
	}
}

/* Returns the form. */
static unsigned put_number(uint8_t **at, double number, double predicted)
{
	if (isnan(number) || number == predicted)
		return isnan(number) ? FORM_UNKNOWN : FORM_PREDICTED;
	for (unsigned decimals = 0; decimals <= DECIMALS_MAX; decimals++) {
		double scaled = fabs(number) * powers_of_ten[decimals];
		int64_t digits = scaled < 0x1p52 ? (int64_t)(scaled + 0.5) : 0;

		if ((double)digits / powers_of_ten[decimals] == fabs(number)) {
			put_varint(at, (uint64_t)digits << 1 | (number < 0));
			return decimals;
		}
	}
	*at = mempcpy(*at, &number, sizeof(number));
	return FORM_DOUBLE;
}

static double take_number(const uint8_t **at, unsigned form, double predicted)
{
	uint64_t digits;
	double number;

	if (form == FORM_UNKNOWN || form == FORM_PREDICTED)
		return form == FORM_UNKNOWN ? NAN : predicted;
	if (form == FORM_DOUBLE) {
		memcpy(&number, *at, sizeof(number));
		*at += sizeof(number);
		return number;
	}
	digits = take_varint(at);
	number = (double)(digits >> 1) / powers_of_ten[form];
	return digits & 1 ? -number : number;
}

static size_t encode(uint8_t ret[static POINT_BYTES_MAX], const struct point *last, const struct point *point)
{
	int64_t ticks = point->at.tick - last->at.tick, advance_ms = point->at.end_ms - last->at.end_ms;
	uint8_t *at = ret + 1;
	unsigned flags = put_number(&at, point->value, last->value);

	if (!isnan(point->value) && (point->min != point->value || point->max != point->value)) {
		uint8_t *forms = at++;

		flags |= HAS_EXTREMES;
		*forms = (uint8_t)put_number(&at, point->min, point->value);
		*forms |= (uint8_t)(put_number(&at, point->max, point->value) << 4);
	}
	if (ticks != 1 || point->interval_ms != last->interval_ms ||
	    (advance_ms != 0 && advance_ms != point->interval_ms)) {
		flags |= HAS_TIMES;
		put_varint(&at, (uint64_t)ticks);
		put_varint(&at, (uint64_t)advance_ms);
		put_varint(&at, point->interval_ms);
	} else if (advance_ms == 0) {
		flags |= HAS_SAME_END;
	}
	if (point->coverage != last->coverage || point->reason != last->reason ||
	    point->estimate != last->estimate) {
		flags |= HAS_QUALITY;
		at = mempcpy(at, &point->coverage, sizeof(point->coverage));
		*at++ = (uint8_t)(point->reason << 1 | point->estimate);
	}
	*ret = (uint8_t)flags;
	return (size_t)(at - ret);
}

static void work_out_rest(struct point *point, struct moment before, double total_before)
{
	point->repeated = point->at.end_ms == before.end_ms;
	point->total = total_before;
	if (!point->repeated && !isnan(point->value))
		point->total += point->value * point->interval_ms / 1000;
}

static void decode_next(struct points *points)
{
	const uint8_t *at = points->bytes + points->position;
	struct point *point = &points->current;
	unsigned flags = *at++;

	points->before = point->at;
	point->min = point->max = point->value = take_number(&at, flags & FORM_MASK, point->value);
	if (flags & HAS_EXTREMES) {
		unsigned forms = *at++;

		point->min = take_number(&at, forms & FORM_MASK, point->value);
		point->max = take_number(&at, forms >> 4, point->value);
	}
	if (flags & HAS_TIMES) {
		point->at.tick += (int64_t)take_varint(&at);
		point->at.end_ms += (int64_t)take_varint(&at);
		point->interval_ms = (uint32_t)take_varint(&at);
	} else {
		point->at.tick++;
		point->at.end_ms += flags & HAS_SAME_END ? 0 : point->interval_ms;
	}
	if (flags & HAS_QUALITY) {
		memcpy(&point->coverage, at, sizeof(point->coverage));
		at += sizeof(point->coverage);
		point->reason = *at >> 1;
		point->estimate = *at++ & 1;
	}
	work_out_rest(point, points->before, point->total);
	points->position = (size_t)(at - points->bytes);
}

/* A block can be read with only the list of blocks at hand. */
static void start_block(struct points *points, size_t block)
{
	points->block = block;
	points->position = 0;
	points->current = (struct point){ .at.tick = -1, .value = NAN, .coverage = 1 };
	if (block > 0) {
		points->current.at = points->blocks[block - 1].last;
		points->current.total = points->blocks[block - 1].total;
	}
}

static void close_block(struct points *points, struct storage *storage)
{
	STORAGE_RESERVE(storage, points->blocks, points->block_capacity, points->block_count + 1);
	points->blocks[points->block_count++] =
		(struct point_block){ points->current.at, points->current.total,
		                      storage_put(storage, points->bytes, points->position),
		                      (uint32_t)points->position };
	start_block(points, points->block_count);
}

void points_add(struct points *points, struct storage *storage, const struct point *point)
{
	uint8_t packed[POINT_BYTES_MAX];
	struct point last;
	size_t size;

	if (!points->bytes)
		start_block(points, 0);
	last = points->current;
	if (point->at.end_ms < last.at.end_ms || point->at.tick <= last.at.tick)
		return;
	size = encode(packed, &last, point);
	STORAGE_RESERVE(storage, points->bytes, points->capacity, points->position + size);
	memcpy(points->bytes + points->position, packed, size);
	points->position += size;
	points->current = *point;
	work_out_rest(&points->current, last.at, last.total);
	if (points->position >=
	    MIN(BLOCK_BYTES_MIN + points->block_count * sizeof(struct point_block), BLOCK_BYTES_MAX))
		close_block(points, storage);
}

void points_finish(struct points *points, struct storage *storage)
{
	if (points->position > 0)
		close_block(points, storage);
}

static bool has_reached(struct moment moment, struct moment goal)
{
	return moment.end_ms >= goal.end_ms && moment.tick >= goal.tick;
}

static const struct point *open_block(struct points *points, const struct storage *storage, size_t block)
{
	if (block >= points->block_count)
		return NULL;
	storage_get(storage, points->blocks[block].place, points->bytes, points->blocks[block].size);
	start_block(points, block);
	decode_next(points);
	return &points->current;
}

static size_t find_block(const struct points *points, struct moment from)
{
	size_t low = 0, high = points->block_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (has_reached(points->blocks[middle].last, from))
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

const struct point *points_seek(struct points *points, const struct storage *storage, struct moment from)
{
	bool is_ahead = points->block < points->block_count && !has_reached(points->before, from) &&
	                has_reached(points->blocks[points->block].last, from);

	if (!is_ahead && !open_block(points, storage, find_block(points, from)))
		return NULL;
	while (!has_reached(points->current.at, from))
		decode_next(points);
	return &points->current;
}

const struct point *points_next(struct points *points, const struct storage *storage)
{
	if (points->position == points->blocks[points->block].size)
		return open_block(points, storage, points->block + 1);
	decode_next(points);
	return &points->current;
}
