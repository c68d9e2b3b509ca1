/* One series over one stretch of time: a cell while it is being summed, a slot once it is kept. */
#pragma once

#include "model/metric.h"
#include "model/state.h"

/* A zeroed cell is empty. */
struct cell {
	double sum, weight; /* the value is their quotient; without weight there is none */
	double min, max;
	float covered_ms;    /* time that was measured */
	uint32_t present_ms; /* time that has a value, measured or scaled up */
	uint8_t reason;      /* why there is no value */
	bool partial; /* it stands for much less than its step, so it tells more than a whole one would */
};

enum slot_flag {
	SLOT_WRITTEN = 1, /* so that untouched memory reads as "nothing was recorded" */
	SLOT_WHOLE_NUMBERS = 2,
	SLOT_PARTIAL = 4,
};

/* History files hold these bytes as they are. */
struct slot {
	double mean;
	union {
		struct {
			float min, max, weight;
		};
		struct {
			uint8_t min[6], max[6];
		} whole; /* sizes stay exact up to 256 TiB. Their weight is the time covered */
	};
	uint16_t coverage; /* in 65535ths */
	uint8_t reason;    /* STATE_RUNNING if there is a value */
	uint8_t flags;
};

_Static_assert(sizeof(struct slot) == 24, "the default ring must fit in 96 KiB a series");

static inline double cell_value(const struct cell *cell)
{
	/* Dividing would turn a constant into something almost equal to it. */
	return cell->min == cell->max ? cell->min : cell->sum / cell->weight;
}

void cell_merge(struct cell *into, const struct cell *from, enum metric_kind kind);

/* Forgets the extremes within, as when a bucket becomes one sample of a longer one. */
static inline void cell_flatten(struct cell *cell)
{
	if (cell->weight > 0)
		cell->min = cell->max = cell_value(cell);
}

struct slot slot_pack(const struct cell *cell, int64_t length_ms, bool whole_numbers);
struct cell slot_unpack(const struct slot *slot, int64_t length_ms);

/* Whether bytes from a file can be a slot. */
bool slot_is_sound(const struct slot *slot);

double round_to_three_digits(double value);
