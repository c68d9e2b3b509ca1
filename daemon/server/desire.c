#include "base/clock.h"
#include "base/pci.h"
#include "server/state.h"

#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

/* A desktop that only blinks its cursor stays below this. */
#define GPU_IN_USE_RATIO 0.02

/* Workers must hear of a new period before the second from which it applies. */
#define NOTICE_MS 20

static void add_leases(struct server *server, struct desired *desired, int64_t now_ms)
{
	struct connection *connection;

	for (int source = 0; source < SOURCES_MAX; source++)
		desired->watched |= (uint32_t)(server->desire.polled_until_ms[source] > now_ms) << source;
	LIST_FOREACH(connection, &server->clients.lessees, lessees) {
		struct caller caller = policy_caller(&server->policy, &connection->identity);
		int64_t finest_ms =
			level_step_ms(policy_lens(&server->policy, caller.tier, VISIBILITY_NORMAL).floor);

		if (!policy_grants(&caller, RIGHT_CONTROL))
			continue;
		for (int source = 0; source < SOURCES_MAX; source++)
			desired->paused |= (uint32_t)(connection->paused_until_ms[source] > now_ms) << source;
		for (size_t i = 0; i < connection->subscription_count; i++) {
			const struct subscription *subscription = &connection->subscriptions[i];

			desired->watched |= subscription->selection.sources;
			desired->period_ms = MIN(desired->period_ms,
			                         schedule_clamp(MAX(subscription->interval_ms, finest_ms)));
		}
	}
}

static struct desired_device *gpu_entry(struct desired *desired, uint64_t address)
{
	for (size_t i = 0; i < desired->device_count; i++)
		if (desired->devices[i].address == address)
			return &desired->devices[i];
	if (desired->device_count == DESIRED_DEVICES_MAX)
		return NULL;
	desired->devices[desired->device_count].address = address;
	return &desired->devices[desired->device_count++];
}

static void add_gpus(struct server *server, struct desired *desired)
{
	const struct family *load = store_family(server->store, "gpu_busy_ratio");
	struct desired_device *gpu;
	uint64_t address;

	for (size_t i = 0; load && i < load->count; i++) {
		const struct series *series = load->series[i];
		const struct slot *second = &series->last[LEVEL_SECONDS];

		if (series_is_live(series) && pci_address_parse(series->labels, &address) == 0 &&
		    (gpu = gpu_entry(desired, address)))
			gpu->use = second->reason == STATE_RUNNING && second->mean >= GPU_IN_USE_RATIO;
	}
	for (size_t i = 0; i < server->desire.oa_choice_count; i++)
		if ((gpu = gpu_entry(desired, server->desire.oa_choices[i].address)))
			gpu->choice = server->desire.oa_choices[i].set;
}

/* Leaves out what does not concern the worker, so that it is not woken for nothing. */
static void tailor(struct link *link, struct desired *desired)
{
	const struct event_fetch *fetch = &link->server->fetch;
	uint32_t own = 0, steered = 0;

	for (size_t i = 0; i < link->feed_count; i++) {
		const struct sampler *sampler = link->role->samplers[i];
		uint32_t bit = sampler->source ? 1u << link->feeds[i].source_index : 0;

		own |= bit;
		steered |= sampler->steer && link->feeds[i].state != STATE_ABSENT ? bit : 0;
		if (sampler->events) {
			desired->events_request = fetch->request;
			desired->events_since_ns = fetch->owner ? fetch->since_ns : 0;
			desired->events_until_ns = fetch->owner ? fetch->until_ns : 0;
		}
	}
	desired->paused &= own;
	desired->watched &= steered;
	if (steered)
		add_gpus(link->server, desired);
	desired->generation = link->desired.generation;
}

static void send_desired(struct link *link, struct desired desired, int64_t now_ms)
{
	tailor(link, &desired);
	if (memcmp(&desired, &link->desired, sizeof(desired)) != 0) {
		if (link_silence_ms(link, now_ms) == 0)
			link->heard_ms = now_ms;
		link->desired = desired;
		link->desired.generation++;
		link->desired_unsent = true;
	}
	if (link->desired_unsent)
		link->desired_unsent =
			send(link->fd, &link->desired, sizeof(desired), MSG_DONTWAIT | MSG_NOSIGNAL) < 0;
}

void desire_update(struct server *server)
{
	struct schedule *schedule = &server->ticker.schedule;
	struct desired desired = { .period_ms = server->settings.period_ms };
	int64_t now_ms = clock_monotonic_ms();

	add_leases(server, &desired, now_ms);
	if (desired.period_ms != schedule->next_period_ms) {
		schedule->next_period_ms = desired.period_ms;
		schedule->next_from_ms = time_ceil(clock_wall_ms() + NOTICE_MS, 1000);
	}
	desired.period_from_ms = schedule->next_from_ms;
	FOREACH_LINK(link, server)
		if (link->fd >= 0)
			send_desired(link, desired, now_ms);
}
