#include "model/possible.h"

#include <hwmond/cleanup.h>
#include <string.h>

static const struct {
	const char *unit;
	struct range range;
} units[] = {
	/* Sensors are made for this range. Unconnected ones read -62, -128, -273.15, 216 or 255. */
	{ "celsius", { -55, 150 } }, { "ratio", { 0, 1, .slack = 0.25 } },
	{ "hertz", { 0, 20e9 } },    { "watts", { 0, 30000 } },
	{ "rpm", { 0, 50000 } },     { "lanes", { 0, 32 } },
	{ "bytes", { 0, 0x1p56 } },  { "instructions_per_cycle", { 0, 32 } },
};

/* No count or rate is negative or this large, but the difference of two unrelated 64-bit counters is. */
static const struct range any_unit = { 0, 1e16 };

struct range possible_range(const struct metric *metric)
{
	if (metric->possible.lowest < metric->possible.highest)
		return metric->possible;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (strcmp(metric->unit, units[i].unit) == 0)
			return units[i].range;
	return any_unit;
}

bool possible_value(struct range range, double *value)
{
	if (!(*value >= range.lowest - range.slack && *value <= range.highest + range.slack))
		return false;
	*value = fmin(fmax(*value, range.lowest), range.highest);
	return true;
}
