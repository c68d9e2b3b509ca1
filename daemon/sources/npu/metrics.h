/* What the source `npu` publishes. */
#pragma once

#include "model/source.h"

enum npu_metric {
	NPU_BUSY,
	NPU_MEMORY_USED,
	NPU_FREQUENCY,
	NPU_FREQUENCY_LIMIT,
	NPU_SUSPENDED,
	NPU_METRIC_COUNT,
};

extern const struct metric npu_metrics[NPU_METRIC_COUNT];
extern const struct source source_npu;
