#include "server/methods/service.h"

#include "base/log.h"

#include <fnmatch.h>
#include <stdarg.h>

void service_steer(struct service *service)
{
	steering_update(service->ingest, leases_merge(&service->leases, service->settings->period_ms,
	                                              now_monotonic_ms(service->now)));
}

void call_log(const struct call *call, int priority, const char *format, ...)
{
	char fields[48], action[512];
	va_list args;

	va_start(args, format);
	vsnprintf(action, sizeof(action), format, args);
	va_end(args);
	snprintf(fields, sizeof(fields), "HWMOND_CALLER_UID=%u\n", call->caller.uid);
	log_fields(priority, fields, "uid %u %s", call->caller.uid, action);
}

static struct selection select_matching(const struct store *store, const char *const *patterns, size_t count)
{
	struct selection selection = { 0 };
	int source = -1;

	for (size_t i = 0; i < store->family_count; i++) {
		const struct family *family = &store->families[i];
		bool matched = count == 0;

		source += i == 0 || family->source != family[-1].source;
		for (size_t p = 0; !matched && p < count; p++)
			matched = fnmatch(patterns[p], family->metric->name, 0) == 0;
		if (matched && policy_serves(family->metric)) {
			selection.families[i / 64] |= UINT64_C(1) << i % 64;
			selection.sources |= 1u << source;
		}
	}
	return selection;
}

struct selection call_selection(const struct call *call)
{
	struct selection *everything = &call->service->cache.everything;
	const char *patterns[STRINGS_MAX];
	size_t count = 0;

	while (count < STRINGS_MAX && (patterns[count] = param_string_at(call->request, "metrics", count)))
		count++;
	if (count > 0)
		return select_matching(call->service->store, patterns, count);
	if (everything->sources == 0)
		*everything = select_matching(call->service->store, NULL, 0);
	return *everything;
}

static bool bites_on(const struct service *service, int source, const struct left_out *left_out,
                     const struct selection *selection)
{
	const struct family *first = service->ingest->intake.families[source];

	for (const struct family *family = first; family < first + first->source->metric_count; family++)
		if (selection_has(selection, family - service->store->families) &&
		    left_out_affects(left_out, family->metric->name))
			return true;
	return false;
}

void service_write_left_out(const struct service *service, struct json_out *out,
                            const struct selection *selection)
{
	struct left_out list[SOURCES_MAX * (SOURCE_CAPS_MAX + 1)];
	size_t count = 0;

	for (int source = 0; source < SOURCES_MAX; source++) {
		const struct source_status *status = &service->ingest->public_status[source];

		for (size_t i = 0; i < status->left_out_count; i++)
			if (bites_on(service, source, &status->left_out[i], selection))
				list[count++] = status->left_out[i];
	}
	left_out_write(out, list, count);
}
