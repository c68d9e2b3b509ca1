/* Runs the search for DRM clients in a lane, since any user can make /proc slow, and holds its latest result.
 */
#pragma once

#include "sources/gpu/descriptors.h"
#include "sources/gpu/drm_card.h"
#include "sources/lane.h"
#include "sources/sampler.h"

struct search_lane {
	struct lane *lane;
	struct search_job *job;
	enum state access; /* running, denied if it sees only some processes, or why it sees none */
	bool started;      /* and its result is still to be taken */

	enum state state; /* STATE_RUNNING if `handles` is recent and covers every user, else why not */
	struct gpu_handles handles;
	uint32_t handles_left_out, processes_overdue;
};

int search_lane_open(struct search_lane *search, const struct sampler_context *context);
void search_lane_close(struct search_lane *search);

/* Once a second, start it or skip it. */
void search_lane_start(struct search_lane *search, const struct drm_aliases *aliases, int64_t now_ns);
void search_lane_skip(struct search_lane *search);

/* Takes the result if it is there by that time. */
void search_lane_collect(struct search_lane *search, int64_t deadline_ns);
