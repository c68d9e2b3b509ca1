/* oa_select: root names a metric set, and the worker gets its number as the choice for that GPU. */
#include "base/log.h"
#include "base/pci.h"
#include "common/nearest.h"
#include "server/methods/service.h"
#include "server/methods/topology.h"

#include <json-c/json.h>
#include <string.h>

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
	return request_fail(
		call->request, ERROR_PARAMS,
		"this GPU has no set \"%.60s\"; the nearest is \"%.60s\", and topology lists them all", name,
		nearest.best ?: "none");
}

static int run_oa_select(struct call *call)
{
	const char *gpu = param_string(call->request, "gpu"), *set = param_string(call->request, "set");
	AUTO(json_object_put) struct json_object *topology = topology_merge(call->service->ingest);
	struct json_object *sets = gpu ? find_oa_sets(topology, gpu) : NULL;
	uint64_t address;
	int number;

	if (!gpu || pci_address_parse(gpu, &address) < 0)
		return request_fail(call->request, ERROR_PARAMS,
		                    "\"gpu\" is a PCI address from the topology, such as \"0000:00:02.0\"");
	if (!call->service->ingest->ready)
		return CALL_WAIT;
	if (!sets)
		return request_fail(call->request, ERROR_UNAVAILABLE,
		                    "there is no GPU with OA counters at %.40s; see hwmonctl doctor", gpu);
	number = set ? number_oa_set(call, sets, set) : 0;
	if (number < 0)
		return number;
	if (steering_choose(call->service->ingest, SOURCE_POSITION_oa, address, number) < 0)
		return request_fail(call->request, ERROR_INTERNAL,
		                    "the server is out of memory; try again later");
	service_steer(call->service);
	call_log(call, LOG_NOTICE, "chose the OA set %s on %s", set ?: "of the settings", gpu);
	json_string(call->out, "gpu", gpu);
	json_string(call->out, "set", set);
	return 0;
}

const struct method method_oa_select = { "oa_select", RIGHT_ADMIN, run_oa_select,
	                                 PARAMS({ "gpu", PARAM_STRING }, { "set", PARAM_STRING }) };
