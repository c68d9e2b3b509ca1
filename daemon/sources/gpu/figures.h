/*
 * The latest figures of one GPU. Each is filled in at its own pace, and every tick emits them all, so a
 * figure that is read once a second, or not at all while an idle GPU rests, repeats its last reading.
 */
#pragma once

#include "sources/gpu/metrics.h"

#define GPU_FIGURES_MAX 192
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
	enum state reason; /* STATE_RUNNING if there is a value */
	double value;      /* for a rate, per second */
	double coverage;
	int64_t read_ns;
	bool estimate;
	uint32_t serial;    /* it tells the figures apart that have had this position; 0 while none has it */
	uint64_t count;     /* the last reading of its counter, if it has one */
	int64_t counted_ns; /* 0 without such a baseline */
};

/* A zeroed one is empty. A figure keeps its position until it is dropped. */
struct gpu_figures {
	int64_t now_ns; /* the caller sets it before each round of readings */
	uint32_t last_serial;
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

/* NAN if the GPU has no such figure, or no value for it now. */
double gpu_figures_value(struct gpu_figures *figures, struct gpu_figure_key key);

/* Adds the series, `pending`, unless it exists. NULL if there is no room. */
struct gpu_figure *gpu_figures_declare(struct gpu_figures *figures, struct gpu_figure_key key);

/*
 * These declare the series if need be. A value that cannot be true makes it `impossible`. The last two take a
 * ratio a little above 1 for 1, as befits a counter and a clock that are not read together.
 */
void gpu_figures_set(struct gpu_figures *figures, struct gpu_figure_key key, double value);
void gpu_figures_set_roughly(struct gpu_figures *figures, struct gpu_figure_key key, double value);
void gpu_figures_estimate(struct gpu_figures *figures, struct gpu_figure_key key, double value,
                          double coverage);

/* Sets the value if the reason is STATE_RUNNING, and else misses it. A saturated counter exists, though. */
void gpu_figures_take(struct gpu_figures *figures, struct gpu_figure_key key, enum state reason,
                      double value);

/* The same for the growth per second of a counter that was read just now. One that falls was reset. */
void gpu_figures_count(struct gpu_figures *figures, struct gpu_figure_key key, enum state reason,
                       uint64_t count, double scale);

/* The GPU has been divided anew: removes every figure of an instance. */
void gpu_figures_drop_instances(struct gpu_figures *figures);

/* Both are sets of enum gpu_throttle: the reasons that hold, and those that this GPU can tell. */
void gpu_figures_set_throttled(struct gpu_figures *figures, unsigned throttles, unsigned known);

/* These declare nothing: what a GPU has never given is left out. */
void gpu_figures_miss(struct gpu_figures *figures, struct gpu_figure_key key, enum state reason);
void gpu_figures_miss_metric(struct gpu_figures *figures, enum gpu_metric metric, enum state reason);
void gpu_figures_miss_all(struct gpu_figures *figures, enum state reason);

/* Derives GPU_BUSY from the engines, if there are any, and returns it or NAN. */
double gpu_figures_sum_up(struct gpu_figures *figures);

/* No more of the card's memory can be used than there is. */
void gpu_figures_check_memory(struct gpu_figures *figures);

/* STATE_RUNNING if its value still holds at that time. */
enum state gpu_figure_reason(const struct gpu_figure *figure, int64_t now_ns);

/* A process's GPU memory, or NAN if that cannot be true. */
double gpu_possible_memory(double bytes);
