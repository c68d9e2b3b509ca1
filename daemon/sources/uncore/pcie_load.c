#include "sources/uncore/pcie_load.h"

#include "base/array.h"
#include "sources/uncore/uncore.h"

#include <string.h>

static bool is_traffic(const struct plan_series *series)
{
	return series->state != STATE_ABSENT && strcmp(series->metric->name, "pcie_bytes_per_second") == 0;
}

static bool is_same_stack(const struct plan_series *one, const struct plan_series *other)
{
	return strcmp(plan_label(one, "socket"), plan_label(other, "socket")) == 0 &&
	       strcmp(plan_label(one, "stack"), plan_label(other, "stack")) == 0;
}

static void open_stack(struct pcie_stack *stack, const struct counters *counters, size_t first)
{
	const struct plan_series *series = &counters->plan.series[first];

	*stack = (struct pcie_stack){ .first = first, .capacity = NAN };
	uncore_root_bus(counters, series, stack->root_bus);
	for (int way = 0; way < PCIE_WAY_COUNT; way++)
		stack->series[way] =
			output_series(counters->out, source_metric(&source_uncore, "pcie_utilization_ratio"),
		                      LABELS(plan_label(series, "socket"), plan_label(series, "stack"),
		                             pcie_way_name(way)));
}

int pcie_load_open(struct pcie_load *load, const struct counters *counters)
{
	const struct plan_series *series = counters->plan.series;
	struct pcie_stack *stack = NULL;

	for (size_t i = 0; i < counters->plan.series_count; i++) {
		int way = is_traffic(&series[i]) ? pcie_way_of(plan_label(&series[i], "direction")) : -1;

		if (way < 0)
			continue;
		if (!stack || !is_same_stack(&series[stack->first], &series[i])) {
			if (ARRAY_RESERVE(load->stacks, load->capacity, load->count + 1) < 0)
				return -ENOMEM;
			stack = &load->stacks[load->count++];
			open_stack(stack, counters, i);
		}
		stack->end = i + 1;
		if (series[i].estimate)
			output_estimate(counters->out, stack->series[way]);
	}
	return 0;
}

static double find_capacity(const struct pcie_health *health, const char *root_bus)
{
	AUTO_FREE struct pcie_function *functions = calloc(health->count + 1, sizeof(*functions));
	size_t count = 0;

	for (size_t i = 0; functions && i < health->count; i++) {
		const struct pcie_device *device = &health->devices[i];

		if (strcmp(device->place.root_bus, root_bus) == 0)
			functions[count++] = (struct pcie_function){ device->place.id, device->place.parent,
				                                     device->most };
	}
	return count > 0 ? pcie_capacity(functions, count) : NAN;
}

static void sample_way(const struct pcie_stack *stack, const struct counters *counters, int way,
                       double seconds)
{
	struct plan_sum traffic = PLAN_SUM_EMPTY;

	for (size_t i = stack->first; i < stack->end; i++) {
		const struct plan_series *series = &counters->plan.series[i];

		if (is_traffic(series) && pcie_way_of(plan_label(series, "direction")) == way)
			plan_sum_add(&traffic, series);
	}
	if (isnan(stack->capacity))
		traffic.state = stack->root_bus[0] ? STATE_ABSENT : STATE_UNSUPPORTED;
	seconds *= traffic.coverage;
	if (traffic.state == STATE_RUNNING)
		output_ratio(counters->out, stack->series[way], traffic.value * seconds,
		             stack->capacity * seconds, traffic.coverage);
	else
		output_missing(counters->out, stack->series[way], traffic.state);
}

void pcie_load_sample(struct pcie_load *load, const struct counters *counters,
                      const struct pcie_health *health, const struct tick *tick)
{
	for (size_t i = 0; i < load->count; i++) {
		struct pcie_stack *stack = &load->stacks[i];

		if (load->links_seen != health->link_changes)
			stack->capacity = find_capacity(health, stack->root_bus);
		for (int way = 0; way < PCIE_WAY_COUNT; way++)
			sample_way(stack, counters, way, (double)tick->elapsed_ns / NS_PER_S);
	}
	load->links_seen = health->link_changes;
}

void pcie_load_close(struct pcie_load *load)
{
	free(load->stacks);
	*load = (struct pcie_load){ 0 };
}
