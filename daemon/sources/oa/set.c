#include "sources/oa/set.h"

#include <ctype.h>
#include <string.h>

void oa_set_free(struct oa_set *set)
{
	if (!set)
		return;
	for (size_t i = 0; i < set->counter_count; i++) {
		oa_equation_clear(&set->counters[i].equation);
		oa_equation_clear(&set->counters[i].availability);
	}
	for (size_t i = 0; i < set->block_count; i++) {
		oa_equation_clear(&set->blocks[i].availability);
		free(set->blocks[i].registers);
	}
	free(set->counters);
	free(set->blocks);
	free(set);
}

int oa_set_find(const struct oa_set *set, const char *name)
{
	for (size_t i = 0; i < set->counter_count; i++)
		if (strcmp(set->counters[i].name, name) == 0)
			return (int)i;
	return -1;
}

static bool is_available(const struct oa_equation *availability, const struct oa_device *device)
{
	static const struct oa_sums nothing;

	return fabs(oa_value_double(oa_equation_evaluate(availability, device, &nothing, NULL))) > 0;
}

bool oa_set_program(const struct oa_set *set, const struct oa_device *device, struct oa_program *ret)
{
	struct oa_program program = { .guid = set->guid };
	size_t registers = 0;

	/* Blocks of one type are alternatives, of which the last available one counts, as in Mesa and IGT. */
	for (size_t i = 0; i < set->block_count; i++)
		if (is_available(&set->blocks[i].availability, device))
			program.blocks[set->blocks[i].type] = &set->blocks[i];
	for (size_t i = 0; i < set->block_count; i++) {
		const struct oa_block *chosen = program.blocks[set->blocks[i].type];

		if (!chosen)
			return false;
		registers += chosen->count;
	}
	if (registers == 0)
		return false;
	*ret = program;
	return true;
}

void oa_set_evaluate(const struct oa_set *set, const struct oa_device *device, const struct oa_sums *sums,
                     struct oa_value ret[static OA_COUNTERS_MAX])
{
	for (size_t i = 0; i < set->counter_count; i++) {
		const struct oa_counter *counter = &set->counters[i];
		struct oa_value value = oa_equation_evaluate(&counter->equation, device, sums, ret);

		ret[i] = counter->real ? oa_value_to_real(value) : oa_value_to_integer(value);
	}
	/* Only now, since an available counter may be worked out from one that is not. */
	for (size_t i = 0; i < set->counter_count; i++)
		if (!is_available(&set->counters[i].availability, device))
			ret[i].type = OA_UNKNOWN;
}

/*
 * Intel's unit does not tell a count from a mean: "bytes" named Throughput is a count, and "cycles" is
 * either. The degree of the equation does.
 */
struct oa_unit oa_counter_unit(const struct oa_counter *counter)
{
	static const struct {
		const char *intel, *name;
		double scale;
	} conversions[] = {
		{ "percent", "ratio", 1e-2 }, { "ns", "seconds", 1e-9 }, { "us", "seconds", 1e-6 },
		{ "hz", "hertz", 1 },         { "mhz", "hertz", 1e6 },   { "gbps", "bytes_per_second", 1e9 },
	};
	bool count = counter->equation.degree > 0;
	struct oa_unit unit = { .scale = 1, .kind = count ? OA_UNIT_COUNT : OA_UNIT_LEVEL };
	const char *name = counter->units;

	for (size_t i = 0; i < ARRAY_SIZE(conversions); i++)
		if (strcmp(counter->units, conversions[i].intel) == 0) {
			name = conversions[i].name;
			unit.scale = conversions[i].scale;
		}
	if (!count && strcmp(name, "ratio") == 0)
		unit.kind = OA_UNIT_SHARE;

	snprintf(unit.name, sizeof(unit.name), "%s%s", name, count ? "_per_second" : "");
	for (char *at = unit.name; *at; at++)
		if (!isalnum((unsigned char)*at))
			*at = '_';
	return unit;
}
