/*
 * The clients of one DRM card: what each open of the device has used, by its fdinfo. A client that several
 * descriptors or processes share counts once, for the youngest process, since descriptors pass from logind,
 * display servers and parents to those who do the work.
 */
#pragma once

#include "base/map.h"
#include "model/state.h"
#include "sources/gpu/fdinfo.h"

#define DRM_CLIENTS_MAX 4096 /* for each card */

struct gpu_engine {
	char name[FDINFO_NAME_MAX];
	enum engine_class class;
	double load;       /* the sum over the clients, or NAN */
	enum state reason; /* why it is NAN */
};

/* A zeroed one is empty. */
struct drm_clients {
	bool omits_unused_engines; /* the driver lists an engine only once the client has used it */
	bool states_capacity;      /* so no client can be busy for longer than that allows */
	bool shares_memory;        /* the GPU is integrated, so system memory counts as its own */

	struct map by_id;
	uint32_t round;
	size_t engine_count;
	struct gpu_engine engines[FDINFO_ENGINES_MAX];
	size_t use_count, use_capacity;
	struct task_gpu *uses; /* one for each process, without the name of the GPU */
};

/* Makes an engine known before any client has shown it. Returns its position, or -1. */
int drm_clients_add_engine(struct drm_clients *clients, const char *name);

/* A round is a call for each descriptor that leads to the card, and then one to finish. */
void drm_clients_take(struct drm_clients *clients, const struct fdinfo *info, int32_t pid,
                      uint64_t start_ticks, int64_t now_ns);
void drm_clients_finish(struct drm_clients *clients);

/*
 * After a round: the engines of that class work on something that the counters do not show yet. If the
 * clients seem idle there, their load becomes unknown, with the reason `busy`.
 */
void drm_clients_doubt(struct drm_clients *clients, enum engine_class class);

/* The card is suspended: its processes keep their memory, use nothing, and start from new baselines. */
void drm_clients_suspend(struct drm_clients *clients);

void drm_clients_clear(struct drm_clients *clients);
