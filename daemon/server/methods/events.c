#include "server/methods/events.h"

#include "base/pci.h"
#include "common/query/events.h"

#include <string.h>
#include <sys/param.h>

#define PATIENCE_MS 10000

void events_release(struct service *service, const struct connection *connection)
{
	struct event_fetch *fetch = &service->ingest->intake.fetch;

	if (fetch->requester != connection)
		return;
	free(fetch->events);
	*fetch = (struct event_fetch){ .request = fetch->request };
	transport_wake(service->transport);
}

static int64_t monotonic_ns(const struct call *call, int64_t wall_ms)
{
	return MAX(MIN(wall_ms, call->request->now_ms) * NS_PER_MS - call->service->now->wall_offset_ns, 0);
}

/* The cursor carries the clocks' offset too, so that the pages fit together to the nanosecond. */
static int parse_window(struct call *call, struct event_fetch *ret)
{
	struct events_cursor cursor;
	int r = events_parse(call->request, &cursor);

	if (r < 0)
		return r;
	if (!param_given(call->request, "cursor"))
		cursor = (struct events_cursor){ monotonic_ns(call, cursor.since),
			                         monotonic_ns(call, cursor.until),
			                         call->service->now->wall_offset_ns };
	ret->since_ns = cursor.since;
	ret->until_ns = cursor.until;
	ret->wall_offset_ns = cursor.context;
	return 0;
}

static bool all_have_answered(struct service *service)
{
	FOREACH_LINK(link, service->ingest->links)
		if (worker_link_owes_answer(link) &&
		    link->desired.events_request == service->ingest->intake.fetch.request &&
		    worker_link_silence_ms(link, now_monotonic_ms(service->now)) < PATIENCE_MS / 2)
			return false;
	return true;
}

/* Events of one instant keep the order in which they came. */
static int compare_events(const void *a, const void *b)
{
	const struct trace_event *x = &(*(const struct fetched_event *const *)a)->event;
	const struct trace_event *y = &(*(const struct fetched_event *const *)b)->event;

	return x->time_ns != y->time_ns ? (x->time_ns > y->time_ns) - (x->time_ns < y->time_ns)
	                                : (x > y) - (x < y);
}

static void write_event(struct json_out *out, const struct fetched_event *fetched, int64_t ns)
{
	const struct trace_event_type *type = fetched->type;
	const struct trace_event *event = &fetched->event;
	char address[PCI_ADDRESS_TEXT_MAX];

	json_open(out, NULL, '{');
	json_integer(out, "ns", (double)ns);
	json_string(out, "type", type->name);
	if (type->fields & TRACE_CPU)
		json_integer(out, "cpu", event->cpu);
	if (type->fields & TRACE_NEXT_TASK) {
		json_integer(out, "pid", event->pid);
		json_integer(out, "next_pid", event->next_pid);
		json_string_sized(out, "next_name", event->next_name,
		                  strnlen(event->next_name, sizeof(event->next_name)));
	}
	if (type->fields & TRACE_LEFT_TASK) {
		json_string_sized(out, "name", event->name, strnlen(event->name, sizeof(event->name)));
		json_string_sized(out, "state", &event->state, event->state != '\0');
	}
	if (type->fields & TRACE_JOB) {
		json_integer(out, "pid", event->pid > 0 ? (double)event->pid : NAN);
		json_string_sized(out, "name", event->name, strnlen(event->name, sizeof(event->name)));
		json_string_sized(out, "queue", event->next_name,
		                  strnlen(event->next_name, sizeof(event->next_name)));
	}
	if (type->device_key) {
		pci_address_format(event->device, address);
		json_string(out, type->device_key, event->device == TRACE_NO_DEVICE ? NULL : address);
	}
	if (type->number_key)
		json_integer(out, type->number_key,
		             event->number != type->no_number ? (double)event->number : NAN);
	json_close(out, '}');
}

static int write_page(struct call *call, const struct event_fetch *fetch)
{
	AUTO_FREE const struct fetched_event **sorted = calloc(fetch->count + 1, sizeof(*sorted));
	struct events_cursor next = { fetch->complete_until_ns, fetch->until_ns, fetch->wall_offset_ns };
	int64_t base_ns;

	if (!sorted)
		return request_fail(call->request, ERROR_INTERNAL,
		                    "the server is out of memory; try again later");
	for (size_t i = 0; i < fetch->count; i++)
		sorted[i] = &fetch->events[i];
	qsort(sorted, fetch->count, sizeof(*sorted), compare_events);
	base_ns = time_floor((fetch->count ? sorted[0]->event.time_ns : fetch->since_ns) +
	                             fetch->wall_offset_ns,
	                     NS_PER_S);
	json_seconds(call->out, "base", base_ns / NS_PER_MS);
	json_open(call->out, "events", '[');
	for (size_t i = 0; i < fetch->count && sorted[i]->event.time_ns < fetch->complete_until_ns; i++)
		write_event(call->out, sorted[i], sorted[i]->event.time_ns + fetch->wall_offset_ns - base_ns);
	json_close(call->out, ']');
	events_write_cursor(call->out, next.since < next.until ? &next : NULL);
	return 0;
}

static int run_events(struct call *call)
{
	struct service *service = call->service;
	struct event_fetch wanted = { call->connection, service->ingest->intake.fetch.request + 1 };
	int r = parse_window(call, &wanted);

	if (r < 0)
		return r;
	if (!service->ingest->intake.fetch.requester && service->ingest->ready) {
		service->ingest->intake.fetch = wanted;
		service->ingest->intake.fetch.complete_until_ns = wanted.until_ns;
		service_steer(service);
	}
	if (service->ingest->intake.fetch.requester == call->connection && all_have_answered(service))
		r = write_page(call, &service->ingest->intake.fetch);
	else if (call->waited_ms < PATIENCE_MS)
		return CALL_WAIT;
	else
		r = request_fail(call->request, ERROR_UNAVAILABLE,
		                 "the workers did not hand over their events in time; try again");
	events_release(service, call->connection);
	return r;
}

const struct method method_events = { "events", RIGHT_ADMIN, run_events, events_params };
