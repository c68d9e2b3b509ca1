#include "worker/worker.h"

#include "base/clock.h"
#include "base/loop.h"
#include "model/schedule.h"
#include "sources/isolation.h"
#include "sources/registry.h"
#include "worker/runner.h"
#include "worker/uevent.h"

#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

/* Device events come in bursts, and udev needs a moment to give a new node its group. */
#define SETTLE_MS 300

struct worker {
	struct channel channel;
	struct runner runners[ROLE_SAMPLERS_MAX];
	size_t runner_count;
	struct desired desired;
	struct isolation isolation;
	bool spares_cpus; /* one of the samplers does */
	bool started;     /* nothing opens before the first desired state, which may be a pause */
	struct schedule schedule;
	int64_t tick_ms;     /* the next, in wall time; 0 while no sampler needs ticks */
	int64_t tick_due_ns; /* the same in CLOCK_MONOTONIC */
	int64_t wall_offset_ms, slept_ms;
	int64_t rescan_at_ms;
	sd_event *event;
	sd_event_source *timer;
};

#define FOREACH_RUNNER(runner, worker)                                                                       \
	for (struct runner * (runner) = (worker)->runners;                                                   \
	     (runner) < (worker)->runners + (worker)->runner_count; (runner)++)

static void report(struct worker *worker)
{
	struct record_worker record = { worker->desired.generation, clock_now_ns(CLOCK_PROCESS_CPUTIME_ID) };

	channel_put(&worker->channel, RECORD_WORKER, 0, &record, sizeof(record));
}

static int64_t time_slept_ms(void)
{
	return (clock_now_ns(CLOCK_BOOTTIME) - clock_now_ns(CLOCK_MONOTONIC)) / NS_PER_MS;
}

/* Timers run on the monotonic clock, so that a clock step cannot hold a tick back. */
static void plan_tick(struct worker *worker, int64_t after_ms)
{
	int64_t offset_ns = clock_wall_offset_ns();

	worker->tick_ms = schedule_next(&worker->schedule, after_ms,
	                                (clock_now_ns(CLOCK_MONOTONIC) + offset_ns) / NS_PER_MS);
	worker->tick_due_ns = worker->tick_ms * NS_PER_MS - offset_ns;
}

/* Tells whether the machine has slept, and whether the clock was set, since the last call. */
static void watch_clocks(struct worker *worker, bool *ret_slept, bool *ret_stepped)
{
	int64_t slept_ms = time_slept_ms(), wall_offset_ms = clock_wall_offset_ns() / NS_PER_MS;

	*ret_slept = slept_ms - worker->slept_ms > CLOCK_STEP_MIN_MS;
	*ret_stepped = llabs(wall_offset_ms - worker->wall_offset_ms) > CLOCK_STEP_MIN_MS;
	worker->slept_ms = slept_ms;
	worker->wall_offset_ms = wall_offset_ms;
}

static void tick(struct worker *worker)
{
	uint32_t period_ms = worker->schedule.period_ms;
	bool slept, stepped;
	int64_t time_ms;

	watch_clocks(worker, &slept, &stepped);
	time_ms = time_floor(clock_wall_ms(), period_ms);
	if (!stepped)
		time_ms = MAX(time_ms, worker->tick_ms);
	if (worker->spares_cpus && time_ms % 1000 == 0)
		isolation_poll(&worker->isolation);
	FOREACH_RUNNER(runner, worker) {
		if ((runner->open && slept) || runner_is_outdated(runner))
			runner_reopen(runner);
		else if (runner_ticks(runner))
			runner_tick(runner, time_ms, period_ms, stepped ? STATE_RESET : STATE_RUNNING);
	}
	report(worker);
	plan_tick(worker, time_ms);
}

static int on_timer(sd_event_source *source, uint64_t usec, void *user)
{
	struct worker *worker = user;
	int64_t now_ns = clock_now_ns(CLOCK_MONOTONIC);
	bool settled = worker->rescan_at_ms && now_ns >= worker->rescan_at_ms * NS_PER_MS;

	if (worker->tick_ms && now_ns >= worker->tick_due_ns) {
		tick(worker);
		channel_flush(&worker->channel);
	}
	if (settled)
		worker->rescan_at_ms = 0;
	FOREACH_RUNNER(runner, worker) {
		if (settled && runner->rescan_due)
			runner_rescan(runner);
		else if (runner->retry_at_ms && now_ns >= runner->retry_at_ms * NS_PER_MS)
			runner_open(runner);
	}
	return 0;
}

/* Runs before every wait: sends what the last callback produced, and sets the timer. */
static int on_prepare(sd_event_source *source, void *user)
{
	struct worker *worker = user;
	int64_t due_ns = worker->rescan_at_ms ? worker->rescan_at_ms * NS_PER_MS : INT64_MAX;
	bool ticking = false;

	/* One sampler's opening or closing may have found newly isolated CPUs. */
	FOREACH_RUNNER(runner, worker)
		if (worker->started && runner_is_outdated(runner))
			runner_reopen(runner);
	if (channel_flush(&worker->channel) < 0)
		return sd_event_exit(worker->event, 0);
	FOREACH_RUNNER(runner, worker) {
		ticking |= runner_ticks(runner);
		if (runner->retry_at_ms)
			due_ns = MIN(due_ns, runner->retry_at_ms * NS_PER_MS);
	}
	if (!ticking) {
		worker->tick_ms = 0;
	} else if (!worker->tick_ms) {
		watch_clocks(worker, &(bool){ false }, &(bool){ false });
		plan_tick(worker, clock_wall_ms());
	}
	loop_set_timer(worker->timer, ticking ? MIN(due_ns, worker->tick_due_ns) : due_ns);
	return 0;
}

static void send_events(struct worker *worker)
{
	const struct desired *desired = &worker->desired;

	FOREACH_RUNNER(runner, worker) {
		output_events_begin(&runner->out, desired->events_until_ns);
		if (runner->open && runner->sampler->events &&
		    desired->events_since_ns < desired->events_until_ns)
			runner->sampler->events(runner->state, desired->events_since_ns,
			                        desired->events_until_ns);
		output_events_end(&runner->out, desired->events_request);
	}
}

static void follow(struct worker *worker, struct runner *runner)
{
	int index = registry_source_index(runner->sampler->source);

	runner->context.watched = index >= 0 && (worker->desired.watched >> index & 1);
	runner_set_paused(runner, index >= 0 && (worker->desired.paused >> index & 1));
	if (!worker->started)
		runner_open(runner);
	if (runner->open && runner->sampler->steer)
		runner->sampler->steer(runner->state);
	channel_flush(&worker->channel);
}

static int on_link(sd_event_source *source, int fd, uint32_t events, void *user)
{
	struct worker *worker = user;
	struct desired *desired = &worker->desired;
	uint64_t answered = desired->events_request;

	if (recv(fd, desired, sizeof(*desired), MSG_TRUNC) != sizeof(*desired))
		return sd_event_exit(worker->event, 0);
	desired->device_count = MIN(desired->device_count, DESIRED_DEVICES_MAX);
	desired->period_ms = schedule_clamp(desired->period_ms);
	desired->events_since_ns = MAX(desired->events_since_ns, 0);
	desired->events_until_ns = MIN(desired->events_until_ns, clock_now_ns(CLOCK_MONOTONIC));
	worker->schedule.next_period_ms = desired->period_ms;
	worker->schedule.next_from_ms = MIN(MAX(desired->period_from_ms, 0), INT64_MAX / NS_PER_MS);

	FOREACH_RUNNER(runner, worker)
		follow(worker, runner);
	worker->started = true;
	if (desired->events_request != answered)
		send_events(worker);
	report(worker);
	return 0;
}

static bool listens_to(const struct sampler *sampler, const char *subsystem)
{
	for (const char *const *name = sampler->subsystems; name && *name; name++)
		if (strcmp(subsystem, *name) == 0 || strcmp(subsystem, "*") == 0)
			return true;
	return false;
}

bool role_needs_uevents(const struct role *role)
{
	for (size_t i = 0; i < ROLE_SAMPLERS_MAX && role->samplers[i]; i++)
		if (listens_to(role->samplers[i], "*"))
			return true;
	return false;
}

static int on_uevent(sd_event_source *source, int fd, uint32_t events, void *user)
{
	struct worker *worker = user;
	char buffer[UEVENT_MAX];
	const char *subsystem;

	for (int i = 0; i < 256 && (subsystem = uevent_next(fd, buffer)); i++)
		FOREACH_RUNNER(runner, worker) {
			if (runner->open && runner->sampler->device_event)
				runner->sampler->device_event(runner->state, buffer);
			if (worker->started && listens_to(runner->sampler, subsystem)) {
				runner->rescan_due = true;
				worker->rescan_at_ms =
					worker->rescan_at_ms ?: clock_monotonic_ms() + SETTLE_MS;
			}
		}
	return 0;
}

static int add_runners(struct worker *worker, const struct worker_setup *setup)
{
	for (size_t i = 0; i < ROLE_SAMPLERS_MAX && setup->role->samplers[i]; i++) {
		const struct sampler *sampler = setup->role->samplers[i];
		struct runner *runner = &worker->runners[worker->runner_count];

		if (sampler->source && !setup->context.settings[i])
			continue;
		worker->runner_count++;
		runner->sampler = sampler;
		runner->isolation = sampler->spares_cpus ? &worker->isolation : NULL;
		worker->spares_cpus |= sampler->spares_cpus;
		if (output_init(&runner->out, &worker->channel, sampler->source, i) < 0)
			return -ENOMEM;
		runner->context = (struct sampler_context){
			.root_fd = setup->context.root_fd,
			.sysroot = setup->context.sysroot,
			.data_fd = setup->context.data_fd,
			.settings = setup->context.settings[i],
			.shared = setup->shared,
			.event = worker->event,
			.out = &runner->out,
			.desired = &worker->desired,
			.isolated = &worker->isolation.cpus,
		};
	}
	return 0;
}

static int add_event_sources(struct worker *worker, const struct worker_setup *setup)
{
	sd_event_source *link;
	int r = sd_event_add_io(worker->event, &link, setup->link_fd, EPOLLIN, on_link, worker);

	if (r >= 0)
		r = sd_event_source_set_prepare(link, on_prepare);
	if (r >= 0)
		r = loop_add_timer(worker->event, &worker->timer, on_timer, worker);
	if (r >= 0)
		r = sd_event_source_set_priority(worker->timer, SD_EVENT_PRIORITY_IMPORTANT);
	if (r >= 0)
		r = sd_event_add_signal(worker->event, NULL, SIGTERM, NULL, NULL);
	if (r >= 0 && setup->uevent_fd >= 0)
		r = sd_event_add_io(worker->event, NULL, setup->uevent_fd, EPOLLIN, on_uevent, worker);
	return r;
}

int worker_run(const struct worker_setup *setup)
{
	AUTO_FREE struct worker *worker = calloc(1, sizeof(*worker));
	int r = worker ? sd_event_new(&worker->event) : -ENOMEM;

	if (r < 0)
		return r;
	worker->channel.fd = setup->link_fd;
	worker->schedule.period_ms = 1000;
	isolation_init(&worker->isolation, setup->context.root_fd);
	r = add_runners(worker, setup);
	if (r >= 0)
		r = add_event_sources(worker, setup);
	if (r >= 0)
		r = sd_event_loop(worker->event);
	for (size_t i = worker->runner_count; i-- > 0;) {
		runner_close(&worker->runners[i]);
		output_destroy(&worker->runners[i].out);
	}
	return r;
}
