#include "store/store.h"

#include <assert.h>
#include <sys/param.h>

struct cell lens_apply(const struct lens *lens, enum level level, struct cell cell)
{
	/* What the stored extremes were taken over. */
	enum level grain = level <= LEVEL_SECONDS ? LEVEL_FINE : LEVEL_SECONDS;

	if (cell.weight == 0)
		return cell;
	if (lens->whole_only && cell.partial)
		return (struct cell){ .reason = STATE_PENDING };
	if (lens->floor > grain)
		cell_flatten(&cell);
	if (lens->rounded) {
		cell.sum = round_to_three_digits(cell_value(&cell)) * cell.weight;
		cell.min = round_to_three_digits(cell.min);
		cell.max = round_to_three_digits(cell.max);
	}
	return cell;
}

static bool is_last(const struct store *store, const struct window *window)
{
	const struct window *last = &store->levels[window->level].last;

	return window->end_ms == last->end_ms && window->length_ms == last->length_ms;
}

/* The newest bucket is read from the series itself, so it is there even while the ring waits for the clock.
 */
static struct cell read_cell(const struct store *store, const struct series *series,
                             const struct window *window, const struct lens *lens)
{
	enum level level = window->level;
	int64_t step_ms = level_step_ms(level);
	struct cell sum = { 0 };

	if (is_last(store, window) && series->last[level].flags)
		return lens_apply(lens, level, slot_unpack(&series->last[level], window->length_ms));
	for (int64_t time_ms = window->end_ms - window->length_ms; time_ms < window->end_ms;
	     time_ms += step_ms) {
		int row = ring_find_row(&store->ring, level, time_ms / step_ms);
		struct cell cell = { .reason = STATE_ABSENT };

		if (row >= 0)
			cell = lens_apply(lens, level,
			                  slot_unpack(ring_slot(&store->ring, row, series->column), step_ms));
		cell_merge(&sum, &cell, series->family->metric->kind);
	}
	return sum;
}

/* Takes the durations in a bin to be spread evenly. */
static double quantile_of(const double rates[static HISTOGRAM_BINS], double total, double quantile)
{
	double rank = total * quantile, start, end;
	unsigned bin = 0;

	while (bin + 1 < HISTOGRAM_BINS && rank > rates[bin])
		rank -= rates[bin++];
	start = histogram_bin_start_seconds(bin);
	end = histogram_bin_start_seconds(bin + 1);
	return rates[bin] > 0 ? start + (end - start) * MIN(rank / rates[bin], 1) : start;
}

static struct cell merge_bins(const struct store *store, const struct family *family,
                              const struct window *window, const struct lens *lens)
{
	struct lens unrounded = { lens->floor, false, lens->whole_only };
	double rates[HISTOGRAM_BINS], total = 0;
	struct cell cell = { 0 };

	for (unsigned bin = 0; bin < HISTOGRAM_BINS; bin++) {
		cell = read_cell(store, family->histogram->series[bin], window, &unrounded);
		if (cell.weight == 0)
			return cell;
		rates[bin] = cell_value(&cell);
		total += rates[bin];
	}
	if (!(total > 0))
		return (struct cell){ .reason = STATE_IDLE };
	cell.min = cell.max = quantile_of(rates, total, family->metric->quantile);
	cell.sum = cell.min * cell.weight;
	return cell;
}

/* The value comes from the merged histogram, and the extremes from the quantiles of its buckets. */
static struct cell read_quantile(const struct store *store, const struct family *family,
                                 const struct window *window, const struct lens *lens)
{
	struct cell whole = merge_bins(store, family, window, lens);
	struct window part = { window->level, window->end_ms, level_step_ms(window->level) };

	if (whole.weight == 0 || window->length_ms == part.length_ms || is_last(store, window))
		return whole;
	for (; part.end_ms > window->end_ms - window->length_ms; part.end_ms -= part.length_ms) {
		struct cell cell = merge_bins(store, family, &part, lens);

		if (cell.weight > 0) {
			whole.min = MIN(whole.min, cell.min);
			whole.max = MAX(whole.max, cell.max);
		}
	}
	return whole;
}

struct reading store_read(const struct store *store, const struct series *series, const struct window *window,
                          const struct lens *lens)
{
	const struct family *family = series->family;
	struct reading reading;
	struct cell cell;

	assert(window->level >= lens->floor && window->end_ms % level_step_ms(window->level) == 0 &&
	       window->length_ms % level_step_ms(window->level) == 0);
	cell = family->histogram ? read_quantile(store, family, window, lens)
	                         : read_cell(store, series, window, lens);
	if (cell.weight == 0)
		return (struct reading){ NAN, NAN, NAN, 0, cell.reason };

	reading = (struct reading){ cell_value(&cell), cell.min, cell.max,
		                    MIN(cell.covered_ms / (double)window->length_ms, 1), STATE_RUNNING };
	if (lens->rounded) {
		reading.value = round_to_three_digits(reading.value);
		reading.min = round_to_three_digits(reading.min);
		reading.max = round_to_three_digits(reading.max);
	}
	/* In hundredths, coverage would tell at which tenth of a second something began within a bucket. */
	if (lens->whole_only)
		reading.coverage = MAX(round(reading.coverage * 10), 1) / 10;
	else if (lens->rounded)
		reading.coverage = MAX(round(reading.coverage * 100), 1) / 100;
	return reading;
}
