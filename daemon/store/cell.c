#include "store/cell.h"

#include <float.h>
#include <sys/param.h>

#define COVERAGE_UNIT 65535.0
#define WHOLE_LIMIT 0x1p48

void cell_merge(struct cell *into, const struct cell *from, enum metric_kind kind)
{
	if (from->weight == 0) {
		/* Any cause says more than "pending" does. */
		if (from->reason != STATE_PENDING)
			into->reason = from->reason;
		return;
	}
	if (into->weight == 0) {
		*into = *from;
		return;
	}
	if (kind == METRIC_PEAK)
		into->sum = MAX(cell_value(into), cell_value(from)) * (into->weight + from->weight);
	else
		into->sum += from->sum;
	into->weight += from->weight;
	into->min = MIN(into->min, from->min);
	into->max = MAX(into->max, from->max);
	into->covered_ms += from->covered_ms;
	into->present_ms += from->present_ms;
	into->partial |= from->partial;
}

static void put_whole(uint8_t bytes[static 6], double value)
{
	uint64_t number = (uint64_t)(value + 0.5);

	for (int i = 0; i < 6; i++)
		bytes[i] = number >> 8 * i;
}

static double get_whole(const uint8_t bytes[static 6])
{
	uint64_t number = 0;

	for (int i = 0; i < 6; i++)
		number |= (uint64_t)bytes[i] << 8 * i;
	return (double)number;
}

static float narrow(double value)
{
	return (float)MIN(MAX(value, -FLT_MAX), FLT_MAX);
}

struct slot slot_pack(const struct cell *cell, int64_t length_ms, bool whole_numbers)
{
	struct slot slot = { .reason = cell->reason, .flags = SLOT_WRITTEN };

	if (cell->weight == 0)
		return slot;
	slot.reason = STATE_RUNNING;
	slot.mean = cell_value(cell);
	slot.coverage = (uint16_t)MAX(MIN(cell->covered_ms / (double)length_ms, 1) * COVERAGE_UNIT + 0.5, 1);
	slot.flags |= cell->partial ? SLOT_PARTIAL : 0;
	if (whole_numbers && cell->min >= 0 && cell->max < WHOLE_LIMIT - 1) {
		slot.flags |= SLOT_WHOLE_NUMBERS;
		put_whole(slot.whole.min, cell->min);
		put_whole(slot.whole.max, cell->max);
	} else {
		slot.min = narrow(cell->min);
		slot.max = narrow(cell->max);
		slot.weight = MAX(narrow(cell->weight), FLT_MIN);
	}
	return slot;
}

struct cell slot_unpack(const struct slot *slot, int64_t length_ms)
{
	struct cell cell = { .reason = slot->flags & SLOT_WRITTEN ? slot->reason : STATE_ABSENT };
	bool whole = slot->flags & SLOT_WHOLE_NUMBERS;

	if (cell.reason != STATE_RUNNING)
		return cell;
	cell.covered_ms = (float)(slot->coverage / COVERAGE_UNIT * (double)length_ms);
	cell.present_ms = (uint32_t)(cell.covered_ms + 0.5);
	cell.partial = slot->flags & SLOT_PARTIAL;
	cell.weight = whole ? cell.covered_ms / 1000.0 : slot->weight;
	cell.sum = slot->mean * cell.weight;
	cell.min = whole ? get_whole(slot->whole.min) : slot->min;
	cell.max = whole ? get_whole(slot->whole.max) : slot->max;
	/* The mean has more digits than the extremes, and must stay between them. */
	if (cell.min == cell.max)
		cell.min = cell.max = slot->mean;
	cell.min = MIN(cell.min, slot->mean);
	cell.max = MAX(cell.max, slot->mean);
	return cell;
}

bool slot_is_sound(const struct slot *slot)
{
	if (slot->reason != STATE_RUNNING)
		return slot->reason < STATE_COUNT;
	return isfinite(slot->mean) && slot->coverage > 0 &&
	       ((slot->flags & SLOT_WHOLE_NUMBERS) ||
	        (isfinite(slot->min) && isfinite(slot->max) && isfinite(slot->weight) && slot->weight > 0));
}

double round_to_three_digits(double value)
{
	double size = fabs(value), scale = 1;

	if (!(size > 1e-18 && size < 1e300))
		return size <= 1e-18 ? 0 : value;
	if (size >= 100) {
		while (size >= 1000 * scale)
			scale *= 10;
		return round(value / scale) * scale;
	}
	while (size * scale < 100)
		scale *= 10;
	return round(value * scale) / scale;
}
