/* What a GPU adds to the table `incidents`. */
#pragma once

#include "sources/gpu/drm_card.h"
#include "sources/gpu/figures.h"
#include "sources/incident.h"

/* A zeroed one has seen nothing, so the counts that it sees first are no incident. */
struct gpu_incidents {
	struct error_counter counters[GPU_FIGURES_MAX];
	bool lost;
};

/* Call it once a second. It reports counts that have risen, throttling for heat, and a GPU that is lost. */
void gpu_incidents_follow(struct gpu_incidents *incidents, struct output *out, const char *gpu,
                          const struct gpu_figures *figures, bool lost, int64_t now_ns);

/* Reports a device event that tells of a hang or reset of this card. */
void gpu_incidents_from_event(struct output *out, int root_fd, const struct drm_card *card,
                              const char *event);
