#include "server/ingest/steering.h"

#include "base/array.h"
#include "base/pci.h"

#include <string.h>

int steering_choose(struct ingest *ingest, int source, uint64_t address, uint32_t choice)
{
	size_t i = 0;

	while (i < ingest->choice_count &&
	       (ingest->choices[i].source != source || ingest->choices[i].address != address))
		i++;
	if (i == DESIRED_DEVICES_MAX || ARRAY_RESERVE(ingest->choices, ingest->choice_capacity, i + 1) < 0)
		return -ENOSPC;
	ingest->choices[i] = (struct device_choice){ source, address, choice };
	ingest->choice_count += i == ingest->choice_count;
	return 0;
}

static struct desired_device *device_entry(struct desired *desired, uint64_t address)
{
	for (size_t i = 0; i < desired->device_count; i++)
		if (desired->devices[i].address == address)
			return &desired->devices[i];
	if (desired->device_count == DESIRED_DEVICES_MAX)
		return NULL;
	desired->devices[desired->device_count].address = address;
	return &desired->devices[desired->device_count++];
}

static enum device_use use_of(const struct demand *demand, const struct slot *second)
{
	if (second->reason == STATE_RUNNING)
		return second->mean >= demand->threshold ? USE_SEEN : USE_NONE;
	return second->reason == demand->hidden_reason ? USE_HIDDEN : USE_NONE;
}

static void add_devices(struct ingest *ingest, const struct remote_sampler *sampler, struct desired *desired)
{
	const struct demand *demand = sampler->source->demand;
	const struct family *family = store_family(ingest->intake.store, demand->metric);
	struct desired_device *device;
	uint64_t address;

	for (size_t i = 0; family && i < family->count; i++) {
		const struct series *series = family->series[i];

		if (series_is_live(series) && pci_address_parse(series->labels, &address) == 0 &&
		    (device = device_entry(desired, address)))
			device->use = use_of(demand, &series->last[LEVEL_SECONDS]);
	}
	for (size_t i = 0; i < ingest->choice_count; i++)
		if (ingest->choices[i].source == sampler->source_index &&
		    (device = device_entry(desired, ingest->choices[i].address)))
			device->choice = ingest->choices[i].choice;
}

/* Leaves out what does not concern the worker, so that it is not woken for nothing. */
static void steer(struct ingest *ingest, struct worker_link *link, struct wishes wishes)
{
	struct desired desired = { .period_ms = wishes.period_ms,
		                   .period_from_ms = ingest->ticker.schedule.next_from_ms };
	const struct event_fetch *fetch = &ingest->intake.fetch;

	FOREACH_SAMPLER(sampler, link) {
		uint32_t bit = sampler->source ? 1u << sampler->source_index : 0;

		desired.paused |= wishes.paused & bit;
		desired.detailed |= wishes.detailed & bit;
		if (bit && sampler->state != STATE_ABSENT &&
		    link->role->samplers[sampler - link->samplers]->steer) {
			desired.watched |= wishes.watched & bit;
			if (sampler->source->demand)
				add_devices(ingest, sampler, &desired);
		}
		if (bit && sampler->source->locates_callers)
			memcpy(desired.callers, ingest->intake.lookups.asked, sizeof(desired.callers));
		if (bit && sampler->source->event_type_count > 0) {
			desired.events_request = fetch->request;
			desired.events_since_ns = fetch->requester ? fetch->since_ns : 0;
			desired.events_until_ns = fetch->requester ? fetch->until_ns : 0;
		}
	}
	worker_link_send(link, &desired, now_monotonic_ms(ingest->now));
}

void steering_update(struct ingest *ingest, struct wishes wishes)
{
	ticker_set_period(&ingest->ticker, wishes.period_ms, ingest->now);
	FOREACH_LINK(link, ingest->links)
		if (link->fd >= 0)
			steer(ingest, link, wishes);
}
