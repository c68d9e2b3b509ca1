#include "intel_gpu_top/window.h"

#include <math.h>
#include <string.h>

#define PER_MIB (1.0 / (1 << 20))

const struct igt_class igt_classes[IGT_CLASS_COUNT] = {
	{ "render", "Render/3D", "RCS" }, { "copy", "Blitter", "BCS" },
	{ "video", "Video", "VCS" },      { "video_enhance", "VideoEnhance", "VECS" },
	{ "compute", "Compute", "CCS" },
};

/*
 * Without a `label`, a series of the GPU. With one, the sum of the host's series that have it, which stand in
 * for what an integrated GPU cannot measure. `asleep` is what the figure is while the GPU is suspended.
 */
static const struct origin_of_figure {
	enum igt_figure figure;
	const char *metric;
	double scale, asleep;
	const char *label, *label_value;
} origins[] = {
	{ IGT_REQUESTED_MHZ, "gpu_requested_frequency_hertz", 1e-6, 0 },
	{ IGT_ACTUAL_MHZ, "gpu_frequency_hertz", 1e-6, 0 },
	{ IGT_INTERRUPTS, "gpu_interrupts_per_second", 1, 0 },
	{ IGT_RC6_PERCENT, "gpu_idle_residency_ratio", 100, 100 },
	{ IGT_BUSIEST_PERCENT, "gpu_busy_ratio", 100, 0 },
	{ IGT_GPU_WATTS, "gpu_power_watts", 1, NAN },
	{ IGT_GPU_WATTS, "power_watts", 1, NAN, "domain", "gpu" },
	{ IGT_PACKAGE_WATTS, "power_watts", 1, NAN, "domain", "package" },
	{ IGT_READ_MIB, "dram_bytes_per_second", PER_MIB, NAN, "direction", "read" },
	{ IGT_WRITTEN_MIB, "dram_bytes_per_second", PER_MIB, NAN, "direction", "write" },
};

static const char *const engine_metrics[IGT_ENGINE_FIGURE_COUNT] = {
	[IGT_BUSY] = "gpu_engine_busy_ratio",
	[IGT_SEMA] = "gpu_engine_semaphore_ratio",
	[IGT_WAIT] = "gpu_engine_wait_ratio",
};

struct json_object *igt_window_request(struct json_object *params)
{
	for (size_t i = 0; i < ARRAY_SIZE(origins); i++)
		params = field_append_string(params, "metrics", origins[i].metric);
	for (size_t i = 0; i < ARRAY_SIZE(engine_metrics); i++)
		params = field_append_string(params, "metrics", engine_metrics[i]);
	return params;
}

double igt_mean_value(const struct igt_mean *mean)
{
	return mean->count ? mean->sum / mean->count : NAN;
}

static void add_value(struct igt_mean *mean, double value)
{
	mean->exists = true;
	if (isfinite(value)) {
		mean->sum += value;
		mean->count++;
	}
}

static bool has(struct json_object *entry, const char *key, const char *value)
{
	return strcmp(field_string(entry, key, ""), value) == 0;
}

static double value_of(struct json_object *entry, double scale, double asleep)
{
	return has(entry, "reason", "asleep") ? asleep : field_number(entry, "value") * scale;
}

static void add_figure(struct igt_window *window, const struct origin_of_figure *origin,
                       struct json_object *snapshot, const char *id)
{
	struct json_object *entries = field_entries(snapshot, origin->metric);
	double sum = 0;
	bool found = false;

	for (size_t i = 0; i < field_count(entries); i++) {
		struct json_object *entry = field_at(entries, i);

		if (origin->label ? has(entry, origin->label, origin->label_value) : has(entry, "gpu", id)) {
			sum += value_of(entry, origin->scale, origin->asleep);
			found = true;
		}
	}
	if (found)
		add_value(&window->figures[origin->figure], sum);
}

static int compare_engines(const struct igt_engine *a, const struct igt_engine *b)
{
	return a->class != b->class ? (int)a->class - (int)b->class : strverscmp(a->label, b->label);
}

static struct igt_engine *find_engine(struct igt_window *window, unsigned class, const char *label)
{
	struct igt_engine wanted = { .class = class }, *at = window->engines,
			  *end = at + window->engine_count;

	snprintf(wanted.label, sizeof(wanted.label), "%s", label);
	while (at < end && compare_engines(at, &wanted) < 0)
		at++;
	if (at < end && compare_engines(at, &wanted) == 0)
		return at;
	if (window->engine_count == IGT_ENGINES_MAX)
		return NULL;
	memmove(at + 1, at, (size_t)(end - at) * sizeof(*at));
	*at = wanted;
	window->engine_count++;
	return at;
}

static void add_engines(struct igt_window *window, enum igt_engine_figure figure,
                        struct json_object *snapshot, const char *id)
{
	struct json_object *entries = field_entries(snapshot, engine_metrics[figure]);

	for (size_t i = 0; i < field_count(entries); i++) {
		struct json_object *entry = field_at(entries, i);
		struct igt_engine *engine = NULL;

		for (unsigned class = 0; class < IGT_CLASS_COUNT && has(entry, "gpu", id); ++class)
			if (has(entry, "class", igt_classes[class].label))
				engine = find_engine(window, class, field_string(entry, "engine", ""));
		if (engine)
			add_value(&engine->figures[figure], value_of(entry, 100, 0));
	}
}

static bool is_asleep(struct json_object *snapshot, const char *id)
{
	struct json_object *entries = field_entries(snapshot, "gpu_busy_ratio");

	for (size_t i = 0; i < field_count(entries); i++)
		if (has(field_at(entries, i), "gpu", id))
			return has(field_at(entries, i), "reason", "asleep");
	return false;
}

/* The daemon learns a GPU's series when it first finds it awake. Scripts expect these all the same. */
static void add_never_awake(struct igt_window *window)
{
	for (unsigned class = 0; class < IGT_CLASS_COUNT - 1; ++class) {
		struct igt_engine *engine = find_engine(window, class, "");

		for (size_t i = 0; engine && i < IGT_ENGINE_FIGURE_COUNT; i++)
			add_value(&engine->figures[i], 0);
	}
	add_value(&window->figures[IGT_REQUESTED_MHZ], 0);
	add_value(&window->figures[IGT_RC6_PERCENT], 100);
}

void igt_window_add(struct igt_window *window, struct json_object *snapshot, struct json_object *gpu)
{
	const char *id = field_string(gpu, "id", "");

	/* Engines that were assumed have no label, and make way for the real ones. */
	if (window->engine_count > 0 && !window->engines[0].label[0])
		window->engine_count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(origins); i++)
		if (!origins[i].label || field_is_true(gpu, "integrated"))
			add_figure(window, &origins[i], snapshot, id);
	for (enum igt_engine_figure figure = 0; figure < IGT_ENGINE_FIGURE_COUNT; figure++)
		add_engines(window, figure, snapshot, id);
	if (window->engine_count == 0 && is_asleep(snapshot, id))
		add_never_awake(window);
}

bool igt_window_held_awake(const struct igt_window *window)
{
	return igt_mean_value(&window->figures[IGT_RC6_PERCENT]) +
	               igt_mean_value(&window->figures[IGT_BUSIEST_PERCENT]) <
	       99;
}

void igt_window_idle_from_load(struct igt_window *window)
{
	double idle = 100 - igt_mean_value(&window->figures[IGT_BUSIEST_PERCENT]);

	window->figures[IGT_RC6_PERCENT] = (struct igt_mean){ .exists = true, .count = 1, .sum = idle };
}
