#include "analysis/episodes.h"

#include <math.h>

#include "base/report.h"

#define LULL_SECONDS 4 /* does not end a run */
#define CUTS_MAX 8     /* beyond these, only strong pulses are cut out, as many as runs are allowed */
#define STRONG_RISE 2.5
/* A pulse stands this far above the mean of its piece, and has at least these seconds. */
#define PULSE_RISE 1.2
#define PULSE_SECONDS 3
/* An even signal can hide a change of culprit, so long pieces are halved down to this many slices. */
#define HALF_MIN 8

struct range {
	size_t first, end;
};

struct piece {
	struct range range, pulse;
	size_t onset;
	double weight, pulse_excess;
	bool strong;
};

static double seconds_of(const struct slice *slices, struct range range)
{
	return slices[range.end - 1].window.until - slices[range.first].window.since;
}

static double weight_of(const struct slice *slice, double base)
{
	return (fmax(slice->heat, 0) - base) * (slice->window.until - slice->window.since);
}

/* The pulse is the range with the largest sum above the raised mean (Kadane's algorithm). */
static struct piece piece_of(const struct slice *slices, struct range range, size_t onset)
{
	struct piece piece = { range, .onset = onset };
	struct range open = { range.first };
	double sum = 0, base;

	for (size_t i = range.first; i < range.end; i++)
		piece.weight += weight_of(&slices[i], 0);
	base = fmax(PULSE_RISE * piece.weight / seconds_of(slices, range), 1);
	for (open.end = range.first + 1; open.end <= range.end; open.end++) {
		sum += weight_of(&slices[open.end - 1], base);
		if (sum <= 0) {
			sum = 0;
			open.first = open.end;
		} else if (sum > piece.pulse_excess && seconds_of(slices, open) >= PULSE_SECONDS) {
			piece.pulse = open;
			piece.pulse_excess = sum;
			piece.strong =
				sum / seconds_of(slices, open) + base >= STRONG_RISE * base / PULSE_RISE;
		}
	}
	return piece;
}

static size_t find_runs(const struct slice *slices, size_t count, double seconds_min, struct piece *ret)
{
	size_t runs = 0;

	for (struct range run = { 0 }; run.first < count; run.first = run.end) {
		run.end = run.first + 1;
		if (!(slices[run.first].heat >= 1))
			continue;
		for (size_t i = run.end;
		     i < count && slices[i].window.since - slices[run.end - 1].window.until <= LULL_SECONDS;
		     i++)
			if (slices[i].heat >= 1)
				run.end = i + 1;
		if (seconds_of(slices, run) >= seconds_min)
			ret[runs++] = piece_of(slices, run, run.first);
	}
	return runs;
}

/* Cuts out the strongest pulse, or else halves the longest piece. Returns the new count. */
static size_t cut(const struct slice *slices, struct piece *pieces, size_t count, bool strong_only)
{
	struct piece *strongest = NULL, *longest = pieces, whole;
	struct range middle;

	for (struct piece *piece = pieces; piece < pieces + count; piece++) {
		if ((!strong_only || piece->strong) &&
		    (!strongest || piece->pulse_excess > strongest->pulse_excess))
			strongest = piece;
		if (piece->range.end - piece->range.first > longest->range.end - longest->range.first)
			longest = piece;
	}
	if (strongest && strongest->pulse_excess >= PULSE_SECONDS) {
		whole = *strongest;
		middle = whole.pulse;
		*strongest = piece_of(slices, middle,
		                      middle.first > whole.range.first ? middle.first : whole.onset);
	} else if (!strong_only && longest->range.end - longest->range.first >= 2 * HALF_MIN) {
		whole = *longest;
		middle = (struct range){ whole.range.first, (whole.range.first + whole.range.end) / 2 };
		*longest = piece_of(slices, middle, whole.onset);
	} else {
		return count;
	}
	if (middle.first > whole.range.first)
		pieces[count++] =
			piece_of(slices, (struct range){ whole.range.first, middle.first }, whole.onset);
	if (middle.end < whole.range.end)
		pieces[count++] =
			piece_of(slices, (struct range){ middle.end, whole.range.end }, whole.onset);
	return count;
}

static int heaviest_first(const void *a, const void *b)
{
	double left = ((const struct piece *)a)->weight, right = ((const struct piece *)b)->weight;

	return (left < right) - (left > right);
}

static int earliest_first(const void *a, const void *b)
{
	size_t left = ((const struct piece *)a)->range.first, right = ((const struct piece *)b)->range.first;

	return (left > right) - (left < right);
}

struct episodes episodes_find(const struct slice *slices, size_t count, double seconds_min, size_t runs_max)
{
	AUTO_FREE struct piece *pieces = must(calloc(count + 1, sizeof(*pieces)));
	size_t runs = find_runs(slices, count, seconds_min, pieces);
	struct episodes episodes = { .left_out = runs > runs_max ? runs - runs_max : 0 };

	qsort(pieces, runs, sizeof(*pieces), heaviest_first);
	runs -= episodes.left_out;
	for (size_t i = 0, most = runs < runs_max ? runs_max - runs : 0; runs > 0 && i < CUTS_MAX + most; i++)
		runs = cut(slices, pieces, runs, i >= CUTS_MAX);
	qsort(pieces, runs, sizeof(*pieces), earliest_first);
	episodes.list = must(calloc(runs + 1, sizeof(*episodes.list)));
	for (const struct piece *piece = pieces; piece < pieces + runs; piece++) {
		const struct slice *first = &slices[piece->range.first],
				   *last = &slices[piece->range.end - 1];

		episodes.list[episodes.count++] =
			(struct episode){ { first->window.since, last->window.until },
			                  slices[piece->onset].window.since,
			                  fmax(first->step, last->step) };
	}
	return episodes;
}
