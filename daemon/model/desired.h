/* All that ever goes down to a privileged worker: numbers, of a fixed size, which the worker clamps. */
#pragma once

#include <stdint.h>

#define DESIRED_DEVICES_MAX 256
#define DESIRED_CALLERS_MAX 32

enum device_use {
	USE_NONE,
	USE_SEEN,   /* the metric of the source's `demand` reached its threshold in the last second */
	USE_HIDDEN, /* it has no value, for the reason that the `demand` names: work may be running */
};

struct desired_device {
	uint64_t address; /* as in base/pci.h */
	uint32_t use;
	uint32_t choice; /* 0, or 1 + the position of what root chose among the options in the topology */
};

/* A process that has connected to the server. Each new serial asks where it is. */
struct desired_caller {
	uint32_t serial;
	int32_t pid;
};

struct desired {
	uint64_t generation;    /* acknowledged once it is in force */
	int64_t period_from_ms; /* the whole second from which period_ms applies */
	uint32_t period_ms;
	uint32_t paused;   /* one bit for each source */
	uint32_t watched;  /* the same: a monitor or root is watching that source's metrics */
	uint32_t detailed; /* the same: someone is listing the details of that source's table */
	uint32_t device_count;
	uint32_t unused; /* in place of padding: the struct is compared whole */
	/* For the one source of a role that has a demand. */
	struct desired_device devices[DESIRED_DEVICES_MAX];
	uint64_t events_request; /* each new number asks for one page of events */
	int64_t events_since_ns, events_until_ns;
	struct desired_caller callers[DESIRED_CALLERS_MAX]; /* for a source that `locates_callers` */
};
