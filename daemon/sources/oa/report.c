#include "sources/oa/report.h"
#include "base/counter.h"

#include <endian.h>
#include <hwmond/cleanup.h>
#include <i915_drm.h>
#include <string.h>

/* In a report's first word; see Linux's i915_perf.c. */
#define REASON_CONTEXT_SWITCH (UINT32_C(1) << 22)
#define CONTEXT_VALID_GEN8 (UINT32_C(1) << 25)
#define CONTEXT_VALID (UINT32_C(1) << 16)

#define MASK_40 ((UINT64_C(1) << 40) - 1)
#define CLOCK_HZ_MAX UINT64_C(8000000000) /* far above any GPU's */

/* Neighbouring counters of one width. One of 40 bits has its low word at `offset`, the rest at `high`. */
struct run {
	uint8_t field, count, bits;
	uint16_t offset, high;
};

struct layout {
	uint16_t size;
	uint8_t word; /* bytes in each of the header's fields: id, time, context, clock */
	/*
	 * The longest gap in which no counter can wrap twice. Haswell's 32-bit EU sums wrap in 41 ms, and
	 * the 40-bit ones of 512 EUs at 2.4 GHz in 450 ms at worst.
	 */
	uint16_t gap_max_ms;
	bool has_clock;
	struct run runs[10]; /* ends with a count of 0 */
};

static const struct layout layouts[OA_FORMAT_COUNT] = {
	[OA_FORMAT_A45] = { .size = 256, .word = 4, .gap_max_ms = 40, .runs = {
		{ OA_FIELD_A, 45, 32, 12 },
		{ OA_FIELD_B, 16, 32, 192 },
	} },
	[OA_FORMAT_A32U40] = { .size = 256, .word = 4, .gap_max_ms = 250, .has_clock = true, .runs = {
		{ OA_FIELD_A, 32, 40, 16, 160 },
		{ OA_FIELD_A + 32, 4, 32, 144 },
		{ OA_FIELD_B, 16, 32, 192 },
	} },
	[OA_FORMAT_A24U40] = { .size = 256, .word = 4, .gap_max_ms = 250, .has_clock = true, .runs = {
		{ OA_FIELD_A, 4, 32, 16 },
		{ OA_FIELD_A + 4, 20, 40, 32, 164 },
		{ OA_FIELD_A + 24, 4, 32, 112 },
		{ OA_FIELD_A + 28, 4, 40, 128, 188 },
		{ OA_FIELD_A + 32, 5, 32, 144 },
		{ OA_FIELD_A + 37, 1, 32, 184 },
		{ OA_FIELD_B, 16, 32, 192 },
	} },
	[OA_FORMAT_PEC64] = { .size = 576, .word = 8, .gap_max_ms = 2000, .has_clock = true, .runs = {
		{ OA_FIELD_PEC, 64, 64, 32 },
	} },
};

_Static_assert(OA_FIELD_C == OA_FIELD_B + 8, "one run covers B and C");

static uint32_t load32(const uint8_t *bytes)
{
	uint32_t value;

	memcpy(&value, bytes, sizeof(value));
	return le32toh(value);
}

static uint64_t load64(const uint8_t *bytes)
{
	uint64_t value;

	memcpy(&value, bytes, sizeof(value));
	return le64toh(value);
}

size_t oa_format_size(enum oa_format format)
{
	return layouts[format].size;
}

bool oa_format_has_field(enum oa_format format, unsigned field)
{
	if (field == OA_FIELD_TIME || field == OA_FIELD_CLOCK)
		return field == OA_FIELD_TIME || layouts[format].has_clock;
	for (const struct run *run = layouts[format].runs; run->count; run++)
		if (field >= run->field && field < run->field + run->count)
			return true;
	return false;
}

void oa_sums_move(struct oa_sums *to, struct oa_sums *from)
{
	for (size_t i = 0; i < OA_FIELD_COUNT; i++)
		to->fields[i] += from->fields[i];
	to->pairs += from->pairs;
	to->switches += from->switches;
	to->losses += from->losses;
	to->overflows += from->overflows;
	to->gaps += from->gaps;
	*from = (struct oa_sums){ 0 };
}

void oa_decoder_init(struct oa_decoder *decoder, const struct oa_device *device, bool guarded)
{
	enum oa_format format = oa_chip_format(device->chip);

	*decoder = (struct oa_decoder){
		.format = format,
		.switch_bit = device->chip->version >= OA_GEN8 ? REASON_CONTEXT_SWITCH : 0,
		.context_valid_bit = device->chip->version == OA_GEN8 ? CONTEXT_VALID_GEN8 : CONTEXT_VALID,
	};
	if (guarded && device->timestamp_hz > 0) {
		decoder->ticks_max = device->timestamp_hz * layouts[format].gap_max_ms / 1000;
		decoder->clocks_per_tick_max = CLOCK_HZ_MAX / device->timestamp_hz + 1;
	}
}

/* Each subtraction is done in the counter's own width, which absorbs one wrap. */
static void add_run(uint64_t *restrict sums, const struct run *run, const uint8_t *before, const uint8_t *now)
{
	const uint8_t *old = before + run->offset, *new = now + run->offset;
	size_t count = run->count;

	if (run->bits == 32) {
		for (size_t i = 0; i < count; i++)
			sums[i] += load32(new + 4 * i) - load32(old + 4 * i);
	} else if (run->bits == 40) {
		const uint8_t *old_high = before + run->high, *new_high = now + run->high;

		for (size_t i = 0; i < count; i++)
			sums[i] += (((uint64_t)new_high[i] << 32 | load32(new + 4 * i)) -
			            ((uint64_t)old_high[i] << 32 | load32(old + 4 * i))) &
			           MASK_40;
	} else {
		for (size_t i = 0; i < count; i++)
			sums[i] += load64(new + 8 * i) - load64(old + 8 * i);
	}
}

/* Of the 64-bit header's time, 56 bits count. So many are enough for its clock too. */
static bool header_step(const struct oa_decoder *decoder, const uint8_t *report, size_t index, uint64_t most,
                        uint64_t *ret)
{
	size_t word = layouts[decoder->format].word;
	uint64_t modulus = COUNTER_BITS(word == 4 ? 32 : 56);

	return counter_step(load64(decoder->previous + index * word) & (modulus - 1),
	                    load64(report + index * word) & (modulus - 1), modulus,
	                    decoder->ticks_max ? most : UINT64_MAX, ret);
}

static bool add_pair(struct oa_decoder *decoder, const uint8_t *report)
{
	const struct layout *layout = &layouts[decoder->format];
	uint64_t ticks = 0, clocks = 0;

	/* The two ticks of slack cover reports that are less than a tick apart. */
	if (!header_step(decoder, report, 1, decoder->ticks_max, &ticks) ||
	    (layout->has_clock &&
	     !header_step(decoder, report, 3, (ticks + 2) * decoder->clocks_per_tick_max, &clocks))) {
		decoder->sums.gaps++;
		return false;
	}
	decoder->sums.fields[OA_FIELD_TIME] += ticks;
	decoder->sums.fields[OA_FIELD_CLOCK] += clocks;
	for (const struct run *run = layout->runs; run->count; run++)
		add_run(decoder->sums.fields + run->field, run, decoder->previous, report);
	decoder->sums.pairs++;
	return true;
}

void oa_decoder_report(struct oa_decoder *decoder, const uint8_t *report)
{
	const struct layout *layout = &layouts[decoder->format];
	uint32_t id = load32(report);
	bool switched = id & decoder->switch_bit;

	if (decoder->primed && add_pair(decoder, report))
		decoder->sums.switches += switched;
	decoder->last_ticks = load32(report + layout->word);
	if (switched && decoder->observer.switched)
		decoder->observer.switched(decoder->observer.userdata, decoder->last_ticks,
		                           id & decoder->context_valid_bit ? load32(report + 2 * layout->word)
		                                                           : OA_CONTEXT_IDLE);
	memcpy(decoder->previous, report, layout->size);
	decoder->seen = decoder->primed = true;
}

/* Counters run on through a loss, so the next pair still holds. */
void oa_decoder_loss(struct oa_decoder *decoder)
{
	decoder->sums.losses++;
	if (decoder->observer.lost)
		decoder->observer.lost(decoder->observer.userdata);
}

void oa_decoder_overflow(struct oa_decoder *decoder)
{
	decoder->sums.overflows++;
	decoder->primed = false;
	if (decoder->observer.lost)
		decoder->observer.lost(decoder->observer.userdata);
}

int oa_decoder_feed_i915(struct oa_decoder *decoder, const uint8_t *bytes, size_t size)
{
	struct drm_i915_perf_record_header header;

	for (size_t at = 0; at < size; at += header.size) {
		if (size - at < sizeof(header))
			return -EBADMSG;
		memcpy(&header, bytes + at, sizeof(header));
		if (header.size < sizeof(header) || header.size > size - at)
			return -EBADMSG;

		if (header.type == DRM_I915_PERF_RECORD_SAMPLE) {
			if (header.size != sizeof(header) + oa_format_size(decoder->format))
				return -EBADMSG;
			oa_decoder_report(decoder, bytes + at + sizeof(header));
		} else if (header.type == DRM_I915_PERF_RECORD_OA_REPORT_LOST) {
			oa_decoder_loss(decoder);
		} else if (header.type == DRM_I915_PERF_RECORD_OA_BUFFER_LOST) {
			oa_decoder_overflow(decoder);
		}
	}
	return 0;
}

int oa_decoder_feed_xe(struct oa_decoder *decoder, const uint8_t *bytes, size_t size)
{
	size_t report_size = oa_format_size(decoder->format);

	if (size % report_size != 0)
		return -EBADMSG;
	for (size_t at = 0; at < size; at += report_size)
		oa_decoder_report(decoder, bytes + at);
	return 0;
}
