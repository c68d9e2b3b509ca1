/*
 * The latest figures of one GPU. Readers fill them in at their own pace, and every tick emits them all, so a
 * figure that is read once a second, or not at all while an idle GPU rests, repeats its last reading.
 */
#pragma once

#include "sources/gpu/metrics.h"
#include "sources/sampler.h"

#define GPU_FIGURES_MAX 160
#define GPU_LABEL_MAX 32

/* No reading is repeated for longer than this. It outlasts the rest of an i915 GPU. */
#define GPU_FIGURE_LIFE_MS 15000

/* A metric and its labels after `gpu`: FIGURE(GPU_BUSY), FIGURE(GPU_ENGINE_BUSY, "rcs0", "render"). */
struct gpu_figure_key {
	enum gpu_metric metric;
	const char *first, *second;
};

#define FIGURE(...) ((struct gpu_figure_key){ __VA_ARGS__ })

struct gpu_figure {
	enum gpu_metric metric;
	char labels[2][GPU_LABEL_MAX];
	int series;
	enum state reason; /* STATE_RUNNING if there is a value */
	double value;      /* for a rate, per second */
	double coverage;
	int64_t read_ns;
	bool estimate;
};

struct gpu_figures {
	struct output *out;
	char gpu[GPU_ID_MAX];
	int64_t now_ns; /* the caller sets it before each round of readings */
	size_t count;
	struct gpu_figure items[GPU_FIGURES_MAX];
};

enum gpu_throttle {
	GPU_THROTTLE_POWER = 1 << 0,
	GPU_THROTTLE_CURRENT = 1 << 1,
	GPU_THROTTLE_THERMAL = 1 << 2,
	GPU_THROTTLE_OTHER = 1 << 3,
	GPU_THROTTLE_ALL = (1 << 4) - 1,
};

/* NULL if the GPU has no such series. */
struct gpu_figure *gpu_figures_find(struct gpu_figures *figures, struct gpu_figure_key key);

/* Adds the series, `pending`, unless it exists. NULL if there is no room. */
struct gpu_figure *gpu_figures_declare(struct gpu_figures *figures, struct gpu_figure_key key);

/* Declare the series if need be. A ratio is cut to 1, since counters and clocks are not read together. */
void gpu_figures_set(struct gpu_figures *figures, struct gpu_figure_key key, double value);
void gpu_figures_estimate(struct gpu_figures *figures, struct gpu_figure_key key, double value,
                          double coverage);

/* Both are sets of enum gpu_throttle: the reasons that hold, and those that this GPU can tell. */
void gpu_figures_set_throttled(struct gpu_figures *figures, unsigned throttles, unsigned known);

/* These declare nothing: what a GPU has never given is left out. */
void gpu_figures_miss(struct gpu_figures *figures, struct gpu_figure_key key, enum state reason);
void gpu_figures_miss_metric(struct gpu_figures *figures, enum gpu_metric metric, enum state reason);
void gpu_figures_miss_all(struct gpu_figures *figures, enum state reason);

/* Derives GPU_BUSY from the engines, if there are any, and returns it or NAN. */
double gpu_figures_sum_up(struct gpu_figures *figures);

void gpu_figures_emit(struct gpu_figures *figures, const struct tick *tick);

/* The GPU is gone. */
void gpu_figures_retire(struct gpu_figures *figures);
