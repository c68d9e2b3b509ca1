/* The perf PMUs of i915 and xe, which count each engine's load whoever causes it. */
#pragma once

#include "base/cpuset.h"
#include "sources/gpu/drm_card.h"
#include "sources/gpu/figures.h"
#include "sources/pmu/perf.h"

#define INTEL_PMU_GROUPS_MAX 3
#define INTEL_PMU_EVENTS_MAX (INTEL_PMU_GROUPS_MAX * PERF_GROUP_MAX)

struct intel_pmu_event {
	enum gpu_metric metric;
	double scale; /* from counts per second to the metric's unit */
	char engine[GPU_LABEL_MAX];
	enum engine_class class;
};

/* A zeroed one is closed. */
struct intel_pmu {
	bool xe; /* events then come in pairs: an engine's active ticks, and its total ticks */
	bool has_baseline;
	unsigned count;
	struct intel_pmu_event events[INTEL_PMU_EVENTS_MAX];
	struct perf_group groups[INTEL_PMU_GROUPS_MAX];
};

/*
 * Opens the events, which count from then on. -ENOENT: this kernel has no PMU for the card. -EACCES: denied.
 * -EXDEV: reading it would interrupt an excluded CPU.
 * i915's PMU leaves the GPU alone. While xe's is open, the GPU neither suspends nor enters RC6.
 */
int intel_pmu_open(struct intel_pmu *pmu, int root_fd, const struct drm_card *card,
                   const struct cpuset *excluded);
void intel_pmu_close(struct intel_pmu *pmu);

static inline bool intel_pmu_is_open(const struct intel_pmu *pmu)
{
	return pmu->count > 0;
}

/* -EAGAIN if this only set the baseline. After any other error, close it. */
int intel_pmu_read(struct intel_pmu *pmu, struct gpu_figures *figures);

/* Intel's short name for the engines of a class: "rcs". */
const char *intel_engine_prefix(enum engine_class class);
