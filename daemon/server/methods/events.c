#include "server/methods/events.h"

#include "base/pci.h"

#include <string.h>
#include <sys/param.h>

#define PATIENCE_MS 10000
#define CURSOR_FORMAT "%lld:%lld:%lld"
#define NS_MAX (INT64_MAX / 2)

void events_release(struct service *service, const struct connection *connection)
{
	struct event_fetch *fetch = &service->ingest->intake.fetch;

	if (fetch->requester != connection)
		return;
	free(fetch->events);
	*fetch = (struct event_fetch){ .request = fetch->request };
	transport_wake(service->transport);
}

static int64_t param_monotonic_ns(const struct call *call, const char *name, double fallback,
                                  int64_t offset_ns)
{
	int64_t wall_ms = MIN(param_time_ms(call->request, name, fallback), call->request->now_ms);

	return MAX(wall_ms * NS_PER_MS - offset_ns, 0);
}

/* The cursor carries the clocks' offset too, so that the pages fit together to the nanosecond. */
static int parse_window(struct call *call, struct event_fetch *ret)
{
	const char *cursor = param_string(call->request, "cursor");
	int64_t *fields[] = { &ret->since_ns, &ret->until_ns, &ret->wall_offset_ns };

	if (!cursor) {
		ret->wall_offset_ns = call->service->now->wall_offset_ns;
		ret->since_ns = param_monotonic_ns(call, "since", -10, ret->wall_offset_ns);
		ret->until_ns = param_monotonic_ns(call, "until", 0, ret->wall_offset_ns);
		return ret->since_ns <= ret->until_ns ? 0
		                                      : request_fail(call->request, ERROR_PARAMS,
		                                                     "\"since\" is later than \"until\"");
	}
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		char *end;

		*fields[i] = strtoll(cursor, &end, 10);
		if (end == cursor || *end != (i < 2 ? ':' : '\0') || *fields[i] > NS_MAX ||
		    *fields[i] < (i < 2 ? 0 : -NS_MAX))
			return request_fail(call->request, ERROR_PARAMS,
			                    "\"cursor\" is the one from the previous page");
		cursor = end + 1;
	}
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
	if (type->device_key) {
		pci_address_format(event->device, address);
		json_string(out, type->device_key, address);
	}
	if (type->number_key)
		json_integer(out, type->number_key,
		             event->number != type->no_number ? (double)event->number : NAN);
	json_close(out, '}');
}

static int write_page(struct call *call, const struct event_fetch *fetch)
{
	AUTO_FREE const struct fetched_event **sorted = calloc(fetch->count + 1, sizeof(*sorted));
	int64_t base_ns;
	char cursor[72];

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
	snprintf(cursor, sizeof(cursor), CURSOR_FORMAT, (long long)fetch->complete_until_ns,
	         (long long)fetch->until_ns, (long long)fetch->wall_offset_ns);
	json_string(call->out, "cursor", fetch->complete_until_ns < fetch->until_ns ? cursor : NULL);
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

const struct method method_events = { "events", RIGHT_ADMIN, run_events,
	                              PARAMS({ "since", PARAM_NUMBER }, { "until", PARAM_NUMBER },
	                                     { "cursor", PARAM_STRING }) };
