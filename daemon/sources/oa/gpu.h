/* One Intel GPU: which set it runs, when its stream is open, and what to tell about it. */
#pragma once

#include "sources/oa/catalog.h"
#include "sources/oa/demand.h"
#include "sources/oa/errand.h"
#include "sources/oa/series.h"
#include "sources/oa/trouble.h"
#include "sources/sampler.h"

#define OA_STALL_MS 2000 /* a driver that has not answered for so long counts as hung */

/* The role's `shared`: what the worker opened while it was root. Each is a descriptor or a negative errno. */
struct oa_files {
	int definitions[OA_CHIPS_MAX];
	int sleep_lock;
};

/* What all GPUs have in common. */
struct oa_machine {
	const struct sampler_context *context;
	const struct oa_files *files;
	bool has_battery;
};

struct oa_gpu {
	const struct oa_machine *machine;
	struct drm_card card;
	const struct oa_chip *chip; /* NULL for a GPU that hwmond does not know */
	struct oa_catalog catalog;
	const struct oa_set *set; /* NULL if none can run */
	uint32_t selected;        /* as in struct desired_device */
	bool probed;              /* the stream's device is filled */
	bool set_changed;         /* the topology must be published again */
	struct oa_errand *errand;
	struct oa_series series;
	struct oa_demand demand;
	struct oa_sums sums; /* drained since the last tick */
	bool interrupted;    /* the stream was not open for all of this tick */
	bool crowded;        /* the last tick's reports filled much of the kernel's buffer */
	int64_t drained_bytes, last_report_ms, last_drain_took_ns;
	enum state state;          /* an open stream is closed unless this is STATE_RUNNING */
	struct oa_trouble trouble; /* unless it is running or idle */
};

/* NULL if memory is short. A GPU that cannot be sampled is made too, with its state and trouble. */
struct oa_gpu *oa_gpu_new(const struct oa_machine *machine, const struct drm_card *card);

/* Never waits, so the stream may stay open for a moment. */
void oa_gpu_free(struct oa_gpu *gpu);

/* Follows root's choice of set, and starts to open or close the stream as the mode says. */
void oa_gpu_steer(struct oa_gpu *gpu, int64_t now_ms);

/* Steers, and starts to empty the kernel's buffer if the stream stays open. */
void oa_gpu_drain(struct oa_gpu *gpu, int64_t now_ms);

/*
 * Waits for a probe or a drain until it is `patience_ns` old. It does not wait for a GPU whose last drain
 * took longer than that: what such a one yields goes into a later tick.
 */
void oa_gpu_await(struct oa_gpu *gpu, int64_t patience_ns);

/* Closes the stream, and waits for that until `deadline_ns` at the latest. It can be called again. */
void oa_gpu_close(struct oa_gpu *gpu, int64_t deadline_ns);

/* After a device event. A new card can be announced before its node and its OA unit are ready. */
void oa_gpu_look_again(struct oa_gpu *gpu);

/* Emits what has been drained. */
void oa_gpu_sample(struct oa_gpu *gpu, const struct tick *tick);
