/* The events that the administrator names in the settings: libpfm4's names, and perf's PMU/TERMS/. */
#pragma once

#include "sources/pmu/plan.h"
#include "sources/pmu/settings.h"

#include <perfmon/pfmlib.h>

/* libpfm4 is loaded only on demand: relocating its tables dirties 1 MiB, which most machines never use. */
struct named_library {
	__typeof__(pfm_get_os_event_encoding) *encode;
	__typeof__(pfm_strerror) *explain;
	bool loaded;
	const char *problem;
};

struct named_event {
	char name[LABEL_VALUE_MAX];
	const char *problem; /* why it is in no PMU's plan, or NULL */
	bool from_library;
	struct pmu_event event; /* as libpfm4 encoded it */
};

struct named_events {
	struct named_event events[NAMED_EVENTS_MAX];
	size_t count;
};

/* Loads libpfm4 if this list needs it. Call it before the sandbox closes. */
void named_library_prepare(struct named_library *library, const char *list);

/*
 * Adds a series of `metric` for each event, whose last label is the event's name. The events of one PMU
 * share a group. Returns 0, -E2BIG or -ENOMEM: an event that cannot be encoded only gets a `problem`.
 */
int named_events_plan(const char *list, const struct named_library *library, const struct metric *metric,
                      const struct machine *machine, struct plan *plan, struct named_events *ret);
