#include "sources/gpu/nvml_mig.h"

#include "sources/gpu/nvml_fields.h"
#include "sources/gpu/nvml_figures.h"
#include "sources/output.h"

#include <ctype.h>

/* The name ends in "MIG 3g.40gb", or in "MIG 1c.3g.40gb" for a part of that instance. */
static void read_profile(const struct nvml *nvml, struct nvml_device *handle, struct gpu_instance *instance)
{
	char name[128] = "";
	const char *profile, *unit;

	if (NVML_CALL(nvml->name, handle, name, sizeof(name) - 1) != NVML_OK ||
	    !(profile = strstr(name, "MIG ")))
		return;
	unit = profile += strlen("MIG ");
	while (isdigit((unsigned char)*unit))
		unit++;
	snprintf(instance->profile, sizeof(instance->profile), "%s",
	         strncmp(unit, "c.", 2) ? profile : unit + 2);
}

static void add_device(struct nvml_mig *mig, const struct nvml *nvml, struct nvml_device *handle,
                       unsigned slices)
{
	struct gpu_layout *layout = &mig->layout;
	struct nvml_attributes attributes = { 0 };
	size_t position = 0;
	unsigned id;

	if (NVML_CALL(nvml->instance_id, handle, &id) != NVML_OK)
		return;
	while (position < layout->count && layout->items[position].id != id)
		position++;
	if (position == GPU_INSTANCES_MAX)
		return;
	if (position == layout->count) {
		layout->items[layout->count++].id = id;
		read_profile(nvml, handle, &layout->items[position]);
	}
	if (NVML_CALL(nvml->attributes, handle, &attributes) != NVML_OK)
		attributes = (struct nvml_attributes){ 0 };
	layout->items[position].compute_units += attributes.multiprocessors;
	mig->shares[position] =
		attributes.instance_slices ? (double)attributes.instance_slices / slices : NAN;
	mig->devices[mig->device_count].handle = handle;
	mig->devices[mig->device_count++].instance_id = id;
}

/* A GPU can have as many instances as it has slices. Their numbers have gaps. */
static int list_devices(struct nvml_mig *mig, const struct nvml *nvml, struct nvml_device *device)
{
	unsigned mode = 0, pending_mode, slices = 0;
	int result = NVML_CALL(nvml->mig_mode, device, &mode, &pending_mode);

	if (result != NVML_OK || mode != NVML_MIG_ON)
		return nvml_reason(result) == STATE_UNSUPPORTED ? NVML_OK : result;
	snprintf(mig->layout.partitioning, sizeof(mig->layout.partitioning), "MIG");
	result = NVML_CALL(nvml->mig_devices_max, device, &slices);
	for (unsigned index = 0; result == NVML_OK && index < slices && index < NVML_MIG_DEVICES_MAX;
	     index++) {
		struct nvml_device *handle;

		if (NVML_CALL(nvml->mig_handle, device, index, &handle) == NVML_OK)
			add_device(mig, nvml, handle, slices);
	}
	return result;
}

bool nvml_mig_read(struct nvml_mig *mig, const struct nvml *nvml, struct nvml_device *device,
                   struct gpu_figures *figures)
{
	struct nvml_mig found = { 0 };
	int result = list_devices(&found, nvml, device);
	bool changed = gpu_layouts_differ(&found.layout, &mig->layout);

	if (result != NVML_OK) {
		mig->device_count = 0;
		gpu_figures_miss_metric(figures, GPU_INSTANCE_MEMORY_USED, nvml_reason(result));
		return false;
	}
	*mig = found;
	if (changed)
		gpu_figures_drop_instances(figures);
	for (size_t i = 0; i < mig->device_count; i++) {
		const char *instance = LABEL_NUMBER(mig->devices[i].instance_id);
		struct nvml_memory_v2 memory;
		enum state reason = nvml_reason(nvml_memory_read(nvml, mig->devices[i].handle, &memory));

		gpu_figures_declare(figures, FIGURE(GPU_INSTANCE_MEMORY_USED, instance));
		gpu_figures_take(figures, FIGURE(GPU_INSTANCE_MEMORY_USED, instance), reason,
		                 (double)memory.used);
		gpu_figures_take(figures, FIGURE(GPU_INSTANCE_MEMORY_TOTAL, instance), reason,
		                 (double)memory.total);
	}
	return changed;
}
