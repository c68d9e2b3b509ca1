/* The sampler of all Intel GPUs, and the worker that runs it. */
#include "base/clock.h"
#include "base/file.h"
#include "sources/oa/battery.h"
#include "sources/oa/i915_uapi.h"
#include "sources/oa/sleep_guard.h"
#include "sources/oa/status.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#define CROWDED_DRAIN_US 100000
#define PATIENCE_MAX_NS (100 * NS_PER_MS) /* for which the worker waits for a driver */

struct oa {
	struct oa_machine machine;
	struct oa_gpu *gpus[GPUS_MAX];
	size_t count;
	sd_event_source *drain_timer;
};

/* A virtual function is a share of a GPU that has a card of its own, and only that has an OA unit. */
static bool may_have_oa(const struct drm_card *card)
{
	return oa_driver_of(card) && !card->virtual_function;
}

/* A pause is answered when this returns, so it waits for the streams: all at once, and not for a hung GPU. */
static void oa_close(void *state)
{
	int64_t deadline_ns = clock_now_ns(CLOCK_MONOTONIC) + OA_STALL_MS * NS_PER_MS;
	struct oa *oa = state;

	for (size_t i = 0; i < oa->count; i++)
		oa_gpu_close(oa->gpus[i], 0);
	for (size_t i = 0; i < oa->count; i++) {
		oa_gpu_close(oa->gpus[i], deadline_ns);
		oa_gpu_free(oa->gpus[i]);
	}
	sd_event_source_disable_unref(oa->drain_timer);
	free(oa);
}

DEFINE_CLEANUP(struct oa *, oa_close)

static void publish(struct oa *oa, bool topology_changed)
{
	for (size_t i = 0; i < oa->count; i++) {
		topology_changed |= oa->gpus[i]->set_changed;
		oa->gpus[i]->set_changed = false;
	}
	if (topology_changed)
		oa_topology_publish(oa->machine.context->out, oa->gpus, oa->count);
	oa_status_publish(oa->machine.context->out, oa->gpus, oa->count);
}

static void oa_steer(void *state)
{
	struct oa *oa = state;

	for (size_t i = 0; i < oa->count; i++)
		oa_gpu_steer(oa->gpus[i], clock_monotonic_ms());
	publish(oa, false);
}

static void drain_all(struct oa *oa, int64_t patience_ns)
{
	for (size_t i = 0; i < oa->count; i++)
		oa_gpu_drain(oa->gpus[i], clock_monotonic_ms());
	for (size_t i = 0; i < oa->count; i++)
		oa_gpu_await(oa->gpus[i], patience_ns);
}

/* The kernel's buffer normally holds minutes. Only a storm of context switches needs more than the ticks. */
static void plan_drain(struct oa *oa)
{
	for (size_t i = 0; i < oa->count; i++)
		if (oa->gpus[i]->crowded) {
			sd_event_source_set_time_relative(oa->drain_timer, CROWDED_DRAIN_US);
			sd_event_source_set_enabled(oa->drain_timer, SD_EVENT_ONESHOT);
		}
}

static int on_drain_timer(sd_event_source *source, uint64_t now_us, void *userdata)
{
	drain_all(userdata, 0);
	plan_drain(userdata);
	return 0;
}

static bool same_card(const struct drm_card *a, const struct drm_card *b)
{
	return a->address == b->address && a->device_id == b->device_id &&
	       strcmp(a->driver, b->driver) == 0 && strcmp(a->card, b->card) == 0 &&
	       strcmp(a->render, b->render) == 0;
}

/* Drops the GPUs that are not among the cards, and puts each of the others in its card's place. */
static void keep_known(struct oa *oa, const struct drm_cards *cards, struct oa_gpu **ret)
{
	while (oa->count > 0) {
		struct oa_gpu *gpu = oa->gpus[--oa->count];
		size_t i = 0;

		while (i < cards->count && !same_card(&cards->items[i], &gpu->card))
			i++;
		if (i < cards->count) {
			ret[i] = gpu;
			oa_gpu_look_again(gpu);
		} else {
			oa_series_retire(&gpu->series);
			oa_gpu_free(gpu);
		}
	}
}

/* Most events of a DRM device are about its displays, and no GPU's coming or going breaks another's stream.
 */
static int oa_rescan(void *state)
{
	struct oa *oa = state;
	const struct sampler_context *context = oa->machine.context;
	struct oa_gpu *known[GPUS_MAX] = { 0 };
	struct drm_cards cards;
	bool any_has_sets = false;

	drm_cards_find(context->root_fd, may_have_oa, &cards);
	output_left_out(context->out, source_oa.caps, cards.left_out);
	keep_known(oa, &cards, known);
	if (cards.count == 0) {
		oa_topology_publish(context->out, NULL, 0);
		return output_fail(context->out, STATE_ABSENT, NULL,
		                   "no Intel GPU under the i915 or xe driver");
	}
	for (size_t i = 0; i < cards.count; i++) {
		struct oa_gpu *gpu = known[i] ?: oa_gpu_new(&oa->machine, &cards.items[i]);

		if (gpu)
			oa->gpus[oa->count++] = gpu;
		any_has_sets |= gpu && gpu->catalog.count > 0;
	}
	if (oa->count < cards.count)
		return -ENOMEM;
	oa->machine.has_battery = oa_machine_has_battery(context->root_fd);
	drain_all(oa, PATIENCE_MAX_NS);
	publish(oa, true);
	return any_has_sets ? 0 : -ENODEV;
}

static int oa_open(const struct sampler_context *context, void **ret_state)
{
	AUTO(oa_close) struct oa *oa = calloc(1, sizeof(*oa));
	int r;

	if (!oa || !context->shared)
		return -ENOMEM;
	oa->machine = (struct oa_machine){ context, context->shared };
	r = sd_event_add_time(context->event, &oa->drain_timer, CLOCK_MONOTONIC, UINT64_MAX,
	                      CROWDED_DRAIN_US / 10, on_drain_timer, oa);
	if (r >= 0)
		r = oa_rescan(oa);
	if (r < 0)
		return r;
	oa_steer(oa);
	*ret_state = TAKE(oa);
	return 0;
}

static int oa_sample(void *state, const struct tick *tick)
{
	struct oa *oa = state;

	drain_all(oa, MIN(tick->period_ms * NS_PER_MS / 4, PATIENCE_MAX_NS));
	for (size_t i = 0; i < oa->count; i++)
		oa_gpu_sample(oa->gpus[i], tick);
	publish(oa, false);
	plan_drain(oa);
	return 0;
}

/* NULL while the GPU's lane may be adding to it. */
static const struct oa_switch_log *switches_of(const struct oa_gpu *gpu)
{
	return gpu->errand->task == OA_TASK_DRAIN ? NULL : &gpu->errand->stream.switches;
}

static void oa_events(void *state, int64_t since_ns, int64_t until_ns)
{
	struct oa *oa = state;
	struct output *out = oa->machine.context->out;
	uint64_t positions[GPUS_MAX] = { 0 };

	drain_all(oa, PATIENCE_MAX_NS);
	for (size_t i = 0; i < oa->count; i++)
		if (switches_of(oa->gpus[i]))
			positions[i] = oa_switch_log_seek(switches_of(oa->gpus[i]), since_ns);
		else
			output_event(out, &(struct trace_event){ .time_ns = since_ns,
			                                         .kind = EVENT_GPU_LOST,
			                                         .device = oa->gpus[i]->card.address });

	for (;;) {
		struct trace_event event = { .time_ns = until_ns };
		size_t earliest = oa->count;

		for (size_t i = 0; i < oa->count; i++) {
			const struct oa_switch_log *log = switches_of(oa->gpus[i]);
			const struct oa_switch *entry = log ? oa_switch_log_at(log, positions[i]) : NULL;

			if (!entry || entry->time_ns >= event.time_ns)
				continue;
			earliest = i;
			event.time_ns = entry->time_ns;
			event.kind = entry->lost ? EVENT_GPU_LOST : EVENT_GPU_SWITCH;
			event.device = oa->gpus[i]->card.address;
			event.number = entry->context;
		}
		if (earliest == oa->count || !output_event(out, &event))
			return;
		positions[earliest]++;
	}
}

static const struct sampler sampler = {
	.source = &source_oa,
	.open = oa_open,
	.sample = oa_sample,
	.close = oa_close,
	.subsystems = (const char *const[]){ "drm", "power_supply", NULL },
	.rescan = oa_rescan,
	.steer = oa_steer,
	.events = oa_events,
};

static const char *const groups[] = { "render", "video", NULL };

static bool groups_can_read(const struct stat *node)
{
	for (const char *const *name = groups; *name && (node->st_mode & S_IRGRP); name++) {
		const struct group *group = getgrnam(*name);

		if (group && group->gr_gid == node->st_gid)
			return true;
	}
	return node->st_mode & S_IROTH;
}

/* Without udev, or seen from a container, a render node does not belong to the usual groups. */
static bool nodes_are_closed(int root_fd)
{
	struct drm_cards cards;

	drm_cards_find(root_fd, may_have_oa, &cards);
	for (size_t i = 0; i < cards.count; i++) {
		AUTO_CLOSE int fd = file_open(root_fd, O_PATH, "dev/dri/%s", cards.items[i].render);
		struct stat node;

		if (fd >= 0 && fstat(fd, &node) == 0 && !groups_can_read(&node))
			return true;
	}
	return false;
}

/* Opens the definitions of every chip, since a GPU may be plugged in after the worker has lost its access. */
static void *oa_prepare(const struct role_context *context, struct privileges *privileges)
{
	struct oa_files *files = malloc(sizeof(*files));

	if (nodes_are_closed(context->root_fd))
		privileges->capabilities |= CAPABILITY(CAP_DAC_READ_SEARCH);
	for (size_t i = 0; files && oa_chip_at(i); i++)
		files->definitions[i] =
			oa_definitions_open(oa_definitions_directory(context->settings[0]), oa_chip_at(i));
	if (files)
		files->sleep_lock = oa_sleep_lock_open(context->root_fd);
	return files;
}

static const struct ioctl_rule ioctls[] = {
	{ DRM_IOCTL_I915_GETPARAM },
	{ DRM_IOCTL_I915_QUERY },
	{ DRM_IOCTL_I915_GEM_CONTEXT_GETPARAM },
	{ DRM_IOCTL_I915_PERF_ADD_CONFIG },
	{ DRM_IOCTL_I915_PERF_OPEN },
	{ DRM_IOCTL_I915_REG_READ },
	{ XE_IOCTL_DEVICE_QUERY },
	{ XE_IOCTL_OBSERVATION },
	{ XE_OBSERVATION_IOCTL_ENABLE },
	{ XE_OBSERVATION_IOCTL_DISABLE },
	{ XE_OBSERVATION_IOCTL_STATUS },
	{ 0 },
};

const struct role role_oa = {
	.name = "oa",
	.samplers = { &sampler },
	.privileges = {
		.capabilities = CAPABILITY(CAP_PERFMON),
		.groups = groups,
		.ioctls = ioctls,
		.starts_threads = true,
	},
	.prepare = oa_prepare,
};
