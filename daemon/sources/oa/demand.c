#include "sources/oa/demand.h"

bool oa_demand_update(struct oa_demand *demand, const struct oa_settings *settings, bool in_use, bool watched,
                      int64_t now_ms)
{
	bool needed =
		settings->mode == OA_MODE_ALWAYS || watched || (settings->mode == OA_MODE_AUTO && in_use);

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
