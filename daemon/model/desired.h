/* All that ever goes down to a privileged worker: numbers, of a fixed size, which the worker clamps. */
#pragma once

#include <stdint.h>

#define GPUS_MAX 32

struct desired_gpu {
	uint64_t address; /* as in base/pci.h */
	uint32_t in_use;  /* gpu_busy_ratio showed real work in the last second */
	uint32_t oa_set;  /* 0, or 1 + the position in this GPU's `oa.sets` in the topology, as root chose */
};

struct desired {
	uint64_t generation;    /* acknowledged once it is in force */
	int64_t period_from_ms; /* the whole second from which period_ms applies */
	uint32_t period_ms;
	uint32_t paused;  /* one bit for each source */
	uint32_t watched; /* the same: a monitor or root is watching that source's metrics */
	uint32_t gpu_count;
	struct desired_gpu gpus[GPUS_MAX];
	uint64_t events_request; /* each new number asks for one page of events */
	int64_t events_since_ns, events_until_ns;
};
