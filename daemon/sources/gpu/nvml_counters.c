#include "sources/gpu/nvml_counters.h"

#include "base/clock.h"
#include "sources/gpu/nvml_fields.h"
#include "sources/output.h"

#define PERCENT 0.01
#define KIB 1024.0
#define MIB (KIB * KIB)
#define PCIE_COVERAGE 0.02     /* the call watches the link for 20 ms, and is made once a second */
#define GPM_SPACING_MIN_MS 150 /* NVML wants more than 100 */
#define WHOLE_GPU UINT32_MAX

/* An instance has the first few. */
static const struct {
	unsigned id;
	enum gpu_metric whole;
	double scale;
	const char *label;
	enum gpu_metric of_instance;
} gpm_metrics[] = {
	{ NVML_GPM_BUSY, GPU_CORES_BUSY, PERCENT, NULL, GPU_INSTANCE_BUSY },
	{ NVML_GPM_SM_ACTIVE, GPU_EU_ACTIVE, PERCENT, NULL, GPU_INSTANCE_EU_ACTIVE },
	{ NVML_GPM_SM_OCCUPANCY, GPU_EU_OCCUPANCY, PERCENT, NULL, GPU_INSTANCE_EU_OCCUPANCY },
	{ NVML_GPM_MEMORY, GPU_MEMORY_UTILIZATION, PERCENT, NULL, GPU_INSTANCE_MEMORY_UTILIZATION },
	{ NVML_GPM_TENSOR, GPU_PIPE_ACTIVE, PERCENT, "tensor", GPU_INSTANCE_PIPE_ACTIVE },
	{ NVML_GPM_FP64, GPU_PIPE_ACTIVE, PERCENT, "fp64", GPU_INSTANCE_PIPE_ACTIVE },
	{ NVML_GPM_FP32, GPU_PIPE_ACTIVE, PERCENT, "fp32", GPU_INSTANCE_PIPE_ACTIVE },
	{ NVML_GPM_FP16, GPU_PIPE_ACTIVE, PERCENT, "fp16", GPU_INSTANCE_PIPE_ACTIVE },
	{ NVML_GPM_INTEGER, GPU_PIPE_ACTIVE, PERCENT, "integer", GPU_INSTANCE_PIPE_ACTIVE },
	{ NVML_GPM_PCIE_RECEIVED, GPU_PCIE_BYTES, MIB, "rx" },
	{ NVML_GPM_PCIE_SENT, GPU_PCIE_BYTES, MIB, "tx" },
	{ NVML_GPM_LINK_RECEIVED, GPU_LINK_BYTES, MIB, "rx" },
	{ NVML_GPM_LINK_SENT, GPU_LINK_BYTES, MIB, "tx" },
};

enum {
	INSTANCE_METRIC_COUNT = 9,
	FIRST_PCIE_METRIC = 9,
	FIRST_LINK_METRIC = 11,
};

struct reader {
	const struct nvml *nvml;
	struct nvml_device *device;
	struct gpu_figures *figures;
};

static void release_pair(struct gpm_pair *pair, const struct nvml *nvml)
{
	if (pair->older)
		(void)NVML_CALL(nvml->gpm_free, pair->older);
	if (pair->newer)
		(void)NVML_CALL(nvml->gpm_free, pair->newer);
	*pair = (struct gpm_pair){ 0 };
}

void nvml_counters_release(struct nvml_counters *counters, const struct nvml *nvml, enum state reason)
{
	release_pair(&counters->whole, nvml);
	for (size_t i = 0; i < GPU_INSTANCES_MAX; i++)
		release_pair(&counters->instances[i], nvml);
	gpu_figures_miss_all(&counters->figures, reason);
}

static int take_sample(const struct reader *reader, unsigned instance, struct nvml_gpm_sample **sample)
{
	int result = *sample ? NVML_OK : NVML_CALL(reader->nvml->gpm_new, sample);

	if (result != NVML_OK)
		return result;
	if (instance == WHOLE_GPU)
		return NVML_CALL(reader->nvml->gpm_sample, reader->device, *sample);
	return NVML_CALL(reader->nvml->gpm_instance_sample, reader->device, instance, *sample);
}

/* Takes a sample, and answers the query for the time since the last one. */
static enum state measure(const struct reader *reader, struct gpm_pair *pair, unsigned instance,
                          struct nvml_gpm_query *query)
{
	enum state reason = nvml_reason(take_sample(reader, instance, &pair->newer));
	bool has_baseline = pair->taken_ns != 0;

	pair->taken_ns = 0;
	if (reason != STATE_RUNNING)
		return reason;
	query->older = pair->older;
	query->newer = pair->newer;
	*pair = (struct gpm_pair){ query->newer, query->older, clock_now_ns(CLOCK_MONOTONIC) };
	return has_baseline ? nvml_reason(NVML_CALL(reader->nvml->gpm_metrics, query)) : STATE_PENDING;
}

/* Returns a bit for each metric that has a value, or will have one next time. */
static unsigned read_gpm(const struct reader *reader, struct gpm_pair *pair, unsigned instance)
{
	struct nvml_gpm_query query = { NVML_GPM_VERSION, instance == WHOLE_GPU ? ARRAY_SIZE(gpm_metrics)
		                                                                : INSTANCE_METRIC_COUNT };
	unsigned count = query.count, given = 0;
	enum state whole;

	/* A reading that was late can be followed by the next at once. */
	if (pair->taken_ns && clock_now_ns(CLOCK_MONOTONIC) - pair->taken_ns < GPM_SPACING_MIN_MS * NS_PER_MS)
		return UINT32_MAX;
	for (size_t i = 0; i < count; i++)
		query.metrics[i].id = gpm_metrics[i].id;
	whole = measure(reader, pair, instance, &query);
	for (size_t i = 0; i < count; i++) {
		enum state reason = whole == STATE_RUNNING ? nvml_reason(query.metrics[i].result) : whole;
		const char *number = LABEL_NUMBER(instance);
		struct gpu_figure_key key =
			instance == WHOLE_GPU
				? FIGURE(gpm_metrics[i].whole, gpm_metrics[i].label)
				: FIGURE(gpm_metrics[i].of_instance, number, gpm_metrics[i].label);

		if (reason == STATE_RUNNING)
			gpu_figures_set_roughly(reader->figures, key,
			                        query.metrics[i].value * gpm_metrics[i].scale);
		else if (gpm_metrics[i].whole == GPU_EU_ACTIVE && reason != STATE_UNSUPPORTED)
			gpu_figures_declare(reader->figures, key);
		if (reason != STATE_RUNNING)
			gpu_figures_miss(reader->figures, key, reason);
		given |= (unsigned)(reason != STATE_UNSUPPORTED) << i;
	}
	return given;
}

static void watch_pcie(const struct reader *reader, int which, const char *direction)
{
	unsigned kib_per_second = 0;
	int result = NVML_CALL(reader->nvml->pcie_kb_per_second, reader->device, which, &kib_per_second);

	if (result == NVML_OK)
		gpu_figures_estimate(reader->figures, FIGURE(GPU_PCIE_BYTES, direction), kib_per_second * KIB,
		                     PCIE_COVERAGE);
	else
		gpu_figures_miss(reader->figures, FIGURE(GPU_PCIE_BYTES, direction), nvml_reason(result));
}

static void count_link_traffic(const struct reader *reader)
{
	struct nvml_field fields[] = { { NVML_FIELD_LINK_RECEIVED_KIB, NVML_ALL_LINKS },
		                       { NVML_FIELD_LINK_SENT_KIB, NVML_ALL_LINKS } };

	nvml_fields_read(reader->nvml, reader->device, fields, ARRAY_SIZE(fields));
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		uint64_t kib = 0;
		enum state reason = nvml_field_count(&fields[i], &kib);

		gpu_figures_count(reader->figures, FIGURE(GPU_LINK_BYTES, i ? "tx" : "rx"), reason, kib, KIB);
	}
}

void nvml_counters_read(struct nvml_counters *counters, const struct nvml *nvml, struct nvml_device *device,
                        const struct gpu_layout *layout)
{
	const struct reader *reader = &(struct reader){ nvml, device, &counters->figures };
	unsigned given = 0;

	if (!counters->asked) {
		struct nvml_gpm_support support = { NVML_GPM_VERSION };
		enum state reason = nvml_reason(NVML_CALL(nvml->gpm_support, device, &support));

		counters->asked = reason == STATE_RUNNING || reason == STATE_UNSUPPORTED;
		counters->has_gpm = reason == STATE_RUNNING && support.supported;
	}
	if (counters->has_gpm)
		given = read_gpm(reader, &counters->whole, WHOLE_GPU);
	for (size_t i = 0; counters->has_gpm && i < layout->count; i++)
		read_gpm(reader, &counters->instances[i], layout->items[i].id);
	if (!(given >> FIRST_LINK_METRIC & 1))
		count_link_traffic(reader);
	if (!(given >> FIRST_PCIE_METRIC & 1)) {
		watch_pcie(reader, NVML_PCIE_RECEIVED, "rx");
		watch_pcie(reader, NVML_PCIE_SENT, "tx");
	}
}
