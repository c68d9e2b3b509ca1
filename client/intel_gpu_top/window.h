/* One GPU's figures in intel_gpu_top's units, averaged over the samples since the last output. */
#pragma once

#include "base/field.h"

#define IGT_ENGINES_MAX 32
#define IGT_CLASS_COUNT 5

enum igt_figure {
	IGT_REQUESTED_MHZ,
	IGT_ACTUAL_MHZ,
	IGT_INTERRUPTS,
	IGT_RC6_PERCENT,
	IGT_GPU_WATTS,
	IGT_PACKAGE_WATTS,
	IGT_READ_MIB,
	IGT_WRITTEN_MIB,
	IGT_BUSIEST_PERCENT,
	IGT_FIGURE_COUNT,
};

enum igt_engine_figure {
	IGT_BUSY,
	IGT_SEMA,
	IGT_WAIT,
	IGT_ENGINE_FIGURE_COUNT,
};

struct igt_mean {
	bool exists; /* the daemon has the series, with or without a value */
	unsigned count;
	double sum;
};

struct igt_engine {
	char label[32];
	unsigned class; /* a position in igt_classes */
	struct igt_mean figures[IGT_ENGINE_FIGURE_COUNT];
};

/* A zeroed one is empty. */
struct igt_window {
	struct igt_mean figures[IGT_FIGURE_COUNT];
	size_t engine_count;
	struct igt_engine engines[IGT_ENGINES_MAX]; /* sorted by class, then by label */
};

struct igt_class {
	const char *label, *name, *short_name;
};

extern const struct igt_class igt_classes[IGT_CLASS_COUNT];

/* Adds the metrics that a window needs to the parameters of a request. None of them starts OA. */
struct json_object *igt_window_request(struct json_object *params);

void igt_window_add(struct igt_window *window, struct json_object *snapshot, struct json_object *gpu);

/* NAN if no sample had a value. */
double igt_mean_value(const struct igt_mean *mean);

/* Whether the GPU stayed out of RC6 for longer than its load explains. */
bool igt_window_held_awake(const struct igt_window *window);

/* Puts the time that the busiest engine had no work in place of the RC6 residency. */
void igt_window_idle_from_load(struct igt_window *window);
