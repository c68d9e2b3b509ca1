#include "sources/oa/demand.h"

#include <sys/param.h>

/* A GPU that stays awake without work for OA is looked at again, but for a tenth of the time at most. */
#define DOUBT_MIN_MS 60000
#define DOUBT_HOLDS 10

static bool has_work(struct oa_demand *demand, struct oa_signs signs, int64_t now_ms)
{
	if (signs.use != USE_HIDDEN && !signs.held)
		demand->doubt_until_ms = 0;
	return signs.use == USE_SEEN || (signs.use == USE_HIDDEN && now_ms >= demand->doubt_until_ms);
}

void oa_demand_measured(struct oa_demand *demand, const struct oa_settings *settings, double busy_ratio,
                        int64_t now_ms)
{
	demand->doubt_until_ms = busy_ratio >= source_oa.demand->threshold
	                                 ? 0
	                                 : now_ms + MAX(DOUBT_HOLDS * settings->hold_ms, DOUBT_MIN_MS);
}

bool oa_demand_update(struct oa_demand *demand, const struct oa_settings *settings, struct oa_signs signs,
                      int64_t now_ms)
{
	bool follows_work = settings->mode == OA_MODE_AUTO && !signs.has_battery;
	bool needed = (has_work(demand, signs, now_ms) && follows_work) || signs.watched ||
	              settings->mode == OA_MODE_ALWAYS;

	/* The hold runs from the first moment that shows the need to be over. */
	if (needed || demand->needed)
		demand->hold_until_ms = now_ms + settings->hold_ms;
	demand->needed = needed;
	return now_ms < demand->hold_until_ms;
}

void oa_demand_failed(struct oa_demand *demand, int64_t delay_max_ms, int64_t now_ms)
{
	demand->delay_ms = demand->delay_ms ? demand->delay_ms * 2 : OA_RETRY_FIRST_MS;
	if (demand->delay_ms > delay_max_ms)
		demand->delay_ms = delay_max_ms;
	demand->retry_at_ms = now_ms + demand->delay_ms;
}

void oa_demand_forgive(struct oa_demand *demand)
{
	demand->retry_at_ms = demand->delay_ms = 0;
}

bool oa_demand_may_try(const struct oa_demand *demand, int64_t now_ms)
{
	return now_ms >= demand->retry_at_ms;
}
