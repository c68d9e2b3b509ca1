/* Folds OA reports into sums. It takes bytes and does no I/O. */
#pragma once

#include "sources/oa/device.h"

#define OA_REPORT_SIZE_MAX 576
#define OA_CONTEXT_IDLE UINT32_MAX

/* Every raw counter of every format has its place in one array. */
enum {
	OA_FIELD_TIME,
	OA_FIELD_CLOCK,
	OA_FIELD_A,
	OA_FIELD_B = OA_FIELD_A + 45,
	OA_FIELD_C = OA_FIELD_B + 8,
	OA_FIELD_PEC = OA_FIELD_C + 8,
	OA_FIELD_COUNT = OA_FIELD_PEC + 64,
};

struct oa_sums {
	uint64_t fields[OA_FIELD_COUNT]; /* how far each advanced, over all pairs */
	uint64_t pairs;
	uint64_t switches;  /* pairs that end in a context switch */
	uint64_t losses;    /* times that the unit dropped reports */
	uint64_t overflows; /* of the kernel's buffer */
	uint64_t gaps;      /* pairs left out, since their deltas could not be trusted */
};

static inline double oa_sums_seconds(const struct oa_sums *sums, const struct oa_device *device)
{
	return (double)sums->fields[OA_FIELD_TIME] / (double)device->timestamp_hz;
}

/* Adds `from` to `to`, and clears it. */
void oa_sums_move(struct oa_sums *to, struct oa_sums *from);

/* Both are optional. `ticks` is the low half of a report's time. */
struct oa_observer {
	void (*switched)(void *userdata, uint32_t ticks, uint32_t context);
	void (*lost)(void *userdata);
	void *userdata;
};

struct oa_decoder {
	struct oa_sums sums; /* the caller reads and clears them */
	struct oa_observer observer;
	enum oa_format format;
	uint32_t switch_bit, context_valid_bit;
	uint64_t ticks_max;           /* between two reports; 0 trusts every pair */
	uint64_t clocks_per_tick_max; /* more than this means that the counters were reset */
	bool seen, primed;            /* there was a report; the next one makes a pair with it */
	uint32_t last_ticks;
	uint8_t previous[OA_REPORT_SIZE_MAX];
};

size_t oa_format_size(enum oa_format format);
bool oa_format_has_field(enum oa_format format, unsigned field);

/*
 * With `guarded`, a pair is left out if a counter may have wrapped more than once in it, or was reset. That
 * suits reports about 10 ms apart; a recording can have any period.
 */
void oa_decoder_init(struct oa_decoder *decoder, const struct oa_device *device, bool guarded);

void oa_decoder_report(struct oa_decoder *decoder, const uint8_t *report);
void oa_decoder_loss(struct oa_decoder *decoder);
void oa_decoder_overflow(struct oa_decoder *decoder);

/* What a read of the stream returned: whole records from i915, bare reports from xe. 0 or -EBADMSG. */
int oa_decoder_feed_i915(struct oa_decoder *decoder, const uint8_t *bytes, size_t size);
int oa_decoder_feed_xe(struct oa_decoder *decoder, const uint8_t *bytes, size_t size);
