/* One NVIDIA GPU: decides what may be read now, and reads it. Each call of NVML wakes it. */
#pragma once

#include "sources/gpu/nvml_counters.h"
#include "sources/gpu/nvml_errors.h"
#include "sources/gpu/nvml_processes.h"
#include "sources/gpu/reader.h"
#include "sources/gpu/sleep.h"

/* What the next reading may draw on. */
struct nvml_round {
	bool whole_second, wants_counters;
	struct nvml_device *handle;
	enum state reason; /* why there is no handle */
};

struct nvml_card {
	const struct nvml *nvml;
	char id[GPU_ID_MAX];
	int root_fd;
	int device_fd; /* its directory in sysfs, or negative where there is none */
	bool wants_processes;

	struct nvml_round round;
	bool asleep;
	struct pace pace;
	struct nvml_mig mig;
	struct nvml_errors errors;
	struct nvml_counters counters;
	struct nvml_processes processes;
	struct gpu_reading reading;
};

/* Takes a `struct nvml_card`. A whole second's reading can block for 40 ms or more. */
extern const struct lane_job nvml_card_job;

struct nvml_card *nvml_card_new(const struct sampler_context *context, const struct nvml *nvml,
                                const char *id);

/* Gives back what it holds of NVML, before that is shut down. The job must be idle. */
void nvml_card_release(struct nvml_card *card);

/* Updates `asleep` without touching the GPU. Call it on every tick that finds the job idle. */
void nvml_card_check_sleep(struct nvml_card *card, int64_t now_ns);

static inline bool nvml_card_is_due(const struct nvml_card *card, int64_t now_ns)
{
	return !card->asleep && pace_allows(&card->pace, now_ns);
}
