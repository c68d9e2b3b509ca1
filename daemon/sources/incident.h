/*
 * How any sampler adds to the table `incidents`, from `open`, `sample` or a callback, but not from a lane.
 * The server stamps each incident with its second, and folds those that differ in nothing but their count.
 * So report every time, and keep figures that change out of the detail.
 */
#pragma once

#include "common/tables/incidents.h"
#include "sources/output.h"

#include <sys/types.h>

struct incident {
	enum incident_kind kind;
	enum incident_severity severity;
	const char *device; /* as metrics label it. Anyone may see a device's incidents */
	uint64_t count;     /* for 0 nothing is reported */
};

/* incident_report(out, (struct incident){ INCIDENT_GPU_XID, SEVERITY_ERROR, gpu, 1 }, "XID %u", xid) */
void incident_report(struct output *out, struct incident incident, const char *detail_format, ...)
	PRINTF_LIKE(3, 4);

/* Whom the kernel killed. Unknown is NULL, or NAN. */
struct incident_victim {
	const char *workload_cgroup, *workload, *name;
	double audience; /* UID_HOST for anyone, NAN for those who see all processes */
	double uid, pid;
};

void incident_report_victim(struct output *out, struct incident incident,
                            const struct incident_victim *victim, const char *detail);

/* A count of errors that a device or the kernel keeps. Start with a zeroed one. */
struct error_counter {
	uint64_t last;
	bool known;
};

/* The errors since the last reading, for an incident's `count`. 0 for the first one, and after a reset. */
uint64_t error_counter_rise(struct error_counter *counter, uint64_t now);
