#include "server/ingest/ticker.h"

#include <sys/param.h>

#define GRACE_SHARE 0.8
#define NOTICE_MS 20
#define BEHIND_MAX_MS 2000

static void open_after(struct ticker *ticker, int64_t after_ms, const struct now *now)
{
	ticker->next_ms = schedule_next(&ticker->schedule, after_ms, now_wall_ms(now));
	ticker->next_due_ns = ticker->next_ms * NS_PER_MS - now->wall_offset_ns;
}

void ticker_start(struct ticker *ticker, uint32_t period_ms, const struct now *now)
{
	ticker->schedule = (struct schedule){ period_ms, period_ms };
	open_after(ticker, now_wall_ms(now), now);
}

void ticker_set_period(struct ticker *ticker, uint32_t period_ms, const struct now *now)
{
	if (period_ms == ticker->schedule.next_period_ms)
		return;
	ticker->schedule.next_period_ms = period_ms;
	ticker->schedule.next_from_ms = time_ceil(now_wall_ms(now) + NOTICE_MS, 1000);
}

/* A worker that has fallen behind is not waited for, so it does not delay the others' data. */
bool ticker_awaits(const struct ticker *ticker, int64_t committed_ms)
{
	return committed_ms < ticker->next_ms &&
	       committed_ms >= ticker->next_ms - 2 * (int64_t)ticker->schedule.period_ms;
}

int64_t ticker_closing_ns(const struct ticker *ticker, bool awaiting)
{
	return ticker->next_due_ns +
	       (awaiting ? (int64_t)(GRACE_SHARE * ticker->schedule.period_ms * NS_PER_MS) : 0);
}

bool ticker_is_due(const struct ticker *ticker, bool awaiting, const struct now *now)
{
	/* Workers wake on the same instant, as each of them reckons it. */
	return now->monotonic_ns + NS_PER_MS >= ticker_closing_ns(ticker, awaiting);
}

void ticker_advance(struct ticker *ticker, const struct now *now)
{
	/* Having fallen behind, it goes on with the tick that the workers are at. */
	open_after(ticker, MAX(ticker->next_ms, now_wall_ms(now) - BEHIND_MAX_MS), now);
}

bool ticker_is_overtaken(const struct ticker *ticker, int64_t time_ms, const struct now *now)
{
	return time_ms > ticker->next_ms && time_ms <= now_wall_ms(now) + CLOCK_STEP_MIN_MS;
}

void ticker_skip_to(struct ticker *ticker, int64_t time_ms, const struct now *now)
{
	open_after(ticker, time_ms - 1, now);
}
