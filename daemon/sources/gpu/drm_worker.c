/* The worker for every GPU with a DRM driver, except those that NVML reads. */
#include "base/clock.h"
#include "sources/gpu/card.h"
#include "sources/gpu/intel_memory.h"
#include "sources/gpu/listing.h"
#include "sources/gpu/nvml_library.h"

#include <linux/capability.h>
#include <string.h>

/* Device events do not reach a container, nor a --sysroot. */
#define RECOUNT_MS 4500

struct drm_sampler {
	const struct sampler_context *context;
	bool nvml_runs;
	size_t count;
	struct gpu_card *cards[GPUS_MAX];
	int64_t recount_ns;
	struct gpu_search search;
	enum state search_state;
};

static void drm_close(void *state)
{
	struct drm_sampler *sampler = state;

	for (size_t i = 0; i < sampler->count; i++)
		gpu_card_free(sampler->cards[i]);
	gpu_search_clear(&sampler->search);
	free(sampler);
}

DEFINE_CLEANUP(struct drm_sampler *, drm_close)

static bool has_card(const struct drm_sampler *sampler, const struct drm_card *drm)
{
	for (size_t i = 0; i < sampler->count; i++)
		if (strcmp(sampler->cards[i]->drm.card, drm->card) == 0)
			return true;
	return false;
}

static void publish_topology(const struct drm_sampler *sampler)
{
	AUTO(json_object_put) struct json_object *listing = gpu_listing_new();

	for (size_t i = 0; i < sampler->count; i++) {
		const struct gpu_card *card = sampler->cards[i];
		char name[GPU_NAME_MAX];

		gpu_name_look_up(&card->drm, name);
		gpu_listing_add(listing, &card->drm, name, card->integrated);
	}
	if (listing)
		output_topology(sampler->context->out, listing);
}

static bool still_there(const struct gpu_card *card, const struct drm_card *found, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(found[i].card, card->drm.card) == 0 && strcmp(found[i].id, card->drm.id) == 0 &&
		    strcmp(found[i].render, card->drm.render) == 0)
			return gpu_card_present(card);
	return false;
}

/* Brings `cards` in line with sysfs. The cards that stay keep their series and baselines. */
static void recount(struct drm_sampler *sampler)
{
	const struct sampler_context *context = sampler->context;
	struct drm_cards cards;
	const struct drm_card *found = cards.items;
	size_t found_count, before = sampler->count, kept = 0;

	drm_cards_find(context->root_fd, NULL, &cards);
	found_count = cards.count;
	for (size_t i = 0; i < before; i++) {
		if (still_there(sampler->cards[i], found, found_count)) {
			sampler->cards[kept++] = sampler->cards[i];
			continue;
		}
		gpu_figures_retire(&sampler->cards[i]->figures);
		gpu_card_free(sampler->cards[i]);
	}
	sampler->count = kept;

	for (const struct drm_card *drm = found; drm < found + found_count; drm++) {
		if (has_card(sampler, drm) || (sampler->nvml_runs && strcmp(drm->driver, "nvidia") == 0))
			continue;
		if (gpu_card_new(context->root_fd, drm, context->out, &sampler->cards[sampler->count]) == 0)
			sampler->count++;
	}
	if (kept != before || kept != sampler->count)
		publish_topology(sampler);
	sampler->recount_ns = clock_now_ns(CLOCK_MONOTONIC) + RECOUNT_MS * NS_PER_MS;
}

/* A display controller without a render node, such as a server's BMC, has no clients worth the search. */
static bool can_have_clients(const struct gpu_card *card)
{
	return !card->asleep && (card->driver != GPU_DRIVER_OTHER || card->drm.render[0]);
}

/* Returns false if a card went away. */
static bool read_cards(struct drm_sampler *sampler, int64_t now_ns, bool whole_second)
{
	struct gpu_round round = { now_ns, whole_second, sampler->context->watched, NULL,
		                   sampler->search_state };
	bool may_search = sampler->search_state == STATE_RUNNING || sampler->search_state == STATE_DENIED;
	bool worth_searching = false, all_there = true;

	for (size_t i = 0; i < sampler->count; i++) {
		gpu_card_check_sleep(sampler->cards[i]);
		worth_searching |= can_have_clients(sampler->cards[i]);
	}
	if (whole_second && may_search && worth_searching) {
		gpu_search_run(&sampler->search, now_ns);
		round.search = &sampler->search;
	}
	for (size_t i = 0; i < sampler->count; i++) {
		/* The search takes a while, in which a card may have gone to sleep. */
		if (round.search)
			gpu_card_check_sleep(sampler->cards[i]);
		all_there &= gpu_card_read(sampler->cards[i], &round) == 0;
	}
	return all_there;
}

static void report_state(const struct drm_sampler *sampler)
{
	const char *lack = "", *remedy = NULL;
	char list[256] = "";
	size_t asleep = 0;

	if (sampler->search_state == STATE_DENIED) {
		lack = "; other users' GPU clients cannot be seen";
		remedy = "run hwmond as root; in a container, add CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH";
	}
	for (size_t i = 0; i < sampler->count; i++) {
		const struct gpu_card *card = sampler->cards[i];
		size_t length = strlen(list);

		snprintf(list + length, sizeof(list) - length, "%s%s (%s)", i ? ", " : "", card->drm.id,
		         card->drm.driver[0] ? card->drm.driver : "unknown driver");
		asleep += card->asleep;
		if (card->pmu_error == -EACCES) {
			lack = "; the GPU's PMU is denied, so engine load is only that of visible clients";
			remedy = PERF_DENIED_REMEDY;
		} else if (strcmp(card->drm.driver, "nvidia") == 0) {
			lack = "; NVIDIA's figures need NVML, which was not found";
			remedy = "install libnvidia-ml.so.1 or set gpu.nvml_library, then restart hwmond";
		}
	}
	output_state(sampler->context->out, asleep == sampler->count ? STATE_ASLEEP : STATE_RUNNING, remedy,
	             "%s%s", list, lack);
}

static enum state check_search(const struct drm_sampler *sampler)
{
	const struct gpu_settings *settings = sampler->context->settings;
	int r = gpu_search_check(&sampler->search);

	return !settings->processes ? STATE_DISABLED
	       : r == -EACCES       ? STATE_DENIED
	       : r < 0              ? STATE_ABSENT
	                            : STATE_RUNNING;
}

static int drm_open(const struct sampler_context *context, void **ret_state)
{
	AUTO(drm_close) struct drm_sampler *sampler = calloc(1, sizeof(*sampler));

	if (!sampler)
		return output_fail(context->out, STATE_FAILED, NULL, "out of memory");
	sampler->context = context;
	sampler->nvml_runs = context->shared != NULL;
	sampler->search =
		(struct gpu_search){ .root_fd = context->root_fd, .own_pids = !context->sysroot[0] };
	sampler->search_state = check_search(sampler);
	recount(sampler);
	if (sampler->count == 0)
		return output_fail(context->out, STATE_ABSENT, NULL, "no GPU in /sys/class/drm%s",
		                   sampler->nvml_runs ? ", NVIDIA's aside" : "");

	read_cards(sampler, clock_now_ns(CLOCK_MONOTONIC), true);
	report_state(sampler);
	*ret_state = TAKE(sampler);
	return 0;
}

static int drm_sample(void *state, const struct tick *tick)
{
	struct drm_sampler *sampler = state;

	if (!read_cards(sampler, tick->now_ns, tick->whole_second) || tick->now_ns >= sampler->recount_ns)
		recount(sampler);
	if (sampler->count == 0)
		return -ESTALE;
	for (size_t i = 0; i < sampler->count; i++)
		gpu_card_emit(sampler->cards[i], tick);
	if (tick->whole_second)
		report_state(sampler);
	return 0;
}

static int drm_rescan(void *state)
{
	struct drm_sampler *sampler = state;

	recount(sampler);
	for (size_t i = 0; i < sampler->count; i++)
		gpu_card_explore_again(sampler->cards[i]);
	return sampler->count == 0 ? -ESTALE : 0;
}

static void drm_steer(void *state)
{
	struct drm_sampler *sampler = state;

	for (size_t i = 0; !sampler->context->watched && i < sampler->count; i++)
		gpu_card_unwatch(sampler->cards[i]);
}

static const struct sampler drm_sampler = {
	.source = &source_gpu,
	.open = drm_open,
	.sample = drm_sample,
	.close = drm_close,
	.subsystems = (const char *const[]){ "drm", "hwmon", NULL },
	.rescan = drm_rescan,
	.steer = drm_steer,
};

/* What it returns is only a flag: whether NVIDIA's cards have a worker of their own. */
static void *drm_prepare(const struct role_context *context, struct privileges *privileges)
{
	const struct gpu_settings *settings = context->settings[0];

	privileges->capabilities |= perf_capabilities();
	if (settings && settings->processes)
		privileges->capabilities |= CAPABILITY(CAP_SYS_PTRACE) | CAPABILITY(CAP_DAC_READ_SEARCH);
	return nvml_wanted(context) ? (void *)&drm_sampler : NULL;
}

const struct role role_gpu = {
	.name = "gpu",
	.samplers = { &drm_sampler },
	.privileges = {
		.capabilities = CAPABILITY(CAP_PERFMON),
		.groups = (const char *const[]){ "render", "video", NULL },
		.syscalls = (const char *const[]){ "perf_event_open", NULL },
		.ioctls = intel_memory_ioctls,
		.starts_threads = true,
	},
	.prepare = drm_prepare,
};
