/* One Intel GPU: which set it runs, when its stream is open, and what to tell about it. */
#pragma once

#include "sources/oa/catalog.h"
#include "sources/oa/demand.h"
#include "sources/oa/series.h"
#include "sources/oa/stream.h"
#include "sources/sampler.h"

#define OA_REMEDY_INSTALL "apt-get source mesa && sudo hwmond-install-oa mesa_*.orig.tar.?z"

/* The role's `shared`: for each chip, its open definitions or a negative errno. */
struct oa_files {
	int fds[OA_CHIPS_MAX];
};

struct oa_gpu {
	const struct sampler_context *context;
	struct drm_card card;
	const struct oa_chip *chip; /* NULL for a GPU that hwmond does not know */
	struct oa_catalog catalog;
	const struct oa_set *set; /* NULL if none can run; nothing below is then in use */
	uint32_t selected;        /* as in struct desired_device */
	bool probed;              /* `stream.node.device` is filled */
	bool set_changed;         /* the topology must be published again */
	struct oa_stream stream;
	struct oa_series series;
	struct oa_demand demand;
	bool interrupted; /* the stream was not open for all of this tick */
	bool crowded;     /* the last tick's reports filled much of the kernel's buffer */
	int64_t drained_bytes, last_report_ms;

	enum state state;
	char trouble[OA_PROBLEM_MAX]; /* unless it is running or idle */
	const char *remedy;
};

/* Returns 0 or -ENOMEM. A GPU that cannot be sampled is made too, with its state and trouble. */
int oa_gpu_new(const struct sampler_context *context, const struct drm_card *card, struct oa_gpu **ret);
void oa_gpu_free(struct oa_gpu *gpu);

/* Follows root's choice of set, and opens or closes the stream as the mode says. */
void oa_gpu_steer(struct oa_gpu *gpu, int64_t now_ms);

/* Empties the kernel's buffer, if the stream is open. */
void oa_gpu_drain(struct oa_gpu *gpu, int64_t now_ms);

void oa_gpu_sample(struct oa_gpu *gpu, const struct tick *tick);
