/* pause, resume and oa_select: what changes the workers' doing. Each is logged with its caller. */
#include "base/clock.h"
#include "base/log.h"
#include "base/pci.h"
#include "common/nearest.h"
#include "server/rpc.h"
#include "server/state.h"

#include <json-c/json.h>
#include <string.h>
#include <sys/param.h>

#define CLOSING_PATIENCE_MS 10000

static void log_action(const struct call *call, const char *action, const char *object)
{
	char fields[48];

	snprintf(fields, sizeof(fields), "HWMOND_CALLER_UID=%u\n", call->caller.uid);
	log_fields(LOG_NOTICE, fields, "uid %u %s %s", call->caller.uid, action, object);
}

static void log_sources(const struct call *call, const char *action, uint32_t sources)
{
	char names[SOURCES_MAX * 16] = "";

	for (int source = 0; registry_source(source); source++)
		if (sources >> source & 1)
			snprintf(names + strlen(names), sizeof(names) - strlen(names), "%s%s",
			         *names ? ", " : "", registry_source(source)->name);
	if (sources)
		log_action(call, action, names);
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

	for (size_t i = 0; (name = param_string_at(call, "sources", i)); i++) {
		int source = registry_source_named(name);
		struct nearest nearest = { .word = name };

		if (source >= 0 && registry_source(source) != &source_daemon) {
			named |= 1u << source;
			continue;
		}
		for (size_t other = 0; registry_source(other) != &source_daemon; other++)
			nearest_offer(&nearest, registry_source(other)->name);
		return call_fail(call, ERROR_PARAMS, "there is no source \"%.40s\"; did you mean \"%s\"?",
		                 name, nearest.best);
	}
	*sources = named ?: *sources;
	return 0;
}

/* Sets the end of this connection's pause for each source, and returns those that it held until now. */
static uint32_t set_lease(struct call *call, uint32_t sources, int64_t until_ms)
{
	int64_t *paused_until_ms = call->connection->paused_until_ms, now_ms = clock_monotonic_ms();
	uint32_t held = 0;

	for (int source = 0; source < SOURCES_MAX; source++)
		if (sources >> source & 1) {
			held |= (uint32_t)(paused_until_ms[source] > now_ms) << source;
			paused_until_ms[source] = until_ms;
		}
	connection_become_lessee(call->connection);
	desire_update(call->server);
	return held;
}

/* A worker that has not yet confirmed that it let go of one of the sources, or NULL. */
static const struct link *find_holder(struct server *server, uint32_t sources)
{
	FOREACH_LINK(link, server)
		if (link->fd >= 0 && (link->desired.paused & sources) &&
		    link->acknowledged != link->desired.generation)
			return link;
	return NULL;
}

int method_pause(struct call *call)
{
	int64_t max_ms = policy_pause_max_ms(&call->caller), length_ms;
	double seconds = param_number(call, "seconds", (double)max_ms / 1000);
	const struct link *holder;
	uint32_t sources = 0;

	for (int source = 0; registry_source(source); source++)
		sources |= (uint32_t)registry_source(source)->exclusive << source;
	if (named_sources(call, &sources) < 0)
		return ERROR_PARAMS;
	if (!(seconds > 0))
		return call_fail(call, ERROR_PARAMS,
		                 "\"seconds\" is above 0; leave it out for the longest pause");
	length_ms = (int64_t)ceil(MIN(seconds * 1000, (double)max_ms));

	/* Renewed on every try, so that the time counts from the answer. */
	log_sources(call, "paused",
	            sources & ~set_lease(call, sources, clock_monotonic_ms() + MAX(length_ms, 2000)));
	holder = find_holder(call->server, sources);
	if (holder && call->waited_ms < CLOSING_PATIENCE_MS)
		return CALL_WAIT;
	set_lease(call, sources, holder ? 0 : clock_monotonic_ms() + length_ms);
	if (holder)
		return call_fail(
			call, ERROR_UNAVAILABLE,
			"the %s worker does not answer, so its counters are not free; see hwmonctl doctor",
			holder->role->name);
	write_sources(call->out, "paused", sources);
	json_seconds(call->out, "seconds", length_ms);
	return 0;
}

int method_resume(struct call *call)
{
	uint32_t sources = UINT32_MAX;

	if (named_sources(call, &sources) < 0)
		return ERROR_PARAMS;
	sources = set_lease(call, sources, 0);
	log_sources(call, "resumed", sources);
	write_sources(call->out, "resumed", sources);
	return 0;
}

static struct json_object *find_oa_sets(struct json_object *topology, const char *id)
{
	struct json_object *gpus = json_object_object_get(topology, "gpus");

	for (size_t i = 0; gpus && i < json_object_array_length(gpus); i++) {
		struct json_object *gpu = json_object_array_get_idx(gpus, i);
		struct json_object *sets = json_object_object_get(json_object_object_get(gpu, "oa"), "sets");

		if (strcmp(json_object_get_string(json_object_object_get(gpu, "id")) ?: "", id) == 0)
			return json_object_is_type(sets, json_type_array) ? sets : NULL;
	}
	return NULL;
}

/* Returns 1 + the set's position, or an error. */
static int number_oa_set(struct call *call, struct json_object *sets, const char *name)
{
	struct nearest nearest = { .word = name };

	for (size_t i = 0; i < json_object_array_length(sets); i++) {
		const char *known = json_object_get_string(json_object_array_get_idx(sets, i)) ?: "";

		if (strcasecmp(known, name) == 0)
			return (int)i + 1;
		nearest_offer(&nearest, known);
	}
	return call_fail(
		call, ERROR_PARAMS,
		"this GPU has no set \"%.60s\"; the nearest is \"%.60s\", and topology lists them all", name,
		nearest.best ?: "none");
}

int method_oa_select(struct call *call)
{
	const char *gpu = param_string(call, "gpu"), *set = param_string(call, "set");
	AUTO(json_object_put) struct json_object *topology = topology_merge(call->server);
	struct json_object *sets = gpu ? find_oa_sets(topology, gpu) : NULL;
	struct desire *desire = &call->server->desire;
	char description[2 * STRING_MAX + 32];
	uint64_t address;
	size_t i = 0;
	int number;

	if (!gpu || pci_address_parse(gpu, &address) < 0)
		return call_fail(call, ERROR_PARAMS,
		                 "\"gpu\" is a PCI address from the topology, such as \"0000:00:02.0\"");
	if (!call->server->ticker.ready)
		return CALL_WAIT;
	while (i < desire->oa_choice_count && desire->oa_choices[i].address != address)
		i++;
	if (!sets || i == DESIRED_DEVICES_MAX)
		return call_fail(call, ERROR_UNAVAILABLE,
		                 "there is no GPU with OA counters at %.40s; see hwmonctl doctor", gpu);
	number = set ? number_oa_set(call, sets, set) : 0;
	if (number < 0)
		return number;

	desire->oa_choices[i] = (struct oa_choice){ address, number };
	desire->oa_choice_count = MAX(desire->oa_choice_count, i + 1);
	desire_update(call->server);
	snprintf(description, sizeof(description), "%s on %s", set ?: "of the settings", gpu);
	log_action(call, "chose the OA set", description);
	json_string(call->out, "gpu", gpu);
	json_string(call->out, "set", set);
	return 0;
}
