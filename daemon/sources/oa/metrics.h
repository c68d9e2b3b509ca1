/* What the source `oa` publishes, and its settings. */
#pragma once

#include "model/source.h"

#include <limits.h>

#define OA_NAME_MAX 128 /* of a set or a counter, with the terminator */

enum oa_metric {
	OA_EU_ACTIVE,
	OA_EU_STALL,
	OA_EU_OCCUPANCY,
	OA_BUSY,
	OA_CLOCK,
	OA_MEMORY,
	OA_SWITCHES,
	OA_VALUE,
	OA_REPORT_LOSSES,
	OA_OVERFLOWS,
	OA_METRIC_COUNT,
};

enum oa_mode {
	OA_MODE_AUTO,
	OA_MODE_ALWAYS,
	OA_MODE_ON_DEMAND,
};

struct oa_settings {
	int mode;
	int64_t hold_ms;
	char set[OA_NAME_MAX];
	char definitions[PATH_MAX];
};

extern const struct metric oa_metrics[OA_METRIC_COUNT];
extern const struct source source_oa;

enum oa_event_kind {
	EVENT_GPU_SWITCH, /* `number` is the hardware's tag for the context, UINT32_MAX when idle */
	EVENT_GPU_LOST,   /* OA reports are missing */
};
