#include "sources/core/core.h"
#include "sources/pmu/counters.h"

static int core_open(const struct sampler_context *context, void **ret_state)
{
	const struct core_settings *settings = context->settings;
	const struct counters_request request = {
		.source = &source_core,
		.settings = &settings->counters,
		.turn_share = settings->turn_share,
		.options = {
			{ "topdown", settings->topdown },
			{ "turn_share", settings->turn_share },
			{ "part_time", settings->turn_share > 0 && settings->turn_share < 1 },
		},
		.named_events = settings->events,
		.named_metric = "cpu_events_per_second",
	};
	AUTO(counters_free) struct counters *counters = counters_open(context, &request);

	if (!counters)
		return output_fail(context->out, STATE_FAILED, NULL, "out of memory");
	counters_send_status(counters);
	if (counters->status.state != STATE_RUNNING)
		return -ENODEV;
	*ret_state = TAKE(counters);
	return 0;
}

static int core_sample(void *state, const struct tick *tick)
{
	return counters_sample(state, tick);
}

static void core_close(void *state)
{
	counters_free(state);
}

/* Without the NMI watchdog, closing the last core event makes Intel's driver interrupt every CPU. */
static int core_rescan(void *state)
{
	return counters_outdated(state) ? -ESTALE : 0;
}

const struct sampler sampler_core = {
	.source = &source_core,
	.open = core_open,
	.sample = core_sample,
	.close = core_close,
	.rescan = core_rescan,
	.spares_cpus = true,
	.subsystems = (const char *const[]){ COUNTERS_SUBSYSTEMS, NULL },
};
