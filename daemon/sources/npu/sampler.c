/* The source `npu`. Each device is read in a lane, since its driver can ask the firmware. */
#include "sources/npu/sampler.h"

#include "base/clock.h"
#include "base/file.h"
#include "sources/gpu/listing.h"
#include "sources/lane.h"
#include "sources/npu/device.h"

#include <string.h>

#define NPUS_MAX 64
#define WAIT_MS 20
#define STALLED_AFTER_MS 900

struct npu_reader {
	struct npu *npu; /* the lane's; its identity never changes */
	struct lane *lane;
	bool stuck; /* the lane could not be started */
	struct npu_figure latest[NPU_METRIC_COUNT];
	int series[NPU_METRIC_COUNT];
};

struct npus {
	struct output *out;
	size_t count;
	struct npu_reader items[NPUS_MAX];
};

static void npus_close(void *state)
{
	struct npus *npus = state;

	for (size_t i = 0; i < npus->count; i++)
		lane_free(npus->items[i].lane);
	free(npus);
}

DEFINE_CLEANUP(struct npus *, npus_close)

static void add_npu(struct npus *npus, int root_fd, const char *name)
{
	static const struct lane_job job = { npu_read, npu_free };
	struct npu_reader *reader = &npus->items[npus->count];
	struct npu *npu = reader->npu = npu_new(root_fd, name);

	if (!npu || !(reader->lane = lane_new(npu->identity.id, &job, npu)))
		return;
	for (size_t i = 0; i < NPU_METRIC_COUNT; i++)
		reader->series[i] = npu->figures[i].exists ? output_series(npus->out, &npu_metrics[i],
		                                                           LABELS(npu->identity.id))
		                                           : -1;
	reader->stuck = lane_start(reader->lane) < 0;
	npus->count++;
}

static void find_npus(struct npus *npus, int root_fd)
{
	AUTO(closedir) DIR *class = file_list(root_fd, "sys/class/accel");
	uint32_t left_out = 0;

	FOREACH_DIRENT(entry, class) {
		if (parse_numbered_name(entry->d_name, "accel") < 0)
			continue;
		if (npus->count == NPUS_MAX)
			left_out++;
		else
			add_npu(npus, root_fd, entry->d_name);
	}
	output_left_out(npus->out, source_npu.caps, left_out);
}

static void publish_topology(const struct npus *npus)
{
	AUTO(json_object_put) struct json_object *listing = device_listing_new("npus");

	for (size_t i = 0; i < npus->count; i++) {
		char name[GPU_NAME_MAX];

		device_name_look_up(&npus->items[i].npu->identity, "NPU", name);
		device_listing_add(json_object_object_get(listing, "npus"), &npus->items[i].npu->identity,
		                   name);
	}
	if (listing)
		output_topology(npus->out, listing);
}

static void report_state(const struct npus *npus)
{
	const char *without_load = NULL;

	for (size_t i = 0; i < npus->count; i++)
		if (npus->items[i].latest[NPU_BUSY].reason == STATE_UNSUPPORTED)
			without_load = npus->items[i].npu->identity.driver;
	output_state(npus->out, STATE_RUNNING, NULL, "%zu NPU%s%s%s", npus->count,
	             npus->count == 1 ? "" : "s", without_load ? "; no load comes from the driver " : "",
	             without_load ?: "");
}

static int npus_open(const struct sampler_context *context, void **ret_state)
{
	AUTO(npus_close) struct npus *npus = calloc(1, sizeof(*npus));

	if (!npus)
		return output_fail(context->out, STATE_FAILED, NULL, "out of memory");
	npus->out = context->out;
	find_npus(npus, context->root_fd);
	if (npus->count == 0)
		return output_fail(context->out, STATE_ABSENT, NULL, "no device in /sys/class/accel");
	publish_topology(npus);
	report_state(npus);
	*ret_state = TAKE(npus);
	return 0;
}

static bool collect(struct npu_reader *reader, int64_t deadline_ns)
{
	if (!lane_wait(reader->lane, deadline_ns))
		return false;
	memcpy(reader->latest, reader->npu->figures, sizeof(reader->latest));
	return true;
}

static void emit(struct output *out, struct npu_reader *reader, int64_t deadline_ns)
{
	bool stalled = reader->stuck || (!collect(reader, deadline_ns) &&
	                                 lane_duration_ns(reader->lane) > STALLED_AFTER_MS * NS_PER_MS);

	for (size_t i = 0; i < NPU_METRIC_COUNT; i++)
		if (stalled || reader->latest[i].reason != STATE_RUNNING)
			output_missing(out, reader->series[i],
			               stalled ? STATE_STALLED : reader->latest[i].reason);
		else
			output_gauge(out, reader->series[i], reader->latest[i].value);
}

static int npus_sample(void *state, const struct tick *tick)
{
	struct npus *npus = state;

	for (struct npu_reader *reader = npus->items; reader < npus->items + npus->count; reader++)
		if (tick->whole_second && collect(reader, 0))
			reader->stuck = lane_start(reader->lane) < 0;
	for (size_t i = 0; i < npus->count; i++)
		emit(npus->out, &npus->items[i], tick->whole_second ? tick->now_ns + WAIT_MS * NS_PER_MS : 0);
	report_state(npus);
	return 0;
}

const struct sampler npu_sampler = {
	.source = &source_npu,
	.open = npus_open,
	.sample = npus_sample,
	.close = npus_close,
	/* AMD's NPU needs its GPU, whose driver adds a hwmon device when it is ready. */
	.subsystems = (const char *const[]){ "accel", "hwmon", NULL },
};
