/* One DRM card: decides what may be read now, and reads it. */
#pragma once

#include "sources/gpu/amd_ras.h"
#include "sources/gpu/descriptors.h"
#include "sources/gpu/drm_clients.h"
#include "sources/gpu/intel_pmu.h"
#include "sources/gpu/kfd_processes.h"
#include "sources/gpu/reader.h"
#include "sources/gpu/sensors.h"
#include "sources/gpu/sleep.h"

enum gpu_driver {
	GPU_DRIVER_OTHER,
	GPU_DRIVER_I915,
	GPU_DRIVER_XE,
	GPU_DRIVER_AMDGPU,
};

/* What the next reading may draw on. */
struct gpu_round {
	int64_t now_ns;
	bool whole_second;
	bool watched;
	bool explore; /* look for its files and its PMU again, since drivers add some after the card */
	enum state search_state; /* STATE_RUNNING if the handles are those of every process, else why not */
};

struct gpu_card_status {
	bool asleep, gone;
	int pmu_error; /* why the PMU is closed, if it was tried */
};

struct gpu_card {
	/* These never change. */
	struct drm_card drm;
	enum gpu_driver driver;
	int root_fd, card_fd, device_fd;
	bool integrated, follows_rocm;
	bool counts_jobs_late; /* a client's counters move only when its job leaves the engine */
	struct cpuset excluded_cpus;

	struct gpu_round round;
	struct gpu_handles handles;
	uint64_t newest_handle;
	bool explored; /* its files were looked for; that waits until it is awake */
	struct pace pace;
	struct gpu_sensors sensors;
	struct intel_pmu pmu;
	struct drm_clients clients;
	struct amd_ras ras;
	struct kfd_nodes kfd_nodes;
	struct kfd_processes kfd_processes;
	struct gpu_card_status status;
	struct gpu_reading reading;
};

/* Takes a `struct gpu_card`. */
extern const struct lane_job gpu_card_job;

int gpu_card_new(const struct sampler_context *context, const struct drm_card *drm, struct gpu_card **ret);

/* Keeps those that lead to this card, for the next whole second's reading. */
void gpu_card_take_handles(struct gpu_card *card, const struct gpu_handles *all);

/* Whether its directory is still there. A driver that is bound again makes a new one. Safe during a reading.
 */
bool gpu_card_present(const struct gpu_card *card);

/* False while it sleeps, and for a display controller such as a server's BMC. Safe during a reading. */
bool gpu_card_can_have_clients(const struct gpu_card *card);
