/* One DRM card: decides what may be read now, and reads it. */
#pragma once

#include "sources/gpu/drm_clients.h"
#include "sources/gpu/intel_pmu.h"
#include "sources/gpu/search.h"
#include "sources/gpu/sensors.h"
#include "sources/gpu/sleep.h"

enum gpu_driver {
	GPU_DRIVER_OTHER,
	GPU_DRIVER_I915,
	GPU_DRIVER_XE,
	GPU_DRIVER_AMDGPU,
};

struct gpu_card {
	struct drm_card drm;
	enum gpu_driver driver;
	int root_fd, card_fd, device_fd;
	bool integrated;

	bool asleep;
	bool explored; /* its files were looked for; that waits until it is awake */
	int pmu_error; /* why the PMU is closed, if it was tried */
	struct pace pace;
	struct gpu_sensors sensors;
	struct intel_pmu pmu;
	struct drm_clients clients;
	struct gpu_figures figures;
};

/* What a round of readings may draw on. */
struct gpu_round {
	int64_t now_ns;
	bool whole_second;
	bool watched;
	const struct gpu_search *search; /* fresh on whole seconds; NULL if processes are not searched */
	enum state search_state;         /* STATE_RUNNING if it sees every process, else why not */
};

int gpu_card_new(int root_fd, const struct drm_card *drm, struct output *out, struct gpu_card **ret);
void gpu_card_free(struct gpu_card *card);
DEFINE_CLEANUP(struct gpu_card *, gpu_card_free)

/* Whether its directory is still there. A driver that is bound again makes a new one. */
bool gpu_card_present(const struct gpu_card *card);

/* Updates `asleep`. Call it before each gpu_card_read(). */
void gpu_card_check_sleep(struct gpu_card *card);

/* Updates the figures. -ENODEV if the card went away meanwhile. */
int gpu_card_read(struct gpu_card *card, const struct gpu_round *round);
void gpu_card_emit(struct gpu_card *card, const struct tick *tick);

/* Lets go of what it keeps open only for a watcher. */
void gpu_card_unwatch(struct gpu_card *card);

/* Looks for its files and its PMU again, since drivers add some after the card. */
static inline void gpu_card_explore_again(struct gpu_card *card)
{
	card->explored = false;
}
