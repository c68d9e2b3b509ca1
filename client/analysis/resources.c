#include "analysis/resources.h"

#include <string.h>

#include "analysis/fetch.h"
#include "base/report.h"

/* Queues grow long before a wire is full. */
#define LIMIT_BANDWIDTH 0.7

// clang-format off
const struct resource resources[RESOURCE_COUNT] = {
	[RESOURCE_DRAM] = {
		"dram", { "dram_utilization_ratio", FOLD_MAX }, { "socket" }, "dram_bytes_per_second", LIMIT_BANDWIDTH,
		/* An estimated peak is only the busiest second seen, which an idle machine reaches too. */
		.if_guessed = "The DRAM's limit is unknown until uncore.dram_peak is set in hwmond.conf.",
		.label = "DRAM", .title = "DRAM, socket", .phrase = "DRAM of socket", .noun = "socket",
		.measure = "of its peak", .advice = "more threads there will not help",
	},
	[RESOURCE_LINKS] = {
		"upi", { "upi_utilization_ratio", FOLD_MAX }, { "socket" }, "upi_bytes_per_second", LIMIT_BANDWIDTH,
		.label = "socket link", .title = "Links from socket", .phrase = "A link from socket",
		.noun = "from socket", .measure = "of its capacity", .advice = "check NUMA placement",
	},
	[RESOURCE_PCIE] = {
		"pcie", { "pcie_utilization_ratio", FOLD_MAX }, { "socket", "stack" }, "pcie_bytes_per_second",
		LIMIT_BANDWIDTH,
		.label = "PCIe", .title = "PCIe, stack", .phrase = "PCIe stack", .noun = "stack",
		.measure = "of its capacity", .advice = "its devices cannot be fed much faster",
	},
	[RESOURCE_FABRIC] = {
		"fabric", { "fabric_utilization_ratio", FOLD_MAX }, { "device", "port" }, "fabric_bytes_per_second",
		LIMIT_FULL,
		.label = "fabric", .title = "Fabric port", .phrase = "Fabric port", .noun = "port",
		.measure = "of its rate", .advice = "messages queue for the link",
	},
	[RESOURCE_GPU] = {
		"gpu", { "gpu_busy_ratio", FOLD_MAX }, { "gpu" }, .limit = LIMIT_FULL,
		.label = "GPU", .title = "GPU", .phrase = "GPU",
		.measure = "busy", .advice = "the GPU sets the pace",
	},
	[RESOURCE_NPU] = {
		"npu", { "npu_busy_ratio", FOLD_MAX }, { "npu" }, .limit = LIMIT_FULL,
		.label = "NPU", .title = "NPU", .phrase = "NPU",
		.measure = "busy", .advice = "the NPU sets the pace",
	},
	[RESOURCE_CPUS] = {
		"cpu_logical", { "cpu_logical_busy_ratio", FOLD_MEAN }, .limit = LIMIT_FULL,
		.label = "CPU", .title = "Logical CPUs", .phrase = "CPUs",
		.measure = "busy", .advice = "the machine has no CPU to spare",
	},
	[RESOURCE_CORES] = {
		"cpu_physical", { "cpu_physical_busy_ratio", FOLD_MEAN }, .limit = LIMIT_FULL,
		.adds_nothing_to = &resources[RESOURCE_CPUS],
		.label = "cores", .title = "Physical cores", .phrase = "Physical cores",
		.measure = "busy", .advice = "only second hardware threads are left",
	},
	[RESOURCE_IO] = {
		"io_stall", { "pressure_stall_ratio", FOLD_MAX, "resource", "io" }, .limit = 0.2,
		.label = "I/O", .title = "Stalled on I/O", .phrase = "I/O stalls", .noun = "tasks stalled",
		.measure = "of the time", .advice = "tasks wait for storage",
	},
	[RESOURCE_MEMORY] = {
		"memory_stall", { "pressure_stall_ratio", FOLD_MAX, "resource", "memory" }, .limit = 0.1,
		.label = "free memory", .title = "Stalled on free memory", .phrase = "Memory stalls",
		.noun = "tasks stalled", .measure = "of the time", .advice = "the machine is short of memory",
	},
	[RESOURCE_STEAL] = {
		"steal", { "cpu_mode_ratio", FOLD_MEAN, "mode", "steal" }, .limit = 0.1,
		.label = "hypervisor", .title = "Stolen by the hypervisor", .phrase = "Stolen time", .noun = "it took",
		.measure = "of CPU time", .advice = "the host gives this virtual machine too little CPU",
	},
};
// clang-format on

static void add_instance(struct instance *instance, const struct resource *resource, const char *first,
                         const char *second)
{
	*instance = (struct instance){ resource, .load = resource->load };
	snprintf(instance->subject, sizeof(instance->subject), "%s%s%s", first ?: "", second ? "/" : "",
	         second ?: "");
	if (first)
		instance->load = (struct pick){ resource->load.metric, resource->load.fold,
			                        resource->subjects[0], first,
			                        resource->subjects[1], second };
	instance->traffic = instance->load;
	instance->traffic.metric = resource->traffic;
	instance->traffic.fold = FOLD_SUM;
}

struct instance *resource_instances(const struct resource *resource, const struct series_cache *cache,
                                    int *ret_count)
{
	const char *metric =
		cache_family(cache, resource->traffic)->count ? resource->traffic : resource->load.metric;
	int most = resource->subjects[0] ? (int)cache_family(cache, metric)->count : 1, count = 0,
	    first_count;
	struct instance *instances = must(calloc(most + 1, sizeof(*instances)));
	AUTO_FREE const char **firsts = must(calloc(2 * (size_t)most + 1, sizeof(*firsts)));
	const char **seconds = firsts + most;

	first_count = resource->subjects[0]
	                      ? cache_labels(cache, PICK(metric), resource->subjects[0], firsts, most)
	                      : cache_read(cache, resource->load, COLUMN_NOW).parts > 0;
	for (int f = 0; f < first_count; f++) {
		struct pick within = { metric, FOLD_SUM, resource->subjects[0], firsts[f] };
		int second_count = resource->subjects[1]
		                           ? cache_labels(cache, within, resource->subjects[1], seconds, most)
		                           : 1;

		for (int s = 0; s < second_count; s++)
			add_instance(&instances[count++], resource, firsts[f], seconds[s]);
	}
	*ret_count = count;
	return instances;
}

bool instance_is_guessed(const struct instance *instance, struct span span)
{
	return instance->resource->if_guessed && span_reading(span, instance->load).estimate;
}

struct json_object *resources_add_patterns(struct json_object *params)
{
	for (const struct resource *resource = resources; resource < resources + RESOURCE_COUNT; resource++)
		params = fetch_add_pick(params, resource->load);
	return params;
}

struct json_object *resources_to_json(void)
{
	struct json_object *table = NULL;

	for (const struct resource *resource = resources; resource < resources + RESOURCE_COUNT; resource++) {
		struct json_object *row = field_set_string(NULL, "metric", resource->load.metric);

		field_set_string(row, "fold", resource->load.fold == FOLD_MAX ? "max" : "mean");
		field_set_number(row, "limit", resource->limit);
		field_set_bool(row, "needs_capacity", resource->if_guessed);
		if (resource->if_guessed)
			field_set_string(row, "if_guessed", resource->if_guessed);
		field_set_string(row, "measure", resource->measure);
		field_set_string(row, "advice", resource->advice);
		table = field_set(table, resource->name, row);
	}
	return table;
}
