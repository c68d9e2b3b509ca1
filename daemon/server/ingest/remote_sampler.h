/* One sampler of a worker, as the server sees it. */
#pragma once

#include "model/record.h"
#include "server/ingest/intake.h"
#include "server/ingest/table_writer.h"

struct remote_sampler {
	const struct source *source; /* NULL for one that only publishes topology */
	int source_index;
	enum state state;
	enum phase phase;
	char detail[STATE_TEXT_MAX], remedy[STATE_TEXT_MAX];
	uint32_t left_out[SOURCE_CAPS_MAX + 1]; /* as in struct record_left_out */
	uint8_t gap_reason;                     /* its live series point here */

	struct series **series; /* by the worker's ids */
	size_t series_capacity;
	struct map refused; /* the ids of those that the store had no room for */
	struct table_writer writer;

	struct record_tick tick; /* the one being taken in; length_ms is 0 between ticks */
	int64_t open_tick_ms;    /* the server's tick that it counts towards */
	int64_t committed_ms;    /* the last tick that it is done with */
	bool delivered;          /* it has sent values */
	bool heard;              /* it has committed since the last tick was closed */

	struct json_object *topology;
	char *topology_text; /* the pieces so far */
	size_t topology_size, topology_capacity;
};

static inline bool remote_sampler_is_off(const struct remote_sampler *sampler,
                                         const struct general_settings *settings)
{
	return sampler->source && !settings->enabled[sampler->source_index];
}

/* Takes the series that it had, and does not use now, out of snapshots. */
void remote_sampler_retire_unused(struct remote_sampler *sampler, struct store *store);

/* Forgets the ids and rows of a closed sampler. If nothing is expected of it any more, its series retire. */
void remote_sampler_close(struct remote_sampler *sampler, struct intake *intake);
void remote_sampler_destroy(struct remote_sampler *sampler);
