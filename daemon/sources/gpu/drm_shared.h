/* What the DRM worker learns and makes while it is still root. */
#pragma once

#include "sources/gpu/job_trace.h"

struct drm_shared {
	bool nvml_runs;         /* NVIDIA's cards have a worker of their own */
	bool knows_kernel_pids; /* the pids in KFD's files and in traces are those of /proc, and are wanted */
	struct job_trace trace;
};
