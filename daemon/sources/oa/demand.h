/* Decides when a GPU's stream should be open, and when to try again. It takes the time and does no I/O. */
#pragma once

#include "model/desired.h"
#include "sources/oa/metrics.h"

#define OA_RETRY_FIRST_MS 500
#define OA_RETRY_BUSY_MAX_MS 8000
#define OA_RETRY_FAILED_MAX_MS 64000

/* A zeroed one wants nothing and may try at once. */
struct oa_demand {
	bool needed;
	int64_t hold_until_ms;
	int64_t doubt_until_ms; /* until then USE_HIDDEN means no work, since OA itself saw none */
	int64_t retry_at_ms, delay_ms;
};

struct oa_signs {
	enum device_use use;
	bool watched, has_battery;
	bool held; /* the stream is open, which keeps the GPU from idling and so looks like hidden work */
};

/* Returns whether the stream should be open now. */
bool oa_demand_update(struct oa_demand *demand, const struct oa_settings *settings, struct oa_signs signs,
                      int64_t now_ms);

/* After each tick of the open stream. `busy_ratio` is NAN if the set does not tell. */
void oa_demand_measured(struct oa_demand *demand, const struct oa_settings *settings, double busy_ratio,
                        int64_t now_ms);

/* Each failure doubles the delay, up to `delay_max_ms`. */
void oa_demand_failed(struct oa_demand *demand, int64_t delay_max_ms, int64_t now_ms);
void oa_demand_forgive(struct oa_demand *demand);
bool oa_demand_may_try(const struct oa_demand *demand, int64_t now_ms);
