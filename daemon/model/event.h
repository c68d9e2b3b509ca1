/* Single events, which workers keep for a few seconds and hand over when root asks. */
#pragma once

#include <stdint.h>

#define EVENTS_PER_PAGE 8192

enum event_kind {
	EVENT_SWITCH,     /* cpu, pid, name, state, next_pid, next_name. Pids are thread ids; 0 is idle */
	EVENT_WAKEUP,     /* cpu and pid of the waker; next_pid and next_name of the woken */
	EVENT_LOST,       /* cpu; `number` events before this one are missing (0: an unknown number) */
	EVENT_THROTTLED,  /* tracing stops here, to keep its budget */
	EVENT_RESUMED,    /* and starts again */
	EVENT_GPU_SWITCH, /* gpu; `number` is the hardware's tag for the context, UINT32_MAX when idle */
	EVENT_GPU_LOST,   /* gpu; OA reports are missing */
	EVENT_KIND_COUNT,
};

struct event {
	int64_t time_ns; /* CLOCK_MONOTONIC */
	uint64_t gpu;    /* a PCI address, as in base/pci.h */
	uint32_t number;
	int32_t pid, next_pid;
	uint16_t cpu;
	uint8_t kind;
	char state;                   /* what the task left in: 'R' (preempted), 'S', 'D', ... */
	char name[16], next_name[16]; /* need not be terminated */
};
