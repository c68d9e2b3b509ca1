/* Publishes the figures of one GPU as the series of one source. */
#pragma once

#include "sources/gpu/figures.h"
#include "sources/sampler.h"

/* It needs only `gpu` to be set. */
struct gpu_series {
	const char *gpu;
	struct output *out; /* NULL while the source is closed */
	struct gpu_figures latest;
	struct {
		int id;
		uint32_t serial; /* that of its figure; 0 while it has no series */
		bool estimate;
	} items[GPU_FIGURES_MAX];
};

/* The source has opened, or with NULL closed. */
void gpu_series_attach(struct gpu_series *series, struct output *out);

/* Copies the figures, and declares and retires series to match. */
void gpu_series_take(struct gpu_series *series, const struct gpu_figures *figures);

void gpu_series_emit(const struct gpu_series *series, const struct tick *tick, bool stalled);
void gpu_series_retire(struct gpu_series *series);
