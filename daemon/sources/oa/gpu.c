#include "sources/oa/gpu.h"
#include "base/clock.h"

#include <stdarg.h>
#include <string.h>

#define SILENCE_MAX_MS 2000                  /* without a report: a GPU reset has stopped the unit */
#define CROWDED_BYTES (2 << 20)              /* an eighth of the kernel's buffer */
#define LATENESS_MS (OA_POLL_PERIOD_MS + 25) /* by which one tick's reports can fall short with none lost */

#define REMEDY_PRIVILEGE "sudo systemctl start hwmond"

PRINTF_LIKE(4, 5)
static void set_trouble(struct oa_gpu *gpu, enum state state, const char *remedy, const char *format, ...)
{
	va_list arguments;

	gpu->state = state;
	gpu->remedy = remedy;
	va_start(arguments, format);
	vsnprintf(gpu->trouble, sizeof(gpu->trouble), format, arguments);
	va_end(arguments);
}

/* `step` completes "cannot ...". */
static int fail(struct oa_gpu *gpu, const char *step, int error, int64_t now_ms)
{
	oa_stream_close(&gpu->stream);
	oa_demand_failed(&gpu->demand, error == -EBUSY ? OA_RETRY_BUSY_MAX_MS : OA_RETRY_FAILED_MAX_MS,
	                 now_ms);

	if (error == -EBUSY)
		set_trouble(gpu, STATE_BUSY, NULL, "another program holds the OA stream; trying again");
	else if (error == -EACCES || error == -EPERM)
		set_trouble(gpu, STATE_DENIED, REMEDY_PRIVILEGE,
		            "cannot %s: that needs CAP_PERFMON and access to "
		            "/dev/dri/%s",
		            step, gpu->card.render);
	else if (error == -EOPNOTSUPP)
		set_trouble(gpu, STATE_UNSUPPORTED, NULL,
		            "this kernel's %s driver has no OA for it (it may need a "
		            "newer kernel; virtual functions have none)",
		            gpu->card.driver);
	else
		set_trouble(gpu, STATE_FAILED, NULL, "cannot %s: %s", step, strerror(-error));
	return error;
}

static void explain_lack_of_set(struct oa_gpu *gpu)
{
	const struct oa_catalog *catalog = &gpu->catalog;

	if (catalog->problem[0])
		set_trouble(gpu, STATE_FAILED, OA_REMEDY_INSTALL, "%s", catalog->problem);
	else if (catalog->has_intel_sets)
		set_trouble(gpu, STATE_UNSUPPORTED, NULL,
		            "oa-%s.xml has no set for this revision of the chip", gpu->chip->chipset);
	else
		set_trouble(gpu, STATE_UNSUPPORTED, OA_REMEDY_INSTALL,
		            "its counters need Intel's oa-%s.xml in %s", gpu->chip->chipset,
		            oa_definitions_directory(gpu->context->settings));
}

/* Before the first probe the choice is provisional. Returns false if nothing can be sampled. */
static bool choose_set(struct oa_gpu *gpu)
{
	const struct oa_device *device = gpu->probed ? &gpu->stream.node.device : NULL;

	gpu->set = oa_catalog_choose(&gpu->catalog, device);
	gpu->set_changed = true;
	if (!gpu->set) {
		explain_lack_of_set(gpu);
	} else if (oa_series_use(&gpu->series, gpu->set, device) < 0) {
		set_trouble(gpu, STATE_FAILED, NULL, "%s", strerror(ENOMEM));
		gpu->set = NULL;
	}
	return gpu->set;
}

static void load_catalog(struct oa_gpu *gpu, const char *wanted)
{
	const struct oa_files *files = gpu->context->shared;
	struct oa_catalog catalog = { 0 };

	/* `wanted` may point into the old one. */
	oa_catalog_load(&catalog, gpu->chip, files->fds[oa_chip_index(gpu->chip)], gpu->context->data_fd,
	                wanted);
	oa_catalog_clear(&gpu->catalog);
	gpu->catalog = catalog;
	gpu->set = NULL;
}

/* Leaves the render node open. */
static int probe(struct oa_gpu *gpu, int64_t now_ms)
{
	bool first = !gpu->probed;
	int r = oa_stream_probe(&gpu->stream);

	if (r == -ENOENT)
		return fail(gpu, "open its render node in /dev/dri", r, now_ms);
	if (r < 0)
		return fail(gpu, "ask the driver about the GPU", r, now_ms);
	gpu->probed = true;
	if (first && !choose_set(gpu)) {
		oa_stream_close(&gpu->stream);
		return -ENOENT;
	}
	return 0;
}

static int start(struct oa_gpu *gpu, int64_t now_ms)
{
	struct oa_program program;
	int r = probe(gpu, now_ms);

	if (r < 0)
		return r;
	r = oa_set_program(gpu->set, &gpu->stream.node.device, &program)
	            ? oa_stream_configure(&gpu->stream, &program)
	            : -ENOENT;
	if (r < 0)
		return fail(gpu, "give the set's registers to the kernel", r, now_ms);
	r = oa_stream_open(&gpu->stream, (uint64_t)r);
	if (r < 0)
		return fail(gpu, "open the OA stream", r, now_ms);

	gpu->state = STATE_RUNNING;
	gpu->interrupted = true;
	gpu->last_report_ms = gpu->stream.opened_ns / NS_PER_MS;
	return 0;
}

static void stop(struct oa_gpu *gpu)
{
	oa_stream_close(&gpu->stream);
	oa_demand_forgive(&gpu->demand);
	gpu->state = STATE_IDLE;
}

int oa_gpu_new(const struct sampler_context *context, const struct drm_card *card, struct oa_gpu **ret)
{
	const struct oa_settings *settings = context->settings;
	struct oa_gpu *gpu = calloc(1, sizeof(*gpu));

	if (!gpu)
		return -ENOMEM;
	*ret = gpu;
	gpu->context = context;
	gpu->card = *card;
	gpu->chip = oa_chip_find(card->device_id);
	gpu->state = STATE_IDLE;
	oa_stream_init(&gpu->stream, context->root_fd, &gpu->card, gpu->chip);
	if (!gpu->chip) {
		set_trouble(gpu, STATE_UNSUPPORTED, NULL,
		            "device %04x is older than Haswell, or newer than this hwmond", card->device_id);
		return 0;
	}

	oa_series_init(&gpu->series, context->out, gpu->card.id, gpu->chip);
	load_catalog(gpu, settings->set);
	/* Asking would wake a GPU that sleeps. It is asked when it is needed. */
	if (choose_set(gpu) && !drm_card_asleep(context->root_fd, card) &&
	    probe(gpu, clock_monotonic_ms()) == 0)
		oa_stream_close(&gpu->stream);
	return 0;
}

void oa_gpu_free(struct oa_gpu *gpu)
{
	if (!gpu)
		return;
	oa_stream_close(&gpu->stream);
	oa_switch_log_clear(&gpu->stream.switches);
	oa_series_clear(&gpu->series);
	oa_catalog_clear(&gpu->catalog);
	free(gpu);
}

static struct desired_device find_desired(const struct oa_gpu *gpu)
{
	const struct desired *desired = gpu->context->desired;

	for (size_t i = 0; i < desired->device_count; i++)
		if (desired->devices[i].address == gpu->card.address)
			return desired->devices[i];
	return (struct desired_device){ 0 };
}

/* The kernel can switch the set of an open stream, but leaves no mark where it did: so close and reopen. */
static void select_set(struct oa_gpu *gpu, uint32_t selected)
{
	const struct oa_settings *settings = gpu->context->settings;

	gpu->selected = selected;
	stop(gpu);
	load_catalog(gpu, selected ? gpu->catalog.names[selected - 1] : settings->set);
	choose_set(gpu);
}

void oa_gpu_steer(struct oa_gpu *gpu, int64_t now_ms)
{
	struct desired_device desired = find_desired(gpu);
	uint32_t selected = desired.choice <= gpu->catalog.count ? desired.choice : 0;
	bool wanted;

	if (selected != gpu->selected)
		select_set(gpu, selected);
	if (!gpu->set)
		return;

	wanted = oa_demand_update(&gpu->demand, gpu->context->settings, desired.use == USE_SEEN,
	                          gpu->context->watched, now_ms);
	if (wanted && gpu->state != STATE_RUNNING && oa_demand_may_try(&gpu->demand, now_ms))
		start(gpu, now_ms);
	else if (!wanted &&
	         (gpu->state == STATE_RUNNING || gpu->state == STATE_BUSY || gpu->state == STATE_RESET))
		stop(gpu);
}

void oa_gpu_drain(struct oa_gpu *gpu, int64_t now_ms)
{
	int r;

	if (gpu->state != STATE_RUNNING)
		return;
	r = oa_stream_drain(&gpu->stream);
	if (r < 0)
		fail(gpu, "read the OA stream", r, now_ms);
	else
		gpu->drained_bytes += r;
}

static double coverage_of(const struct oa_gpu *gpu, const struct tick *tick)
{
	const struct oa_sums *sums = &gpu->stream.decoder.sums;
	double measured_ns = oa_sums_seconds(sums, &gpu->stream.node.device) * NS_PER_S;
	bool whole = !gpu->interrupted && !sums->overflows && !sums->gaps &&
	             measured_ns + LATENESS_MS * NS_PER_MS >= (double)tick->elapsed_ns;

	return whole ? 1 : fmin(measured_ns / (double)tick->elapsed_ns, 1);
}

static void sample_stream(struct oa_gpu *gpu, const struct tick *tick)
{
	struct oa_sums *sums = &gpu->stream.decoder.sums;
	int64_t now_ms = tick->now_ns / NS_PER_MS;

	oa_series_emit_losses(&gpu->series, sums, (double)tick->elapsed_ns / NS_PER_S);
	if (sums->fields[OA_FIELD_TIME] > 0) {
		oa_series_emit(&gpu->series, &gpu->stream.node.device, sums, coverage_of(gpu, tick));
		oa_demand_forgive(&gpu->demand);
	} else {
		oa_series_emit_missing(&gpu->series,
		                       sums->overflows || sums->gaps ? STATE_RESET : STATE_PENDING);
	}

	if (sums->pairs || sums->overflows) {
		gpu->last_report_ms = now_ms;
	} else if (now_ms - gpu->last_report_ms >= SILENCE_MAX_MS) {
		oa_stream_close(&gpu->stream);
		oa_demand_failed(&gpu->demand, OA_RETRY_FAILED_MAX_MS, now_ms);
		set_trouble(gpu, STATE_RESET, NULL,
		            "the OA unit fell silent, as after a GPU reset; starting it again");
	}
	gpu->crowded = sums->overflows || gpu->drained_bytes > CROWDED_BYTES;
	gpu->interrupted = false;
	*sums = (struct oa_sums){ 0 };
}

void oa_gpu_sample(struct oa_gpu *gpu, const struct tick *tick)
{
	if (!gpu->chip)
		return;
	oa_gpu_drain(gpu, tick->now_ns / NS_PER_MS);
	gpu->crowded = false;
	if (gpu->state == STATE_RUNNING)
		sample_stream(gpu, tick);
	else if (gpu->state == STATE_IDLE && drm_card_asleep(gpu->context->root_fd, &gpu->card))
		oa_series_emit_closed(&gpu->series, STATE_ASLEEP);
	else
		oa_series_emit_closed(&gpu->series, gpu->state);
	gpu->drained_bytes = 0;
}
