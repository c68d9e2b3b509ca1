/* Single events, which workers keep for a few seconds and hand over when root asks. */
#pragma once

#include <stdint.h>

#define EVENTS_PER_PAGE 8192
#define TRACE_NO_DEVICE UINT64_MAX

struct trace_event {
	int64_t time_ns; /* CLOCK_MONOTONIC */
	uint64_t device; /* a PCI address, as in base/pci.h, or TRACE_NO_DEVICE */
	uint32_t number;
	int32_t pid, next_pid; /* thread ids; 0 is idle */
	uint16_t cpu;
	uint8_t kind;                 /* its position in the source's `event_types` */
	char state;                   /* what the task left in: 'R' (preempted), 'S', 'D', ... */
	char name[16], next_name[16]; /* need not be terminated */
};

enum trace_field {
	TRACE_CPU = 1,
	TRACE_NEXT_TASK = 2, /* pid, next_pid and next_name */
	TRACE_LEFT_TASK = 4, /* name and state */
	TRACE_JOB = 8,       /* pid and name of a process, and in next_name a device's queue */
};

/* Which members of an event mean something, and what `events` calls them. */
struct trace_event_type {
	const char *name;
	unsigned fields;
	const char *device_key, *number_key; /* NULL where the member is unused */
	uint32_t no_number;                  /* this number is served as null */
};
