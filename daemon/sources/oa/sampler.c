/* The sampler of all Intel GPUs, and the worker that runs it. */
#include "base/clock.h"
#include "base/file.h"
#include "sources/oa/i915_uapi.h"
#include "sources/oa/status.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/stat.h>

#define CROWDED_DRAIN_US 100000

struct oa {
	const struct sampler_context *context;
	struct oa_gpu *gpus[GPUS_MAX];
	size_t count;
	sd_event_source *drain_timer;
};

static bool has_oa_driver(const struct drm_card *card)
{
	return oa_driver_of(card) != NULL;
}

static size_t find_cards(int root_fd, struct drm_card ret[static GPUS_MAX])
{
	struct drm_cards found;

	drm_cards_find(root_fd, has_oa_driver, &found);
	for (size_t i = 0; i < found.count; i++)
		ret[i] = found.items[i];
	return found.count;
}

static void oa_close(void *state)
{
	struct oa *oa = state;

	for (size_t i = 0; i < oa->count; i++)
		oa_gpu_free(oa->gpus[i]);
	sd_event_source_disable_unref(oa->drain_timer);
	free(oa);
}

DEFINE_CLEANUP(struct oa *, oa_close)

static void steer_at(struct oa *oa, int64_t now_ms)
{
	bool set_changed = false;

	for (size_t i = 0; i < oa->count; i++) {
		oa_gpu_steer(oa->gpus[i], now_ms);
		set_changed |= oa->gpus[i]->set_changed;
		oa->gpus[i]->set_changed = false;
	}
	if (set_changed)
		oa_topology_publish(oa->context->out, oa->gpus, oa->count);
	oa_status_publish(oa->context->out, oa->gpus, oa->count);
}

static void oa_steer(void *state)
{
	steer_at(state, clock_monotonic_ms());
}

static void drain_all(struct oa *oa)
{
	for (size_t i = 0; i < oa->count; i++)
		oa_gpu_drain(oa->gpus[i], clock_monotonic_ms());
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
	drain_all(userdata);
	plan_drain(userdata);
	return 0;
}

static bool any_has_sets(const struct oa *oa)
{
	for (size_t i = 0; i < oa->count; i++)
		if (oa->gpus[i]->catalog.count > 0)
			return true;
	return false;
}

static int oa_open(const struct sampler_context *context, void **ret_state)
{
	struct drm_card cards[GPUS_MAX];
	size_t count = find_cards(context->root_fd, cards);
	AUTO(oa_close) struct oa *oa = calloc(1, sizeof(*oa));
	int r = oa && context->shared ? 0 : -ENOMEM;

	if (count == 0) {
		oa_topology_publish(context->out, NULL, 0);
		return output_fail(context->out, STATE_ABSENT, NULL,
		                   "no Intel GPU under the i915 or xe driver");
	}
	for (size_t i = 0; r == 0 && i < count; i++)
		r = oa_gpu_new(context, &cards[i], &oa->gpus[oa->count++]);
	if (r == 0)
		r = sd_event_add_time(context->event, &oa->drain_timer, CLOCK_MONOTONIC, UINT64_MAX,
		                      CROWDED_DRAIN_US / 10, on_drain_timer, oa);
	if (r < 0)
		return output_fail(context->out, STATE_FAILED, NULL, "cannot start: %s", strerror(-r));

	oa->context = context;
	oa_steer(oa);
	if (!any_has_sets(oa))
		return -ENODEV;
	*ret_state = TAKE(oa);
	return 0;
}

static int oa_sample(void *state, const struct tick *tick)
{
	struct oa *oa = state;

	for (size_t i = 0; i < oa->count; i++)
		oa_gpu_sample(oa->gpus[i], tick);
	steer_at(oa, tick->now_ns / NS_PER_MS);
	plan_drain(oa);
	return 0;
}

static bool same_card(const struct drm_card *a, const struct drm_card *b)
{
	return a->address == b->address && a->device_id == b->device_id &&
	       strcmp(a->driver, b->driver) == 0 && strcmp(a->card, b->card) == 0 &&
	       strcmp(a->render, b->render) == 0;
}

/* Most events of a DRM device are about its displays, and no reason to break the stream. */
static int oa_rescan(void *state)
{
	struct oa *oa = state;
	struct drm_card cards[GPUS_MAX];

	if (find_cards(oa->context->root_fd, cards) != oa->count)
		return -ESTALE;
	for (size_t i = 0; i < oa->count; i++) {
		const struct oa_gpu *gpu = oa->gpus[i];

		/* A new card can be announced before its node and its OA unit are ready. */
		if (!same_card(&cards[i], &gpu->card) ||
		    (gpu->set && !gpu->probed && gpu->state != STATE_IDLE))
			return -ESTALE;
	}
	return 0;
}

static void oa_events(void *state, int64_t since_ns, int64_t until_ns)
{
	struct oa *oa = state;
	uint64_t positions[GPUS_MAX] = { 0 };

	drain_all(oa);
	for (size_t i = 0; i < oa->count; i++)
		positions[i] = oa_switch_log_seek(&oa->gpus[i]->stream.switches, since_ns);

	for (;;) {
		struct trace_event event = { .time_ns = until_ns };
		size_t earliest = oa->count;

		for (size_t i = 0; i < oa->count; i++) {
			const struct oa_gpu *gpu = oa->gpus[i];
			const struct oa_switch *entry = oa_switch_log_at(&gpu->stream.switches, positions[i]);

			if (!entry || entry->time_ns >= event.time_ns)
				continue;
			earliest = i;
			event.time_ns = entry->time_ns;
			event.kind = entry->lost ? EVENT_GPU_LOST : EVENT_GPU_SWITCH;
			event.device = gpu->card.address;
			event.number = entry->context;
		}
		if (earliest == oa->count || !output_event(oa->context->out, &event))
			return;
		positions[earliest]++;
	}
}

static const struct sampler sampler = {
	.source = &source_oa,
	.open = oa_open,
	.sample = oa_sample,
	.close = oa_close,
	.subsystems = (const char *const[]){ "drm", NULL },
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
	struct drm_card cards[GPUS_MAX];
	size_t count = find_cards(root_fd, cards);

	for (size_t i = 0; i < count; i++) {
		AUTO_CLOSE int fd = file_open(root_fd, O_PATH, "dev/dri/%s", cards[i].render);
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
		files->fds[i] =
			oa_definitions_open(oa_definitions_directory(context->settings[0]), oa_chip_at(i));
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
		.syscalls = (const char *const[]){ "eventfd2", NULL },
		.ioctls = ioctls,
		.starts_threads = true,
	},
	.prepare = oa_prepare,
};
