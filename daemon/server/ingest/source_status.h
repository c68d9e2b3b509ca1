/* The state of each source, put together from the samplers that feed it. */
#pragma once

#include "common/query/left_out.h"
#include "server/ingest/worker_link.h"

#define STALLED_AFTER_MS 2500
#define OPENING_STALLED_AFTER_MS 15000 /* a first open may read large files or start a driver */
#define HUNG_AFTER_MS 60000

/* The workers at one moment of CLOCK_MONOTONIC. */
struct workers_view {
	const struct worker_link *links;
	const struct general_settings *settings;
	int64_t now_ms;
};

struct source_status {
	enum state state;
	char detail[2 * STATE_TEXT_MAX], remedy[STATE_TEXT_MAX];
	struct left_out left_out[SOURCE_CAPS_MAX + 2]; /* the caps that bite */
	size_t left_out_count;
};

enum state sampler_state(struct workers_view view, const struct worker_link *link,
                         const struct remote_sampler *sampler);
enum state source_state(struct workers_view view, int source);
void source_describe(struct workers_view view, int source, struct source_status *ret);
