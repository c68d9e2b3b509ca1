#include "sources/core/core.h"
#include "sources/pmu/counters.h"

static int core_open(const struct sampler_context *context, void **ret_state)
{
	const struct core_settings *settings = context->settings;
	const struct counters_request request = {
		.source = &source_core,
		.exclude_cpus = settings->exclude_cpus,
		.options = { { "topdown", settings->topdown } },
		.named_events = settings->events,
		.named_metric = "cpu_events_per_second",
	};
	AUTO(counters_free) struct counters *counters = counters_open(context, &request);

	if (!counters)
		return output_fail(context->out, STATE_FAILED, NULL, "out of memory");
	verdict_send(&counters->verdict, context->out);
	if (counters->verdict.state != STATE_RUNNING)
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

const struct sampler sampler_core = {
	.source = &source_core,
	.open = core_open,
	.sample = core_sample,
	.close = core_close,
	.subsystems = (const char *const[]){ COUNTERS_SUBSYSTEMS, NULL },
};
