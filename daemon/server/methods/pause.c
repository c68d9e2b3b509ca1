/* pause and resume: lending counters to a profiler. Each is logged with its caller. */
#include "base/log.h"
#include "common/nearest.h"
#include "server/methods/lessee.h"

#include <string.h>
#include <sys/param.h>

#define CLOSING_PATIENCE_MS 10000

static void log_sources(const struct call *call, const char *action, uint32_t sources)
{
	char names[SOURCES_MAX * 16] = "";

	for (int source = 0; registry_source(source); source++)
		if (sources >> source & 1)
			snprintf(names + strlen(names), sizeof(names) - strlen(names), "%s%s",
			         *names ? ", " : "", registry_source(source)->name);
	if (sources)
		call_log(call, LOG_NOTICE, "%s %s", action, names);
}

static void write_sources(struct json_out *out, const char *key, uint32_t sources)
{
	json_open(out, key, '[');
	for (int source = 0; registry_source(source); source++)
		if (sources >> source & 1)
			json_string(out, NULL, registry_source(source)->name);
	json_close(out, ']');
}

/* Leaves *sources alone if none is named. */
static int named_sources(struct call *call, uint32_t *sources)
{
	uint32_t named = 0;
	const char *name;

	for (size_t i = 0; (name = param_string_at(call->request, "sources", i)); i++) {
		int source = registry_source_named(name);
		struct nearest nearest = { .word = name };

		if (source >= 0 && source != SOURCE_DAEMON) {
			named |= 1u << source;
			continue;
		}
		for (size_t other = 0; other != SOURCE_DAEMON; other++)
			nearest_offer(&nearest, registry_source(other)->name);
		return request_fail(call->request, ERROR_PARAMS,
		                    "there is no source \"%.40s\"; did you mean \"%s\"?", name, nearest.best);
	}
	*sources = named ?: *sources;
	return 0;
}

/* Sets the end of this connection's pause for each source, and returns those that it held until now. */
static uint32_t set_lease(struct call *call, struct lessee *lessee, uint32_t sources, int64_t length_ms)
{
	int64_t now_ms = now_monotonic_ms(call->service->now);
	uint32_t held = lease_renew(lessee->lease.paused_until_ms, sources, now_ms + length_ms, now_ms);

	lessee_review(call->service, lessee);
	service_steer(call->service);
	return held;
}

/* A worker that has not yet confirmed that it let go of one of the sources, or NULL. */
static const struct worker_link *find_holder(struct service *service, uint32_t sources)
{
	FOREACH_LINK(link, service->ingest->links)
		if (worker_link_owes_answer(link) && (link->desired.paused & sources))
			return link;
	return NULL;
}

static int run_pause(struct call *call)
{
	int64_t max_ms = policy_pause_max_ms(&call->caller), length_ms;
	double seconds = param_number(call->request, "seconds", (double)max_ms / 1000);
	struct lessee *lessee = lessee_of(call);
	const struct worker_link *holder;
	uint32_t sources = 0;

	for (int source = 0; registry_source(source); source++)
		sources |= (uint32_t)registry_source(source)->exclusive << source;
	if (named_sources(call, &sources) < 0)
		return ERROR_PARAMS;
	if (!(seconds > 0))
		return request_fail(call->request, ERROR_PARAMS,
		                    "\"seconds\" is above 0; leave it out for the longest pause");
	if (!lessee)
		return request_fail(call->request, ERROR_INTERNAL,
		                    "the server is out of memory; try again later");
	length_ms = (int64_t)ceil(MIN(seconds * 1000, (double)max_ms));

	/* Renewed on every try, so that the time counts from the answer. */
	log_sources(call, "paused", sources & ~set_lease(call, lessee, sources, MAX(length_ms, 2000)));
	holder = find_holder(call->service, sources);
	if (holder && call->waited_ms < CLOSING_PATIENCE_MS)
		return CALL_WAIT;
	set_lease(call, lessee, sources, holder ? 0 : length_ms);
	if (holder)
		return request_fail(
			call->request, ERROR_UNAVAILABLE,
			"the %s worker does not answer, so its counters are not free; see hwmonctl doctor",
			holder->role->name);
	write_sources(call->out, "paused", sources);
	json_seconds(call->out, "seconds", length_ms);
	return 0;
}

static int run_resume(struct call *call)
{
	struct lessee *lessee = call->connection->lessee;
	uint32_t sources = UINT32_MAX;

	if (named_sources(call, &sources) < 0)
		return ERROR_PARAMS;
	sources = lessee ? set_lease(call, lessee, sources, 0) : 0;
	log_sources(call, "resumed", sources);
	write_sources(call->out, "resumed", sources);
	return 0;
}

const struct method method_pause = { "pause", RIGHT_CONTROL, run_pause,
	                             PARAMS({ "sources", PARAM_STRINGS }, { "seconds", PARAM_NUMBER }) };

const struct method method_resume = { "resume", RIGHT_CONTROL, run_resume,
	                              PARAMS({ "sources", PARAM_STRINGS }) };
