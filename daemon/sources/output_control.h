/* The worker's side of output.h: what it does around a sampler's calls. */
#pragma once

#include "model/source.h"
#include "sources/channel.h"

struct output {
	struct channel *channel;
	const struct source *source;
	uint16_t sampler;

	enum state state;
	enum phase phase;
	bool state_set; /* by output_state(), since the worker last cleared this */
	char detail[STATE_TEXT_MAX], remedy[STATE_TEXT_MAX];
	int64_t last_tick_ms;

	double tick_seconds;  /* 0 outside `sample` */
	struct range *ranges; /* one for each of the source's metrics */
	uint16_t *metric_of;  /* by series id: 1 + the metric's position, or 0 for a free id */
	size_t id_count, id_capacity, first_free_id;
	uint32_t left_out[SOURCE_CAPS_MAX + 1];

	unsigned event_count;
	int64_t last_event_ns, refused_event_ns;
};

int output_init(struct output *out, struct channel *channel, const struct source *source, unsigned sampler);
void output_destroy(struct output *out);
void output_set_phase(struct output *out, enum phase phase);
void output_begin(struct output *out, const struct record_tick *tick, double seconds);
void output_commit(struct output *out, const struct record_tick *tick);
void output_events_begin(struct output *out, int64_t until_ns);
void output_events_end(struct output *out, uint64_t request);
