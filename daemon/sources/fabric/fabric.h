/* The source `fabric`: the ports of InfiniBand, RoCE, iWARP, EFA and Omni-Path adapters. */
#pragma once

#include "sources/sampler.h"
#include "sources/system/patterns.h"

#define FABRIC_PORTS_MAX 256

enum fabric_metric {
	FABRIC_BYTES,
	FABRIC_PACKETS,
	FABRIC_UTILIZATION,
	FABRIC_CAPACITY,
	FABRIC_UP,
	FABRIC_WAITS,
	FABRIC_NOTICES,
	FABRIC_ERRORS,
	FABRIC_METRIC_COUNT,
};

struct fabric_settings {
	char ignore_devices[PATTERNS_TEXT_MAX];
};

extern const struct source source_fabric;
extern const struct sampler sampler_fabric;
