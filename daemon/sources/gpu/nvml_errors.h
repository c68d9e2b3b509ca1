/* An NVIDIA GPU's errors: the driver's XIDs, the counts of ECC and link errors, and the memory's repairs. */
#pragma once

#include "sources/gpu/figures.h"
#include "sources/gpu/nvml.h"

#define NVML_XID_KINDS_MAX 32 /* further codes count as NVML_XID_UNKNOWN */

/* A zeroed one is ready. */
struct nvml_errors {
	struct nvml_event_set *events; /* NULL until the GPU is registered */
	bool lacks_events;
	unsigned last_xid;
	size_t xid_count;
	struct {
		unsigned code;
		uint64_t count;
	} xids[NVML_XID_KINDS_MAX];
	int64_t repairs_due_ns;
};

/* Call it once a second. The driver keeps XIDs in between, but none from before the first call. */
void nvml_errors_read(struct nvml_errors *errors, const struct nvml *nvml, struct nvml_device *device,
                      struct gpu_figures *figures);

/* Before NVML is shut down. The counts stay. */
void nvml_errors_release(struct nvml_errors *errors, const struct nvml *nvml);
