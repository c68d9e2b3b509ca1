#include "sources/gpu/nvml_probe.h"

#include "base/clock.h"
#include "sources/gpu/reader.h"

#include <stdlib.h>

static void run(void *data)
{
	struct nvml_probe *probe = data;
	const struct nvml *nvml = probe->nvml;

	if (nvml->handle(probe->index, &probe->handle) != NVML_OK ||
	    nvml->pci(probe->handle, &probe->pci) != NVML_OK) {
		probe->handle = NULL;
		return;
	}
	if (NVML_CALL(nvml->name, probe->handle, probe->name, sizeof(probe->name) - 1) != NVML_OK)
		probe->name[0] = '\0';
	if (NVML_CALL(nvml->uuid, probe->handle, probe->uuid, sizeof(probe->uuid)) != NVML_OK)
		probe->uuid[0] = '\0';
	if (NVML_CALL(nvml->driver_version, probe->driver_version, sizeof(probe->driver_version)) != NVML_OK)
		probe->driver_version[0] = '\0';
}

static void start_probe(struct nvml_probes *probes, const struct nvml *nvml, unsigned index)
{
	static const struct lane_job job = { run, free };
	struct nvml_probe *probe = malloc(sizeof(*probe));
	struct lane *lane;

	if (!probe)
		return;
	*probe = (struct nvml_probe){ nvml, index };
	lane = lane_new(LABEL_NUMBER(index), &job, probe);
	if (!lane || lane_start(lane) < 0) {
		lane_free(lane);
		return;
	}
	probes->items[probes->count].lane = lane;
	probes->items[probes->count++].probe = probe;
}

void nvml_probes_start(struct nvml_probes *probes, const struct nvml *nvml, unsigned gpu_count)
{
	for (unsigned index = 0; index < gpu_count && probes->count < GPUS_MAX; index++)
		start_probe(probes, nvml, index);
}

bool nvml_probes_take(struct nvml_probes *probes, int64_t deadline_ns, struct nvml_probe *ret)
{
	for (size_t i = 0; i < probes->count;) {
		if (!lane_wait(probes->items[i].lane, deadline_ns)) {
			i++;
			continue;
		}
		*ret = *probes->items[i].probe;
		lane_free(probes->items[i].lane);
		probes->count--;
		for (size_t k = i; k < probes->count; k++)
			probes->items[k] = probes->items[k + 1];
		if (ret->handle)
			return true;
	}
	return false;
}

size_t nvml_probes_stalled(const struct nvml_probes *probes)
{
	size_t count = 0;

	for (size_t i = 0; i < probes->count; i++)
		count += lane_duration_ns(probes->items[i].lane) > GPU_STALLED_AFTER_MS * NS_PER_MS;
	return count;
}

void nvml_probes_clear(struct nvml_probes *probes)
{
	while (probes->count > 0)
		lane_free(probes->items[--probes->count].lane);
}
