#include "sources/gpu/drm_sampler.h"

#include "base/clock.h"
#include "base/log.h"
#include "sources/gpu/card.h"
#include "sources/gpu/drm_shared.h"
#include "sources/gpu/job_watch.h"
#include "sources/gpu/listing.h"
#include "sources/gpu/search_lane.h"

#include <string.h>

/* Device events do not reach a container, nor a --sysroot. */
#define RECOUNT_MS 4500
#define FIRST_SEARCH_WAIT_MS 100
#define NAMED_IN_STATUS_MAX 6

struct drm_gpu {
	struct gpu_card *card; /* the reader's; only what never changes may be read while that is at work */
	struct gpu_reader reader;
	struct gpu_card_status status; /* as of the last reading that ended */
	struct gpu_jobs jobs;
	bool explore;
};

struct drm_sampler {
	const struct sampler_context *context;
	struct drm_shared *shared;
	bool watched;
	size_t count;
	struct drm_gpu *gpus[GPUS_MAX];
	struct drm_aliases aliases;
	int64_t recount_ns;
	struct search_lane search;
	struct job_watch jobs;
};

static void free_gpu(struct drm_gpu *gpu)
{
	gpu_reader_close(&gpu->reader);
	free(gpu);
}

static void drm_close(void *state)
{
	struct drm_sampler *sampler = state;

	for (size_t i = 0; i < sampler->count; i++)
		free_gpu(sampler->gpus[i]);
	search_lane_close(&sampler->search);
	job_watch_close(&sampler->jobs);
	free(sampler);
}

DEFINE_CLEANUP(struct drm_sampler *, drm_close)

static void add_if_new(struct drm_sampler *sampler, const struct drm_card *drm)
{
	AUTO_FREE struct drm_gpu *gpu = NULL;

	for (size_t i = 0; i < sampler->count; i++)
		if (strcmp(sampler->gpus[i]->card->drm.card, drm->card) == 0)
			return;
	gpu = calloc(1, sizeof(*gpu));
	if (gpu && gpu_card_new(sampler->context, drm, &gpu->card) == 0 &&
	    gpu_reader_open(&gpu->reader, sampler->context->out, drm->id,
	                    lane_new(drm->id, &gpu_card_job, gpu->card), &gpu->card->reading) == 0)
		sampler->gpus[sampler->count++] = TAKE(gpu);
}

static void publish_topology(const struct drm_sampler *sampler)
{
	AUTO(json_object_put) struct json_object *listing = device_listing_new("gpus");

	for (size_t i = 0; i < sampler->count; i++) {
		const struct gpu_card *card = sampler->gpus[i]->card;
		char name[GPU_NAME_MAX];

		device_name_look_up(&card->drm, "GPU", name);
		gpu_listing_add(listing, &card->drm, name, card->integrated,
		                &sampler->gpus[i]->reader.layout);
		sampler->gpus[i]->reader.layout_changed = false;
	}
	if (listing)
		output_topology(sampler->context->out, listing);
}

static bool still_there(const struct gpu_card *card, const struct drm_cards *found)
{
	for (const struct drm_card *drm = found->items; drm < found->items + found->count; drm++)
		if (strcmp(drm->card, card->drm.card) == 0 && strcmp(drm->id, card->drm.id) == 0 &&
		    strcmp(drm->render, card->drm.render) == 0)
			return gpu_card_present(card);
	return false;
}

static bool is_not_nvidias(const struct drm_card *card)
{
	return strcmp(card->driver, "nvidia") != 0;
}

/* Brings `gpus` in line with sysfs. Those that stay keep their series and baselines. */
static void recount(struct drm_sampler *sampler)
{
	size_t before = sampler->count, kept = 0;
	struct drm_cards found;

	drm_cards_find(sampler->context->root_fd, sampler->shared->nvml_runs ? is_not_nvidias : NULL, &found);
	for (size_t i = 0; i < before; i++) {
		if (still_there(sampler->gpus[i]->card, &found)) {
			sampler->gpus[kept++] = sampler->gpus[i];
			continue;
		}
		gpu_reader_retire(&sampler->gpus[i]->reader);
		job_watch_retire(&sampler->jobs, &sampler->gpus[i]->jobs);
		free_gpu(sampler->gpus[i]);
	}
	sampler->count = kept;

	for (size_t i = 0; i < found.count; i++)
		add_if_new(sampler, &found.items[i]);
	if (kept != before || kept != sampler->count)
		publish_topology(sampler);
	output_left_out(sampler->context->out, &gpu_caps[GPU_CAP_GPUS], found.left_out);
	sampler->aliases = found.aliases;
	sampler->recount_ns = clock_now_ns(CLOCK_MONOTONIC) + RECOUNT_MS * NS_PER_MS;
}

static void search_if_worth_it(struct drm_sampler *sampler, int64_t now_ns)
{
	for (size_t i = 0; i < sampler->count; i++) {
		if (gpu_card_can_have_clients(sampler->gpus[i]->card)) {
			search_lane_start(&sampler->search, &sampler->aliases, now_ns);
			return;
		}
	}
	search_lane_skip(&sampler->search);
}

static void start_reading(struct drm_sampler *sampler, struct drm_gpu *gpu, const struct tick *tick)
{
	if (!gpu_reader_begin_tick(&gpu->reader, tick))
		return;
	gpu->status = gpu->card->status;
	gpu->card->round = (struct gpu_round){
		.now_ns = tick->now_ns,
		.whole_second = gpu->reader.second_owed,
		.watched = sampler->watched,
		.explore = gpu->explore,
		.search_state = sampler->search.state,
	};
	if (gpu->reader.second_owed)
		gpu_card_take_handles(gpu->card, &sampler->search.handles);
	gpu->explore = false;
	gpu_reader_start(&gpu->reader, tick);
}

/* Returns false if a card went away. */
static bool read_cards(struct drm_sampler *sampler, const struct tick *tick)
{
	bool all_there = true;

	for (size_t i = 0; i < sampler->count; i++)
		start_reading(sampler, sampler->gpus[i], tick);
	for (size_t i = 0; i < sampler->count; i++) {
		struct drm_gpu *gpu = sampler->gpus[i];

		gpu_reader_wait(&gpu->reader, tick);
		if (gpu_reader_idle(&gpu->reader))
			gpu->status = gpu->card->status;
		all_there &= !gpu->status.gone;
	}
	return all_there;
}

static void name_gpus(const struct drm_sampler *sampler, char *ret, size_t size)
{
	ret[0] = '\0';
	for (size_t i = 0; i < sampler->count && i < NAMED_IN_STATUS_MAX; i++) {
		const struct drm_card *drm = &sampler->gpus[i]->card->drm;

		snprintf(ret + strlen(ret), size - strlen(ret), "%s%s (%s)", i ? ", " : "", drm->id,
		         drm->driver[0] ? drm->driver : "unknown driver");
	}
	if (sampler->count > NAMED_IN_STATUS_MAX)
		snprintf(ret + strlen(ret), size - strlen(ret), " and %zu more",
		         sampler->count - NAMED_IN_STATUS_MAX);
}

static void report_state(const struct drm_sampler *sampler)
{
	struct output *out = sampler->context->out;
	uint32_t clients_left_out = sampler->search.handles_left_out;
	const char *lack = "", *remedy = NULL;
	size_t asleep = 0, stalled = 0;
	char names[256];

	if (sampler->shared->trace.error < 0) {
		lack = "; GPU jobs cannot be traced, so their waits are unknown";
		remedy = "run hwmond as root with tracefs writable, or set gpu.jobs = no";
	}
	if (sampler->search.access == STATE_DENIED) {
		lack = "; other users' GPU clients cannot be seen";
		remedy = "run hwmond as root; in a container, add CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH";
	}
	for (size_t i = 0; i < sampler->count; i++) {
		const struct drm_gpu *gpu = sampler->gpus[i];

		asleep += gpu->status.asleep;
		stalled += gpu_reader_stalled(&gpu->reader);
		clients_left_out += gpu->reader.clients_left_out;
		if (gpu->status.pmu_error == -EACCES) {
			lack = "; the GPU's PMU is denied, so engine load is only that of visible clients";
			remedy = PERF_DENIED_REMEDY;
		} else if (gpu->status.pmu_error == -EXDEV) {
			lack = "; the GPU's PMU is on an excluded CPU, so engine load is only that of "
			       "clients";
			remedy = "change gpu.exclude_cpus";
		} else if (!is_not_nvidias(&gpu->card->drm)) {
			lack = "; NVIDIA's figures need NVML, which was not found";
			remedy = "install libnvidia-ml.so.1 or set gpu.nvml_library, then restart hwmond";
		}
	}
	name_gpus(sampler, names, sizeof(names));
	output_state(out, gpu_worker_state(sampler->count, asleep, stalled),
	             stalled ? GPU_STALLED_REMEDY : remedy, "%s%s", names,
	             stalled ? GPU_STALLED_DETAIL : lack);
	output_left_out(out, &gpu_caps[GPU_CAP_CLIENTS], clients_left_out);
	output_left_out(out, &gpu_caps[GPU_CAP_SEARCH], sampler->search.processes_overdue);
}

static bool may_have_jobs(const struct drm_gpu *gpu)
{
	return gpu->card->driver != GPU_DRIVER_I915 && gpu->card->drm.render[0] &&
	       is_not_nvidias(&gpu->card->drm);
}

static float busiest_engine(const struct task_gpu *use)
{
	float load = 0;

	for (size_t i = 0; i < ENGINE_CLASS_COUNT; i++)
		load = fmaxf(load, use->busy_ratio[i]);
	return load;
}

/* A job is on the only GPU that can have jobs, or else on the one that its process uses most. */
static void place_job(void *user, struct job_owner *owner)
{
	const struct drm_sampler *sampler = user;
	const struct gpu_reader *only = NULL, *best = NULL;
	size_t candidates = 0, used = 0;
	float highest = -1;

	for (size_t i = 0; i < sampler->count; i++) {
		const struct gpu_reader *reader = &sampler->gpus[i]->reader;

		if (!may_have_jobs(sampler->gpus[i]))
			continue;
		only = candidates++ ? NULL : reader;
		for (size_t k = 0; k < reader->use_count; k++) {
			used += reader->uses[k].pid == owner->pid;
			if (reader->uses[k].pid == owner->pid && busiest_engine(&reader->uses[k]) > highest) {
				highest = busiest_engine(&reader->uses[k]);
				best = reader;
			}
		}
	}
	if (only || best)
		memcpy(owner->gpu, (only ?: best)->gpu, sizeof(owner->gpu));
	owner->guessed = used > 1;
}

/* Enabling a tracepoint takes root, which only a new worker has. */
static void follow_scheduler_module(const struct drm_sampler *sampler)
{
	if (!job_trace_is_outdated(&sampler->shared->trace, sampler->context->root_fd))
		return;
	log_info("the kernel's GPU scheduler has been loaded, so the gpu worker starts again to trace it");
	sd_event_exit(sampler->context->event, 0);
}

static int drm_open(const struct sampler_context *context, void **ret_state)
{
	AUTO(drm_close) struct drm_sampler *sampler = calloc(1, sizeof(*sampler));
	struct tick baseline = { .period_ms = 1000, .whole_second = true };

	if (!sampler || search_lane_open(&sampler->search, context) < 0)
		return output_fail(context->out, STATE_FAILED, NULL, "out of memory");
	sampler->context = context;
	sampler->shared = context->shared;
	sampler->watched = context->watched;
	recount(sampler);
	if (sampler->count == 0)
		return output_fail(context->out, STATE_ABSENT, NULL, "no GPU in /sys/class/drm%s",
		                   sampler->shared->nvml_runs ? ", NVIDIA's aside" : "");

	follow_scheduler_module(sampler);
	job_watch_open(&sampler->jobs, &sampler->shared->trace, context, place_job, sampler);
	baseline.now_ns = clock_now_ns(CLOCK_MONOTONIC);
	search_if_worth_it(sampler, baseline.now_ns);
	search_lane_collect(&sampler->search, baseline.now_ns + FIRST_SEARCH_WAIT_MS * NS_PER_MS);
	baseline.now_ns = clock_now_ns(CLOCK_MONOTONIC);
	read_cards(sampler, &baseline);
	report_state(sampler);
	*ret_state = TAKE(sampler);
	return 0;
}

static int drm_sample(void *state, const struct tick *tick)
{
	struct drm_sampler *sampler = state;

	search_lane_collect(&sampler->search, 0);
	if (!read_cards(sampler, tick) || tick->now_ns >= sampler->recount_ns)
		recount(sampler);
	if (sampler->count == 0)
		return -ESTALE;
	job_watch_begin_tick(&sampler->jobs, tick);
	for (size_t i = 0; i < sampler->count; i++) {
		struct drm_gpu *gpu = sampler->gpus[i];

		if (gpu->reader.layout_changed)
			publish_topology(sampler);
		job_watch_emit(&sampler->jobs, &gpu->jobs, &gpu->reader, tick);
		gpu_reader_emit(&gpu->reader, tick);
	}
	job_watch_end_tick(&sampler->jobs, tick);
	if (tick->whole_second) {
		search_if_worth_it(sampler, tick->now_ns);
		report_state(sampler);
	}
	return 0;
}

static int drm_rescan(void *state)
{
	struct drm_sampler *sampler = state;

	recount(sampler);
	for (size_t i = 0; i < sampler->count; i++)
		sampler->gpus[i]->explore = true;
	follow_scheduler_module(sampler);
	return sampler->count == 0 ? -ESTALE : 0;
}

static void drm_steer(void *state)
{
	struct drm_sampler *sampler = state;

	sampler->watched = sampler->context->watched;
}

static void drm_device_event(void *state, const char *event)
{
	const struct drm_sampler *sampler = state;

	for (size_t i = 0; i < sampler->count; i++)
		gpu_incidents_from_event(sampler->context->out, sampler->context->root_fd,
		                         &sampler->gpus[i]->card->drm, event);
}

static void drm_events(void *state, int64_t since_ns, int64_t until_ns)
{
	job_watch_events(&((struct drm_sampler *)state)->jobs, since_ns, until_ns);
}

const struct sampler drm_sampler = {
	.source = &source_gpu,
	.open = drm_open,
	.sample = drm_sample,
	.close = drm_close,
	.spares_cpus = true,
	.subsystems = (const char *const[]){ "drm", "hwmon", NULL },
	.rescan = drm_rescan,
	.device_event = drm_device_event,
	.steer = drm_steer,
	.events = drm_events,
};
