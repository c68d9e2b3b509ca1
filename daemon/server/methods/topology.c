#include "server/methods/topology.h"

#include "server/methods/service.h"

#include <ctype.h>
#include <json-c/json.h>
#include <string.h>

static void merge_object(struct json_object *into, struct json_object *from);

static struct json_object *find_by_id(struct json_object *list, size_t count, struct json_object *id)
{
	for (size_t i = 0; id && i < count; i++)
		if (json_object_equal(json_object_object_get(json_object_array_get_idx(list, i), "id"), id))
			return json_object_array_get_idx(list, i);
	return NULL;
}

static struct json_object *copy_of(struct json_object *value)
{
	struct json_object *copy = NULL;

	if (value)
		json_object_deep_copy(value, &copy, NULL);
	return copy;
}

static void merge_list(struct json_object *into, struct json_object *from)
{
	size_t known = json_object_array_length(into);

	for (size_t i = 0; i < json_object_array_length(from); i++) {
		struct json_object *item = json_object_array_get_idx(from, i);
		struct json_object *same = find_by_id(into, known, json_object_object_get(item, "id"));

		if (same)
			merge_object(same, item);
		else
			json_object_array_add(into, copy_of(item));
	}
}

/* Where two parts give the same field, the first stays. */
static void merge_object(struct json_object *into, struct json_object *from)
{
	if (!json_object_is_type(into, json_type_object) || !json_object_is_type(from, json_type_object))
		return;
	for (struct lh_entry *entry = json_object_get_object(from)->head; entry; entry = entry->next) {
		struct json_object *value = lh_entry_v(entry),
				   *old = json_object_object_get(into, lh_entry_k(entry));

		if (!old)
			json_object_object_add(into, lh_entry_k(entry), copy_of(value));
		else if (json_object_is_type(old, json_type_array) &&
		         json_object_is_type(value, json_type_array))
			merge_list(old, value);
		else
			merge_object(old, value);
	}
}

struct json_object *topology_merge(const struct ingest *ingest)
{
	struct json_object *topology = json_object_new_object();

	for (size_t source = 0; topology && source < SOURCES_MAX; source++)
		for (const char *const *list = registry_source(source)->topology_lists; list && *list; list++)
			json_object_object_add(topology, *list, json_object_new_array());
	FOREACH_LINK(link, ingest->links)
		FOREACH_SAMPLER(sampler, link)
			if (!sampler->source || (!remote_sampler_is_off(sampler, ingest->intake.settings) &&
			                         sampler->state != STATE_ABSENT))
				merge_object(topology, sampler->topology);
	return topology;
}

static bool is_plain_key(const char *key)
{
	while (isalnum((unsigned char)*key) || *key == '_')
		key++;
	return *key == '\0';
}

static void write_value(struct json_out *out, const char *key, struct json_object *value);

static void write_members(struct json_out *out, struct json_object *object)
{
	for (struct lh_entry *entry = json_object_get_object(object)->head; entry; entry = entry->next)
		if (is_plain_key(lh_entry_k(entry)))
			write_value(out, lh_entry_k(entry), lh_entry_v(entry));
}

/* Device names come from firmware, and json-c would write them out as they are. */
static void write_value(struct json_out *out, const char *key, struct json_object *value)
{
	switch (json_object_get_type(value)) {
	case json_type_object:
		json_open(out, key, '{');
		write_members(out, value);
		json_close(out, '}');
		break;
	case json_type_array:
		json_open(out, key, '[');
		for (size_t i = 0; i < json_object_array_length(value); i++)
			write_value(out, NULL, json_object_array_get_idx(value, i));
		json_close(out, ']');
		break;
	case json_type_boolean:
		json_boolean(out, key, json_object_get_boolean(value));
		break;
	case json_type_int:
	case json_type_double:
		json_number(out, key, json_object_get_double(value));
		break;
	default:
		json_string(out, key, json_object_get_string(value));
	}
}

static int run_topology(struct call *call)
{
	AUTO(json_object_put) struct json_object *topology = NULL;

	if (!call->service->ingest->ready)
		return CALL_WAIT;
	topology = topology_merge(call->service->ingest);
	if (!topology)
		return request_fail(call->request, ERROR_INTERNAL,
		                    "the server is out of memory; try again later");
	write_members(call->out, topology);
	return 0;
}

const struct method method_topology = { "topology", RIGHT_READ, run_topology };
