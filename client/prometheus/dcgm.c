#include "prometheus/dcgm.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "common/xid.h"
#include "prometheus/family.h"

#define MIB (1024.0 * 1024)

/* A GPU, or one of its MIG instances, which then stand in its place. */
struct entity {
	const struct exposition_input *input;
	struct json_object *gpu, *instance;
};

struct dcgm_field {
	const char *name, *help;
	double unit; /* in the metric's own */
	const char *metric;
	const char *labels[2];   /* values that the series must have, under any label */
	const char *of_instance; /* the metric for a MIG instance. Without one, the GPU's value is repeated */
	bool counter, whole_gpu_only;
	double (*derive)(const struct entity *entity, const struct dcgm_field *field);
};

static bool has_label_value(struct json_object *entry, const char *value)
{
	for (struct member label = { 0 }; value && field_next(entry, &label);)
		if (field_is_label(label.key, label.value) &&
		    strcmp(json_object_get_string(label.value), value) == 0)
			return true;
	return !value;
}

static struct json_object *find_entry(const struct entity *entity, const char *metric,
                                      const char *const labels[2])
{
	struct json_object *entries = field_entries(entity->input->snapshot, metric);

	for (size_t i = 0; i < field_count(entries); i++) {
		struct json_object *entry = field_at(entries, i), *instance = field_get(entry, "instance");

		if (json_object_equal(field_get(entry, "gpu"), field_get(entity->gpu, "id")) &&
		    (!instance || json_object_equal(instance, field_get(entity->instance, "id"))) &&
		    has_label_value(entry, labels[0]) && has_label_value(entry, labels[1]))
			return entry;
	}
	return NULL;
}

static double gauge(const struct entity *entity, const char *metric, const char *const labels[2])
{
	struct json_object *entry = find_entry(entity, metric, labels);

	return entry ? exposition_gauge(entry, field_entries(entity->input->history, metric), &(size_t){ 0 })
	             : NAN;
}

static double plain(const struct entity *entity, const struct dcgm_field *field)
{
	return gauge(entity, entity->instance && field->of_instance ? field->of_instance : field->metric,
	             field->labels);
}

static double latest(const struct entity *entity, const struct dcgm_field *field)
{
	return field_number(find_entry(entity, field->metric, field->labels), "value");
}

static double total(const struct entity *entity, const struct dcgm_field *field)
{
	return field_number(find_entry(entity, field->metric, field->labels), "total");
}

static double free_memory(const struct entity *entity, const struct dcgm_field *field)
{
	double size =
		gauge(entity, entity->instance ? "gpu_instance_memory_total_bytes" : "gpu_memory_total_bytes",
	              field->labels);
	double reserved =
		entity->instance ? 0 : fmax(gauge(entity, "gpu_memory_reserved_bytes", field->labels), 0);
	double rest = size - reserved - plain(entity, field);

	return rest < 0 ? 0 : rest;
}

static double both_directions(const struct entity *entity, const struct dcgm_field *field)
{
	return gauge(entity, field->metric, (const char *[2]){ "rx" }) +
	       gauge(entity, field->metric, (const char *[2]){ "tx" });
}

/* DCGM gives 0 for a GPU that needs no licence too. */
static double licence(const struct entity *entity, const struct dcgm_field *field)
{
	return find_entry(entity, field->metric, field->labels) ? latest(entity, field) : 0;
}

#define COUNT .counter = true, .derive = latest

/* The defaults of its etc/default-counters.csv, and the profiling and ECC fields that are often added. */
static const struct dcgm_field fields[] = {
	{ "DEV_SM_CLOCK", "The multiprocessors' clock, in MHz.", 1e6, "gpu_shader_frequency_hertz" },
	{ "DEV_MEM_CLOCK", "The memory's clock, in MHz.", 1e6, "gpu_memory_frequency_hertz" },
	{ "DEV_MEMORY_TEMP",
	  "The memory's temperature, in degrees Celsius.",
	  1,
	  "gpu_temperature_celsius",
	  { "memory" } },
	{ "DEV_GPU_TEMP",
	  "The chip's temperature, in degrees Celsius.",
	  1,
	  "gpu_temperature_celsius",
	  { "gpu" } },
	{ "DEV_POWER_USAGE", "Power, in watts.", 1, "gpu_power_watts" },
	{ "DEV_TOTAL_ENERGY_CONSUMPTION", "Energy since hwmond started, in millijoules.", 1e-3,
	  "gpu_energy_joules_per_second", .counter = true, .derive = total },
	{ "DEV_PCIE_REPLAY_COUNTER",
	  "PCIe packets that were sent again.",
	  1,
	  "gpu_errors",
	  { "pcie" },
	  COUNT },
	{ "DEV_GPU_UTIL",
	  "Percent of the time that a kernel ran.",
	  0.01,
	  "gpu_engine_busy_ratio",
	  { "sm" },
	  .whole_gpu_only = true },
	{ "DEV_MEM_COPY_UTIL", "Percent of the time that the memory was in use.", 0.01,
	  "gpu_memory_busy_ratio", .whole_gpu_only = true },
	{ "DEV_ENC_UTIL",
	  "The video encoder's load, in percent.",
	  0.01,
	  "gpu_engine_busy_ratio",
	  { "enc" },
	  .whole_gpu_only = true },
	{ "DEV_DEC_UTIL",
	  "The video decoder's load, in percent.",
	  0.01,
	  "gpu_engine_busy_ratio",
	  { "dec" },
	  .whole_gpu_only = true },
	{ "DEV_XID_ERRORS", "The code of the latest XID error, or 0.", 1, "gpu_last_xid", .derive = latest },
	{ "DEV_FB_FREE", "Free memory, in MiB.", MIB, "gpu_memory_used_bytes",
	  .of_instance = "gpu_instance_memory_used_bytes", .derive = free_memory },
	{ "DEV_FB_USED", "Memory in use, in MiB.", MIB, "gpu_memory_used_bytes",
	  .of_instance = "gpu_instance_memory_used_bytes" },
	{ "DEV_FB_RESERVED", "Memory that the driver keeps, in MiB.", MIB, "gpu_memory_reserved_bytes",
	  .whole_gpu_only = true },
	{ "DEV_ECC_SBE_VOL_TOTAL",
	  "Corrected ECC errors since the driver loaded.",
	  1,
	  "gpu_errors",
	  { "memory", "correctable" },
	  COUNT },
	{ "DEV_ECC_DBE_VOL_TOTAL",
	  "Uncorrected ECC errors since the driver loaded.",
	  1,
	  "gpu_errors",
	  { "memory", "uncorrectable" },
	  COUNT },
	/* DCGM divides KiB by microseconds and multiplies by 1,000. It calls that rate a counter. */
	{ "DEV_NVLINK_BANDWIDTH_TOTAL", "NVLink traffic in both directions, in 1,000 KiB per second.",
	  1024000, "gpu_link_bytes_per_second", .counter = true, .derive = both_directions },
	{ "DEV_VGPU_LICENSE_STATUS", "1 if it is a virtual GPU with a licence.", 1, "gpu_licensed_ratio",
	  .derive = licence },
	{ "DEV_UNCORRECTABLE_REMAPPED_ROWS",
	  "Rows replaced after uncorrectable errors.",
	  1,
	  "gpu_remapped_rows",
	  { "uncorrectable" },
	  COUNT },
	{ "DEV_CORRECTABLE_REMAPPED_ROWS",
	  "Rows replaced after correctable errors.",
	  1,
	  "gpu_remapped_rows",
	  { "correctable" },
	  COUNT },
	{ "DEV_ROW_REMAP_FAILURE",
	  "1 if a row could not be replaced.",
	  1,
	  "gpu_memory_repair_ratio",
	  { "failed" },
	  .derive = latest },
	{ "PROF_GR_ENGINE_ACTIVE", "Share of the time with any work.", 1, "gpu_cores_busy_ratio",
	  .of_instance = "gpu_instance_busy_ratio" },
	{ "PROF_SM_ACTIVE", "Share of the multiprocessors that had work.", 1, "gpu_eu_active_ratio",
	  .of_instance = "gpu_instance_eu_active_ratio" },
	{ "PROF_SM_OCCUPANCY", "Share of the slots that held a warp.", 1, "gpu_eu_occupancy_ratio",
	  .of_instance = "gpu_instance_eu_occupancy_ratio" },
	{ "PROF_PIPE_TENSOR_ACTIVE",
	  "Share of the time with tensor work.",
	  1,
	  "gpu_pipe_active_ratio",
	  { "tensor" },
	  "gpu_instance_pipe_active_ratio" },
	{ "PROF_DRAM_ACTIVE", "Share of the memory's bandwidth in use.", 1, "gpu_memory_utilization_ratio",
	  .of_instance = "gpu_instance_memory_utilization_ratio" },
	{ "PROF_PCIE_TX_BYTES",
	  "Bytes per second sent over PCIe.",
	  1,
	  "gpu_pcie_bytes_per_second",
	  { "tx" } },
	{ "PROF_PCIE_RX_BYTES",
	  "Bytes per second received over PCIe.",
	  1,
	  "gpu_pcie_bytes_per_second",
	  { "rx" } },
};

/* NVML writes a PCI address in capitals, with eight digits for the domain. */
static struct json_object *set_bus_id(struct json_object *labels, const char *address)
{
	char text[48], *rest;
	unsigned long domain = strtoul(address, &rest, 16);

	snprintf(text, sizeof(text), "%08lX%s", domain, rest);
	for (char *at = text; *at; at++)
		*at = (char)toupper((unsigned char)*at);
	return field_set_string(labels, "pci_bus_id", text);
}

static struct json_object *labels_of(const struct entity *entity)
{
	struct json_object *labels;
	char device[32];

	snprintf(device, sizeof(device), "nvidia%lld", (long long)field_integer(entity->gpu, "index", 0));
	labels = field_set_string(NULL, "gpu", device + strlen("nvidia"));
	field_set_string(labels, "UUID", field_string(entity->gpu, "uuid", ""));
	set_bus_id(labels, field_string(entity->gpu, "id", ""));
	field_set_string(labels, "device", device);
	field_set_string(labels, "modelName", field_string(entity->gpu, "name", ""));
	if (entity->instance) {
		field_set_string(labels, "GPU_I_PROFILE", field_string(entity->instance, "profile", ""));
		field_set_string(labels, "GPU_I_ID", field_string(entity->instance, "id", ""));
	}
	field_set_string(labels, "Hostname", field_string(entity->input->hello, "host", ""));
	return field_set_string(labels, "DCGM_FI_DRIVER_VERSION",
	                        field_string(entity->gpu, "driver_version", ""));
}

static void write_entity(struct family *family, const struct dcgm_field *field, const struct entity *entity)
{
	double value = (field->derive ?: plain)(entity, field) / field->unit;
	AUTO_JSON struct json_object *labels = NULL;
	char code[24];

	if (isnan(value) || (entity->instance && field->whole_gpu_only))
		return;
	/* Of the device's own fields, DCGM holds only the power as a fraction. */
	if (strcmp(field->metric, "gpu_power_watts") != 0 && strncmp(field->name, "DEV", 3) == 0)
		value = round(value);
	labels = labels_of(entity);
	if (strcmp(field->metric, "gpu_last_xid") == 0) {
		snprintf(code, sizeof(code), "%.0f", value);
		field_set_string(labels, "err_code", code);
		field_set_string(labels, "err_msg", xid_meaning(strtoul(code, NULL, 10)));
	}
	write_sample(family, labels, value);
}

void dcgm_write(FILE *out, const struct exposition_input *input, struct json_object *topology)
{
	struct json_object *gpus = field_array(topology, "gpus");

	for (const struct dcgm_field *field = fields; field < fields + ARRAY_SIZE(fields); field++) {
		struct family family = { out, .type = field->counter ? "counter" : "gauge",
			                 .help = field->help };

		snprintf(family.name, sizeof(family.name), "DCGM_FI_%s", field->name);
		for (size_t i = 0; i < field_count(gpus); i++) {
			struct json_object *gpu = field_at(gpus, i),
					   *instances = field_array(gpu, "instances");

			for (size_t k = 0; field_get(gpu, "uuid") && (k == 0 || k < field_count(instances));
			     k++)
				write_entity(&family, field,
				             &(struct entity){ input, gpu, field_at(instances, k) });
		}
	}
}
