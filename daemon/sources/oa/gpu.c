#include "sources/oa/gpu.h"
#include "base/clock.h"
#include "sources/oa/sleep_guard.h"

#include <string.h>

#define SILENCE_MAX_MS 2000                  /* without a report: a GPU reset has stopped the unit */
#define CROWDED_BYTES (2 << 20)              /* an eighth of the kernel's buffer */
#define LATENESS_MS (OA_POLL_PERIOD_MS + 25) /* by which one tick's reports can fall short with none lost */

#define set_trouble(gpu, ...) ((gpu)->state = oa_trouble_say(&(gpu)->trouble, __VA_ARGS__))

static const struct oa_device *device_of(const struct oa_gpu *gpu)
{
	return gpu->probed ? &gpu->errand->stream.node.device : NULL;
}

/* Before the first probe the choice is provisional. */
static void choose_set(struct oa_gpu *gpu)
{
	gpu->state = STATE_IDLE;
	gpu->set = oa_catalog_choose(&gpu->catalog, device_of(gpu));
	gpu->set_changed = true;
	if (!gpu->set) {
		gpu->state = oa_trouble_of_catalog(&gpu->trouble, &gpu->catalog, gpu->chip,
		                                   gpu->machine->context->settings);
	} else if (oa_series_use(&gpu->series, gpu->set, device_of(gpu)) < 0) {
		set_trouble(gpu, STATE_FAILED, NULL, "%s", strerror(ENOMEM));
		gpu->set = NULL;
	}
}

static void load_catalog(struct oa_gpu *gpu, const char *wanted)
{
	const struct oa_machine *machine = gpu->machine;
	struct oa_catalog catalog = { 0 };

	/* `wanted` may point into the old one. */
	oa_catalog_load(&catalog, gpu->chip, machine->files->definitions[oa_chip_index(gpu->chip)],
	                machine->context->data_fd, wanted);
	oa_catalog_clear(&gpu->catalog);
	gpu->catalog = catalog;
	choose_set(gpu);
}

struct oa_gpu *oa_gpu_new(const struct oa_machine *machine, const struct drm_card *card)
{
	const struct sampler_context *context = machine->context;
	const struct oa_settings *settings = context->settings;
	AUTO_FREE struct oa_gpu *gpu = calloc(1, sizeof(*gpu));
	struct oa_stream stream;

	if (!gpu)
		return NULL;
	gpu->machine = machine;
	gpu->card = *card;
	gpu->chip = oa_chip_find(card->device_id);
	oa_stream_init(&stream, context->root_fd, machine->files->sleep_lock, card, gpu->chip);
	gpu->errand = oa_errand_new(&stream);
	if (!gpu->errand)
		return NULL;
	if (gpu->chip) {
		oa_series_init(&gpu->series, context->out, gpu->card.id, gpu->chip);
		load_catalog(gpu, settings->set);
	} else {
		set_trouble(gpu, STATE_UNSUPPORTED, NULL,
		            "device %04x is older than Haswell, or newer than this hwmond", card->device_id);
	}
	return TAKE(gpu);
}

void oa_gpu_free(struct oa_gpu *gpu)
{
	if (!gpu)
		return;
	oa_errand_free(gpu->errand);
	oa_series_clear(&gpu->series);
	oa_catalog_clear(&gpu->catalog);
	free(gpu);
}

static void take_failure(struct oa_gpu *gpu, struct oa_outcome outcome)
{
	if (outcome.stage == OA_STAGE_CONFIGURE && outcome.result == -EINVAL &&
	    oa_catalog_refuse(&gpu->catalog, gpu->set)) {
		choose_set(gpu);
		return;
	}
	gpu->state = oa_trouble_of_errand(&gpu->trouble, &gpu->card, outcome);
	oa_demand_failed(&gpu->demand,
	                 outcome.result == -EBUSY ? OA_RETRY_BUSY_MAX_MS : OA_RETRY_FAILED_MAX_MS,
	                 clock_monotonic_ms());
}

static void take_reports(struct oa_gpu *gpu, int bytes)
{
	struct oa_sums *fresh = &gpu->errand->stream.decoder.sums;
	int64_t started_ms = gpu->errand->started_ns / NS_PER_MS;

	gpu->state = STATE_RUNNING;
	gpu->drained_bytes += bytes;
	gpu->last_drain_took_ns = lane_duration_ns(gpu->errand->lane);
	if (fresh->pairs || fresh->overflows) {
		gpu->last_report_ms = started_ms + gpu->last_drain_took_ns / NS_PER_MS;
	} else if (started_ms - gpu->last_report_ms >= SILENCE_MAX_MS) {
		set_trouble(gpu, STATE_RESET, NULL,
		            "the OA unit fell silent, as after a GPU reset; starting it again");
		oa_demand_failed(&gpu->demand, OA_RETRY_FAILED_MAX_MS, started_ms);
	}
	oa_sums_move(&gpu->sums, fresh);
}

static void collect(struct oa_gpu *gpu, int64_t deadline_ns)
{
	struct oa_outcome outcome = oa_errand_collect(gpu->errand, deadline_ns);

	if (outcome.result < 0) {
		take_failure(gpu, outcome);
	} else if (outcome.task == OA_TASK_PROBE) {
		gpu->probed = true;
		choose_set(gpu);
	} else if (outcome.task == OA_TASK_OPEN) {
		gpu->state = STATE_RUNNING;
		gpu->sums = (struct oa_sums){ 0 };
		gpu->interrupted = true;
		gpu->last_report_ms = gpu->errand->stream.opened_ns / NS_PER_MS;
	} else if (outcome.task == OA_TASK_DRAIN) {
		take_reports(gpu, outcome.result);
	} else if (outcome.task == OA_TASK_CLOSE && gpu->state == STATE_STALLED) {
		gpu->state = STATE_IDLE;
	}
}

void oa_gpu_await(struct oa_gpu *gpu, int64_t patience_ns)
{
	enum oa_task task = gpu->errand->task;
	bool waits =
		task == OA_TASK_PROBE || (task == OA_TASK_DRAIN && gpu->last_drain_took_ns <= patience_ns);

	collect(gpu, waits ? gpu->errand->started_ns + patience_ns : 0);
}

static bool is_idle(const struct oa_gpu *gpu)
{
	return gpu->errand->task == OA_TASK_NONE;
}

/* Whether its stream is open, or a call to its driver is under way. */
static bool is_held(const struct oa_gpu *gpu)
{
	return !is_idle(gpu) || gpu->errand->stream.fd >= 0;
}

static void start_closing(struct oa_gpu *gpu)
{
	if (is_idle(gpu) && is_held(gpu))
		oa_errand_start(gpu->errand, OA_TASK_CLOSE, NULL);
}

void oa_gpu_close(struct oa_gpu *gpu, int64_t deadline_ns)
{
	collect(gpu, deadline_ns);
	start_closing(gpu);
	collect(gpu, deadline_ns);
}

void oa_gpu_look_again(struct oa_gpu *gpu)
{
	if (gpu->probed || !gpu->set)
		return;
	if (gpu->state == STATE_UNSUPPORTED)
		gpu->state = STATE_IDLE;
	oa_demand_forgive(&gpu->demand);
}

static struct desired_device find_desired(const struct oa_gpu *gpu)
{
	const struct desired *desired = gpu->machine->context->desired;

	for (size_t i = 0; i < desired->device_count; i++)
		if (desired->devices[i].address == gpu->card.address)
			return desired->devices[i];
	return (struct desired_device){ 0 };
}

static void stop(struct oa_gpu *gpu)
{
	gpu->state = STATE_IDLE;
	oa_demand_forgive(&gpu->demand);
}

/* The kernel can switch the set of an open stream, but leaves no mark where it did: so close and reopen. */
static void follow_choice(struct oa_gpu *gpu, uint32_t choice)
{
	const struct oa_settings *settings = gpu->machine->context->settings;
	uint32_t selected = choice <= gpu->catalog.count ? choice : 0;

	if (selected == gpu->selected)
		return;
	gpu->selected = selected;
	stop(gpu);
	load_catalog(gpu, selected ? gpu->catalog.names[selected - 1] : settings->set);
}

/* Asking would wake a GPU that sleeps. That one is asked when its stream is wanted. */
static bool is_worth_asking(const struct oa_gpu *gpu)
{
	return !gpu->probed && gpu->state != STATE_UNSUPPORTED &&
	       !drm_card_asleep(gpu->machine->context->root_fd, &gpu->card);
}

static void start(struct oa_gpu *gpu)
{
	struct oa_program program;

	/* Once the GPU is known, only a set that has programming for it is chosen. */
	if (gpu->probed && oa_set_program(gpu->set, device_of(gpu), &program))
		oa_errand_start(gpu->errand, OA_TASK_OPEN, &program);
	else
		oa_errand_start(gpu->errand, OA_TASK_PROBE, NULL);
}

static void follow_demand(struct oa_gpu *gpu, bool wanted, int64_t now_ms)
{
	/* These say something only while a stream is wanted. */
	bool passing = gpu->state == STATE_RUNNING || gpu->state == STATE_BUSY || gpu->state == STATE_RESET;

	if (gpu->state == STATE_PAUSED || (passing && !wanted))
		stop(gpu);
	if (wanted && oa_sleep_is_near(gpu->machine->files->sleep_lock))
		gpu->state = oa_trouble_of_sleep(&gpu->trouble);
	else if (!is_held(gpu) && oa_demand_may_try(&gpu->demand, now_ms) && (wanted || is_worth_asking(gpu)))
		start(gpu);
}

void oa_gpu_steer(struct oa_gpu *gpu, int64_t now_ms)
{
	const struct sampler_context *context = gpu->machine->context;
	struct desired_device desired = find_desired(gpu);
	struct oa_signs signs = { desired.use, context->watched, gpu->machine->has_battery, is_held(gpu) };
	bool wanted = oa_demand_update(&gpu->demand, context->settings, signs, now_ms);

	collect(gpu, 0);
	if (!is_idle(gpu)) {
		if (now_ms - gpu->errand->started_ns / NS_PER_MS >= OA_STALL_MS)
			gpu->state = oa_trouble_of_stall(&gpu->trouble);
		return;
	}
	follow_choice(gpu, desired.choice);
	if (gpu->set)
		follow_demand(gpu, wanted, now_ms);
	if (gpu->state != STATE_RUNNING)
		start_closing(gpu);
}

void oa_gpu_drain(struct oa_gpu *gpu, int64_t now_ms)
{
	oa_gpu_steer(gpu, now_ms);
	if (gpu->state == STATE_RUNNING && is_idle(gpu))
		oa_errand_start(gpu->errand, OA_TASK_DRAIN, NULL);
}

static double coverage_of(const struct oa_gpu *gpu, const struct tick *tick)
{
	double measured_ns = oa_sums_seconds(&gpu->sums, device_of(gpu)) * NS_PER_S;
	bool whole = !gpu->interrupted && !gpu->sums.overflows && !gpu->sums.gaps &&
	             measured_ns + LATENESS_MS * NS_PER_MS >= (double)tick->elapsed_ns;

	return whole ? 1 : fmin(measured_ns / (double)tick->elapsed_ns, 1);
}

static void sample_stream(struct oa_gpu *gpu, const struct tick *tick)
{
	struct oa_sums *sums = &gpu->sums;

	oa_series_emit_losses(&gpu->series, sums, (double)tick->elapsed_ns / NS_PER_S);
	if (sums->fields[OA_FIELD_TIME] > 0) {
		double busy = oa_series_emit(&gpu->series, device_of(gpu), sums, coverage_of(gpu, tick));

		oa_demand_measured(&gpu->demand, gpu->machine->context->settings, busy,
		                   tick->now_ns / NS_PER_MS);
		oa_demand_forgive(&gpu->demand);
	} else if (sums->overflows || sums->gaps) {
		oa_series_emit_missing(&gpu->series, STATE_RESET);
	} else {
		oa_series_emit_missing(&gpu->series, is_idle(gpu) ? STATE_PENDING : STATE_STALLED);
	}
	gpu->crowded = sums->overflows || gpu->drained_bytes > CROWDED_BYTES;
	gpu->interrupted = false;
	*sums = (struct oa_sums){ 0 };
}

static enum state reason_for_no_stream(const struct oa_gpu *gpu)
{
	if (gpu->state != STATE_IDLE)
		return gpu->state;
	if (gpu->errand->task == OA_TASK_OPEN)
		return STATE_PENDING;
	return drm_card_asleep(gpu->machine->context->root_fd, &gpu->card) ? STATE_ASLEEP : STATE_IDLE;
}

void oa_gpu_sample(struct oa_gpu *gpu, const struct tick *tick)
{
	if (!gpu->chip)
		return;
	gpu->crowded = false;
	if (gpu->state == STATE_RUNNING)
		sample_stream(gpu, tick);
	else
		oa_series_emit_closed(&gpu->series, reason_for_no_stream(gpu));
	gpu->drained_bytes = 0;
}
