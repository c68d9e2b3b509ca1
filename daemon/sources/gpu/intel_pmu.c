#include "sources/gpu/intel_pmu.h"

#include "base/clock.h"
#include "base/file.h"

#include <string.h>

#define ENGINE_INSTANCES_MAX 9
#define XE_GTS_MAX 4
#define INTEGRATED_ADDRESS 0x10 /* 0000:00:02.0 */

const char *intel_engine_prefix(enum engine_class class)
{
	static const char *const prefixes[] = { "rcs", "bcs", "vcs", "vecs", "ccs" };

	return prefixes[class];
}

static int cpu_of(const struct pmu *sysfs)
{
	return sysfs->any_cpu ? 0 : cpuset_next(&sysfs->cpus, 0);
}

/* Events fill one group after another. */
static int add_event(struct intel_pmu *pmu, const struct pmu *sysfs, const char *terms,
                     const struct intel_pmu_event *meaning)
{
	struct pmu_event event;
	int r;

	if (pmu->count == INTEL_PMU_EVENTS_MAX)
		return -ENOENT;
	r = pmu_encode(sysfs, terms, &event);
	if (r < 0)
		return -ENOENT;
	r = perf_group_add(&pmu->groups[pmu->count / PERF_GROUP_MAX], &event, cpu_of(sysfs));
	if (r < 0)
		return r == -EPERM ? -EACCES : r;
	pmu->events[pmu->count++] = *meaning;
	return 0;
}

static int add_i915_engine(struct intel_pmu *pmu, const struct pmu *sysfs, enum engine_class class,
                           unsigned instance)
{
	static const struct {
		const char *name;
		enum gpu_metric metric;
	} kinds[] = {
		{ "busy", GPU_ENGINE_BUSY },
		{ "wait", GPU_ENGINE_WAIT },
		{ "sema", GPU_ENGINE_SEMAPHORE },
	};
	struct intel_pmu_event meaning = { .scale = 1e-9, .class = class };

	snprintf(meaning.engine, sizeof(meaning.engine), "%s%u", intel_engine_prefix(class), instance);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		char name[PMU_TERMS_MAX];
		int r;

		snprintf(name, sizeof(name), "%s-%s", meaning.engine, kinds[i].name);
		meaning.metric = kinds[i].metric;
		r = add_event(pmu, sysfs, name, &meaning);
		if (r < 0 && r != -ENOENT)
			return r;
	}
	return 0;
}

static int add_i915_events(struct intel_pmu *pmu, const struct pmu *sysfs)
{
	/* A chip has either the plain names, or a set for each GT, where GT 0 does the graphics. */
	static const struct {
		const char *name;
		struct intel_pmu_event meaning;
	} whole_gpu[] = {
		{ "actual-frequency", { GPU_FREQUENCY, 1e6 } },
		{ "actual-frequency-gt0", { GPU_FREQUENCY, 1e6 } },
		{ "requested-frequency", { GPU_REQUESTED_FREQUENCY, 1e6 } },
		{ "requested-frequency-gt0", { GPU_REQUESTED_FREQUENCY, 1e6 } },
		{ "rc6-residency", { GPU_IDLE_RESIDENCY, 1e-9 } },
		{ "rc6-residency-gt0", { GPU_IDLE_RESIDENCY, 1e-9 } },
		{ "interrupts", { GPU_INTERRUPTS, 1 } },
	};
	int r;

	for (size_t i = 0; i < ARRAY_SIZE(whole_gpu); i++) {
		r = add_event(pmu, sysfs, whole_gpu[i].name, &whole_gpu[i].meaning);
		if (r < 0 && r != -ENOENT)
			return r;
	}
	for (enum engine_class class = 0; class < ENGINE_CLASS_COUNT; ++class) {
		for (unsigned instance = 0; instance < ENGINE_INSTANCES_MAX; instance++) {
			r = add_i915_engine(pmu, sysfs, class, instance);
			if (r < 0)
				return r;
		}
	}
	return 0;
}

/* xe does not list its engines in sysfs, but refuses the event of one that does not exist. */
static int add_xe_class(struct intel_pmu *pmu, const struct pmu *sysfs, unsigned gt, enum engine_class class)
{
	static const char *const kinds[] = { "active", "total" };
	const struct intel_pmu_event meaning = { .metric = GPU_ENGINE_BUSY, .class = class };

	for (unsigned instance = 0; instance < ENGINE_INSTANCES_MAX; instance++) {
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
			char terms[PMU_TERMS_MAX];
			int r;

			snprintf(terms, sizeof(terms),
			         "engine-%s-ticks,gt=%u,engine_class=%u,engine_instance=%u", kinds[i], gt,
			         (unsigned)class, instance);
			r = add_event(pmu, sysfs, terms, &meaning);
			if (r < 0)
				return i == 0 && r != -EACCES ? 0 : r;
		}
	}
	return 0;
}

static int add_xe_events(struct intel_pmu *pmu, const struct pmu *sysfs)
{
	int r = 0;

	for (unsigned gt = 0; gt < XE_GTS_MAX && r == 0; gt++)
		for (enum engine_class class = 0; class < ENGINE_CLASS_COUNT && r == 0; ++class)
			r = add_xe_class(pmu, sysfs, gt, class);
	return r;
}

/* The name holds the PCI address, except for an integrated GPU under i915. */
static int find_pmu(int root_fd, const struct drm_card *card, struct pmu *ret)
{
	char name[DRM_NAME_MAX + GPU_ID_MAX];
	int r;

	snprintf(name, sizeof(name), "%s_%s", card->driver, card->id);
	for (char *colon = name; (colon = strchr(colon, ':'));)
		*colon = '_';
	r = pmu_open(root_fd, name, ret);
	if (r == -ENOENT && card->address == INTEGRATED_ADDRESS)
		r = pmu_open(root_fd, card->driver, ret);
	return r;
}

int intel_pmu_open(struct intel_pmu *pmu, int root_fd, const struct drm_card *card,
                   const struct cpuset *excluded)
{
	AUTO_PMU struct pmu sysfs = PMU_CLOSED;
	int r = find_pmu(root_fd, card, &sysfs);

	if (r < 0)
		return r;
	if (cpuset_has(excluded, cpu_of(&sysfs)))
		return -EXDEV;
	pmu->xe = strcmp(card->driver, "xe") == 0;
	r = pmu->xe ? add_xe_events(pmu, &sysfs) : add_i915_events(pmu, &sysfs);
	if (r == 0 && pmu->count == 0)
		r = -ENOENT;
	if (r < 0)
		intel_pmu_close(pmu);
	return r;
}

void intel_pmu_close(struct intel_pmu *pmu)
{
	for (size_t i = 0; i < INTEL_PMU_GROUPS_MAX; i++)
		perf_group_close(&pmu->groups[i]);
	memset(pmu, 0, sizeof(*pmu));
}

static struct gpu_figure_key i915_key(const struct intel_pmu_event *event)
{
	if (!event->engine[0])
		return FIGURE(event->metric);
	return FIGURE(event->metric, event->engine, engine_class_name(event->class));
}

static void take_i915(const struct intel_pmu *pmu, const struct perf_reading *readings, bool valid,
                      struct gpu_figures *figures)
{
	for (unsigned i = 0; i < pmu->count; i++) {
		const struct perf_reading *reading = &readings[i / PERF_GROUP_MAX];
		struct gpu_figure_key key = i915_key(&pmu->events[i]);

		gpu_figures_declare(figures, key);
		if (valid && reading->running_ns > 0)
			gpu_figures_set_roughly(figures, key,
			                        (double)reading->values[i % PERF_GROUP_MAX] *
			                                pmu->events[i].scale * NS_PER_S /
			                                (double)reading->running_ns);
		else
			gpu_figures_miss(figures, key, STATE_PENDING);
	}
}

/* One figure for each class, under the name that fdinfo gives it while the PMU is closed. */
static void take_xe(const struct intel_pmu *pmu, const struct perf_reading *readings,
                    struct gpu_figures *figures)
{
	double ticks[ENGINE_CLASS_COUNT][2] = { 0 };

	for (unsigned i = 0; i < pmu->count; i++) {
		const struct perf_reading *reading = &readings[i / PERF_GROUP_MAX];

		ticks[pmu->events[i].class][i % 2] += (double)reading->values[i % PERF_GROUP_MAX];
	}
	for (enum engine_class class = 0; class < ENGINE_CLASS_COUNT; ++class)
		if (ticks[class][1] > 0)
			gpu_figures_set_roughly(
				figures,
				FIGURE(GPU_ENGINE_BUSY, intel_engine_prefix(class), engine_class_name(class)),
				ticks[class][0] / ticks[class][1]);
}

int intel_pmu_read(struct intel_pmu *pmu, struct gpu_figures *figures)
{
	struct perf_reading readings[INTEL_PMU_GROUPS_MAX] = { 0 };
	bool valid = pmu->has_baseline;

	for (unsigned i = 0; i * PERF_GROUP_MAX < pmu->count; i++) {
		int r = perf_group_read(&pmu->groups[i], &readings[i]);

		if (r < 0 && r != -EAGAIN)
			return r;
		valid = valid && r >= 0;
	}
	pmu->has_baseline = true;
	if (!pmu->xe)
		take_i915(pmu, readings, valid, figures);
	else if (valid)
		take_xe(pmu, readings, figures);
	return valid ? 0 : -EAGAIN;
}
