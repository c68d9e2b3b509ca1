#include "sources/oa/series.h"
#include "model/possible.h"

static const struct headline {
	enum oa_metric metric;
	const char *direction;
	const char *counters[5]; /* Intel's names for it, from chip to chip; ends with NULL */
} headlines[OA_HEADLINE_COUNT] = {
	[OA_HEADLINE_ACTIVE] = { OA_EU_ACTIVE,
	                         NULL,
	                         { "EuActive", "XveActive", "XVE_ACTIVE", "EU_ACTIVE_CYCLES" } },
	[OA_HEADLINE_STALL] = { OA_EU_STALL,
	                        NULL,
	                        { "EuStall", "XveStall", "XVE_STALL", "EU_STALL_CYCLES" } },
	[OA_HEADLINE_OCCUPANCY] = { OA_EU_OCCUPANCY,
	                            NULL,
	                            { "EuThreadOccupancy", "XveThreadOccupancy", "XVE_THREADS_OCCUPANCY_ALL",
	                              "EU_THREADS_OCCUPANCY_ALL" } },
	[OA_HEADLINE_BUSY] = { OA_BUSY, NULL, { "GpuBusy", "GPU_BUSY" } },
	[OA_HEADLINE_CLOCK] = { OA_CLOCK, NULL, { "GpuCoreClocks" } },
	[OA_HEADLINE_READ] = { OA_MEMORY, "read", { "GtiReadThroughput", "GPU_MEMORY_BYTE_READ" } },
	[OA_HEADLINE_WRITE] = { OA_MEMORY, "write", { "GtiWriteThroughput", "GPU_MEMORY_BYTE_WRITE" } },
};

/* What the values of one tick have in common. */
struct interval {
	double seconds, clocks, coverage;
};

void oa_series_init(struct oa_series *series, struct output *out, const char *gpu, const struct oa_chip *chip)
{
	*series = (struct oa_series){
		.out = out,
		.gpu = gpu,
		.switches = chip->version >= OA_GEN8
		                    ? output_series(out, &oa_metrics[OA_SWITCHES], LABELS(gpu))
		                    : -1,
		.losses = output_series(out, &oa_metrics[OA_REPORT_LOSSES], LABELS(gpu)),
		.overflows = output_series(out, &oa_metrics[OA_OVERFLOWS], LABELS(gpu)),
	};
	for (size_t i = 0; i < OA_HEADLINE_COUNT; i++)
		series->headlines[i].id = series->headlines[i].counter = -1;
}

int oa_headline_find(const struct oa_set *set, enum oa_headline which)
{
	int counter = -1;

	for (const char *const *name = headlines[which].counters; *name && counter < 0; name++)
		counter = oa_set_find(set, *name);
	return counter;
}

static void use_headline(struct oa_series *series, enum oa_headline which, const struct oa_set *set)
{
	const struct headline *headline = &headlines[which];
	int *id = &series->headlines[which].id, counter = oa_headline_find(set, which);

	series->headlines[which].counter = counter;

	if (counter < 0) {
		output_retire(series->out, *id);
		*id = -1;
	} else if (*id < 0) {
		*id = output_series(series->out, &oa_metrics[headline->metric],
		                    LABELS(series->gpu, headline->direction));
	}
}

int oa_series_use(struct oa_series *series, const struct oa_set *set, const struct oa_device *device)
{
	static const struct oa_sums nothing;
	struct oa_value values[OA_COUNTERS_MAX];

	for (size_t i = 0; i < series->value_count; i++)
		output_retire(series->out, series->values[i].id);
	oa_series_clear(series);
	series->set = set;
	for (enum oa_headline which = 0; which < OA_HEADLINE_COUNT; which++)
		use_headline(series, which, set);
	if (!device)
		return 0;

	series->values = calloc(set->counter_count + 1, sizeof(*series->values));
	if (!series->values)
		return -ENOMEM;
	series->value_count = set->counter_count;
	oa_set_evaluate(set, device, &nothing, values);
	for (size_t i = 0; i < set->counter_count; i++) {
		struct oa_published *value = &series->values[i];

		*value = (struct oa_published){ -1, oa_counter_unit(&set->counters[i]) };
		if (values[i].type != OA_UNKNOWN)
			value->id = output_series(
				series->out, &oa_metrics[OA_VALUE],
				LABELS(series->gpu, set->name, set->counters[i].name, value->unit.name));
	}
	return 0;
}

void oa_series_retire(struct oa_series *series)
{
	static const struct oa_set no_counters;

	if (!series->out)
		return;
	oa_series_use(series, &no_counters, NULL);
	output_retire(series->out, series->switches);
	output_retire(series->out, series->losses);
	output_retire(series->out, series->overflows);
}

void oa_series_clear(struct oa_series *series)
{
	free(TAKE(series->values));
	series->value_count = 0;
}

/* In our unit. Counts that were latched a clock apart can differ by less than nothing, which is nothing. */
static double scaled(const struct oa_published *published, struct oa_value value)
{
	if (value.underflow && value.type != OA_UNKNOWN)
		return published->unit.kind == OA_UNIT_COUNT ? 0 : NAN;
	return oa_value_double(value) * published->unit.scale;
}

static bool possible_share(double *share)
{
	return isnan(*share) || possible_value(possible_range(&oa_metrics[OA_BUSY]), share);
}

/* gpu_oa_value has no one unit, so the output cannot judge its shares. */
static void emit_share(struct output *out, int id, double share, const struct interval *interval)
{
	if (possible_share(&share))
		output_ratio(out, id, share * interval->clocks, interval->clocks, interval->coverage);
	else
		output_missing(out, id, STATE_IMPOSSIBLE);
}

/* Each is weighted by what it is a mean of, so that a longer step is the ratio of the sums. */
static void emit_value(struct output *out, int id, const struct oa_unit *unit, double value,
                       const struct interval *interval)
{
	if (isnan(value))
		output_missing(out, id, STATE_IDLE);
	else if (unit->kind == OA_UNIT_SHARE)
		emit_share(out, id, value, interval);
	else
		output_ratio(out, id, unit->kind == OA_UNIT_COUNT ? value : value * interval->seconds,
		             interval->seconds, interval->coverage);
}

static double headline_value(const struct oa_series *series, enum oa_headline which,
                             const struct oa_value *values)
{
	int counter = series->headlines[which].counter;

	return counter < 0 ? NAN : scaled(&series->values[counter], values[counter]);
}

static void emit_headline(const struct oa_series *series, enum oa_headline which, double value,
                          const struct interval *interval)
{
	int id = series->headlines[which].id;

	if (isnan(value))
		output_missing(series->out, id, STATE_UNSUPPORTED);
	else if (which <= OA_HEADLINE_BUSY)
		emit_share(series->out, id, value, interval);
	else if (which == OA_HEADLINE_CLOCK)
		output_ratio(series->out, id, value, interval->seconds, interval->coverage);
	else
		output_rate(series->out, id, value, interval->seconds, interval->coverage);
}

/*
 * A share that turns impossible means that counters restarted under us, and then the rest only look possible.
 * One that stays so has a wrong equation, which says nothing against its neighbours.
 */
static bool counters_restarted(struct oa_series *series, const struct oa_value *values)
{
	unsigned before = series->impossible;

	series->impossible = 0;
	for (enum oa_headline which = 0; which <= OA_HEADLINE_BUSY; which++)
		if (!possible_share(&(double){ headline_value(series, which, values) }))
			series->impossible |= 1u << which;
	return series->impossible & ~before;
}

double oa_series_emit(struct oa_series *series, const struct oa_device *device, const struct oa_sums *sums,
                      double coverage)
{
	struct interval interval = { oa_sums_seconds(sums, device), .coverage = coverage };
	struct oa_value values[OA_COUNTERS_MAX];

	oa_set_evaluate(series->set, device, sums, values);
	if (counters_restarted(series, values)) {
		oa_series_emit_missing(series, STATE_RESET);
		return NAN;
	}
	interval.clocks = headline_value(series, OA_HEADLINE_CLOCK, values);
	if (isnan(interval.clocks))
		interval.clocks = interval.seconds;

	for (enum oa_headline which = 0; which < OA_HEADLINE_COUNT; which++)
		emit_headline(series, which, headline_value(series, which, values), &interval);
	for (size_t i = 0; i < series->value_count; i++) {
		const struct oa_published *value = &series->values[i];

		emit_value(series->out, value->id, &value->unit, scaled(value, values[i]), &interval);
	}
	output_rate(series->out, series->switches, (double)sums->switches, interval.seconds, coverage);
	return fmax(headline_value(series, OA_HEADLINE_BUSY, values),
	            headline_value(series, OA_HEADLINE_ACTIVE, values));
}

void oa_series_emit_missing(const struct oa_series *series, enum state reason)
{
	for (size_t i = 0; i < OA_HEADLINE_COUNT; i++)
		output_missing(series->out, series->headlines[i].id, reason);
	for (size_t i = 0; i < series->value_count; i++)
		output_missing(series->out, series->values[i].id, reason);
	output_missing(series->out, series->switches, reason);
}

void oa_series_emit_losses(const struct oa_series *series, const struct oa_sums *sums, double seconds)
{
	output_rate(series->out, series->losses, (double)sums->losses, seconds, 1);
	output_rate(series->out, series->overflows, (double)sums->overflows, seconds, 1);
}

void oa_series_emit_closed(const struct oa_series *series, enum state reason)
{
	oa_series_emit_missing(series, reason);
	output_missing(series->out, series->losses, reason);
	output_missing(series->out, series->overflows, reason);
}
