#include "worker/runner.h"

#include "base/clock.h"
#include "model/schedule.h"

#include <string.h>
#include <sys/param.h>

#define BACK_OFF_MIN_MS 500
#define BACK_OFF_MAX_MS 30000

/* A sample that is this late covers too much time to be shown as one tick. */
#define LATE_MAX_MS 1500

static void plan_retry(struct runner *runner, int error)
{
	struct output *out = &runner->out;

	if (!out->state_set || out->state == STATE_RUNNING)
		output_state(out, STATE_FAILED, "see journalctl -u hwmond", "%s", strerror(-error));
	/* udev may still be about to give a new device node its group. */
	if (out->state != STATE_FAILED && out->state != STATE_BUSY && out->state != STATE_DENIED)
		return;
	runner->back_off_ms = MIN(MAX(2 * runner->back_off_ms, BACK_OFF_MIN_MS), BACK_OFF_MAX_MS);
	runner->retry_at_ms = clock_monotonic_ms() + runner->back_off_ms;
}

/* Opening and closing are what interrupts CPUs most, so neither rests on the last poll. */
static void refresh_isolation(const struct runner *runner)
{
	if (runner->isolation)
		isolation_refresh(runner->isolation);
}

void runner_open(struct runner *runner)
{
	struct output *out = &runner->out;
	int r;

	if (runner->open || runner->paused)
		return;
	runner->retry_at_ms = 0;
	out->state_set = false;
	refresh_isolation(runner);
	runner->isolation_generation = runner->isolation ? runner->isolation->generation : 0;
	r = runner->sampler->open(&runner->context, &runner->state);
	if (r < 0) {
		plan_retry(runner, r);
		output_set_phase(out, PHASE_CLOSED);
		return;
	}
	if (!out->state_set)
		output_state(out, STATE_RUNNING, NULL, "%s", "");
	runner->open = true;
	runner->sampled = false;
	runner->sampled_ns = runner->second_ns = clock_now_ns(CLOCK_MONOTONIC);
	out->last_tick_ms = clock_wall_ms();
	output_set_phase(out, runner_ticks(runner) ? PHASE_TICKING : PHASE_OPEN);
}

void runner_close(struct runner *runner)
{
	runner->retry_at_ms = 0;
	if (!runner->open)
		return;
	refresh_isolation(runner);
	if (runner->sampler->close)
		runner->sampler->close(runner->state);
	runner->open = false;
	runner->state = NULL;
	output_set_phase(&runner->out, PHASE_CLOSED);
}

void runner_reopen(struct runner *runner)
{
	runner_close(runner);
	runner_open(runner);
}

void runner_set_paused(struct runner *runner, bool paused)
{
	struct output *out = &runner->out;

	if (paused == runner->paused)
		return;
	runner->paused = paused;
	if (!paused) {
		runner_open(runner);
	} else if (runner->open || runner->retry_at_ms || out->state == STATE_PENDING) {
		runner_close(runner);
		output_state(out, STATE_PAUSED, NULL, "a client asked for a pause");
		output_set_phase(out, PHASE_CLOSED);
	}
}

static void recover(struct runner *runner, int error)
{
	runner_close(runner);
	if (error == -ESTALE)
		runner_open(runner);
	else
		plan_retry(runner, error);
}

void runner_rescan(struct runner *runner)
{
	int r = -ESTALE;

	runner->rescan_due = false;
	runner->out.state_set = false;
	refresh_isolation(runner);
	if (runner->open && runner->sampler->rescan && !runner_is_outdated(runner))
		r = runner->sampler->rescan(runner->state);
	if (r < 0)
		recover(runner, r);
}

/* A worker that was held up has skipped seconds, and its rows are of those too. */
static void measure_rows(struct runner *runner, int64_t now_ns, struct record_tick *record)
{
	int64_t seconds = record->time_ms / 1000 - runner->out.last_tick_ms / 1000;

	record->row_elapsed = (double)MAX(now_ns - runner->second_ns, 1) / NS_PER_S;
	record->row_seconds = record->reason == STATE_RESET ? 1 : MIN(MAX(seconds, 1), UINT16_MAX);
	runner->second_ns = now_ns;
}

void runner_tick(struct runner *runner, int64_t time_ms, uint32_t period_ms, enum state reason)
{
	struct output *out = &runner->out;
	struct tick tick = { .now_ns = clock_now_ns(CLOCK_MONOTONIC), .period_ms = period_ms };
	struct record_tick record = { .time_ms = time_ms, .reason = reason };
	int r;

	tick.elapsed_ns = tick.now_ns - runner->sampled_ns;
	tick.whole_second = time_floor(time_ms, 1000) != time_floor(out->last_tick_ms, 1000);
	/* Just after opening, too little has happened to measure. The next tick takes that time in. */
	if (!runner->sampled && tick.elapsed_ns < period_ms * NS_PER_MS / 3) {
		output_commit(out, &record);
		return;
	}
	if (reason == STATE_RUNNING && tick.elapsed_ns > (period_ms + LATE_MAX_MS) * NS_PER_MS)
		record.reason = STATE_STALLED;
	record.length_ms = MIN(MAX(time_ms - out->last_tick_ms, 1), period_ms + LATE_MAX_MS);
	if (tick.whole_second)
		measure_rows(runner, tick.now_ns, &record);

	out->state_set = false;
	output_begin(out, &record, (double)MAX(tick.elapsed_ns, 1) / NS_PER_S);
	r = runner->sampler->sample(runner->state, &tick);
	output_commit(out, &record);
	runner->sampled = true;
	runner->sampled_ns = tick.now_ns;
	if (r < 0)
		recover(runner, r);
	else
		runner->back_off_ms = 0;
}
