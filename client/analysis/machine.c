#include "analysis/machine.h"

#include <string.h>

#include "base/field.h"
#include "base/report.h"

struct json_object *machine_find(struct json_object *topology, const char *list, const char *key,
                                 const char *value)
{
	struct json_object *items = field_array(topology, list);

	for (size_t i = 0; *value && i < field_count(items); i++)
		if (strcmp(field_string(field_at(items, i), key, ""), value) == 0)
			return field_at(items, i);
	return NULL;
}

struct json_object *machine_part(struct json_object *topology, const char *list, const char *socket,
                                 const char *part)
{
	char id[64];

	snprintf(id, sizeof(id), "%s/%s", socket, part);
	return machine_find(topology, list, "id", id);
}

static void add_left_out(struct json_object *all, struct json_object *part)
{
	struct json_object *list = field_array(part, "left_out");

	for (size_t i = 0; i < field_count(list); i++)
		json_object_array_add(all, json_object_get(field_at(list, i)));
}

struct json_object *machine_left_out(struct json_object *status)
{
	struct json_object *all = must(json_object_new_array());

	for (struct member source = { 0 }; field_next(field_object(status, "sources"), &source);)
		add_left_out(all, source.value);
	add_left_out(all, field_object(status, "daemon"));
	return all;
}

/* The names, as an object's keys. Older recordings have no lists. */
static struct json_object *uncounted_interfaces(struct json_object *topology)
{
	struct json_object *names = field_set_bool(NULL, "lo", true);

	for (struct member kind = { 0 }; field_next(field_object(topology, "interfaces"), &kind);)
		for (size_t i = 0; i < field_count(kind.value); i++)
			field_set_bool(names, json_object_get_string(field_at(kind.value, i)) ?: "", true);
	return names;
}

struct reading machine_network_total(const struct series_cache *cache, struct json_object *topology,
                                     const char *direction, int64_t column)
{
	AUTO_JSON struct json_object *uncounted = uncounted_interfaces(topology);

	return cache_read(cache,
	                  PICK("network_bytes_per_second", FOLD_SUM, "direction", direction, "interface",
	                       .except = uncounted),
	                  column);
}
