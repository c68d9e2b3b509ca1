/* The machine's sockets and CPUs with their load, and which socket each shared figure belongs to. */
#include <string.h>

#include "analysis/machine.h"
#include "stat/summary.h"

/* Ids are numbers in some lists and strings in others. */
static const char *text_of(struct json_object *object, const char *key)
{
	return json_object_get_string(field_get(object, key));
}

static struct json_object *find_by(struct json_object *list, const char *key, const char *value)
{
	for (size_t i = 0; value && i < field_count(list); i++)
		if (strcmp(text_of(field_at(list, i), key) ?: "", value) == 0)
			return field_at(list, i);
	return NULL;
}

static const char *socket_of_device(struct json_object *topology, struct json_object *device)
{
	const char *address = text_of(device, "pci") ?: text_of(device, "id");
	const char *node = text_of(find_by(field_array(topology, "pcie"), "id", address), "node");

	return text_of(find_by(field_array(topology, "cpus"), "node", node), "socket");
}

static void place(struct json_object *row, struct json_object *topology)
{
	static const char *const device_lists[] = { "gpus", "npus", "fabric" };
	const char *name = field_string(row, "name", ""), *subject = field_string(row, "subject", NULL);
	char socket[32];

	if (subject && (strcmp(name, "dram") == 0 || strcmp(name, "upi") == 0 || strcmp(name, "pcie") == 0)) {
		snprintf(socket, sizeof(socket), "%.*s", (int)strcspn(subject, "/"), subject);
		field_set_string(row, "socket", socket);
	}
	for (size_t i = 0; i < ARRAY_SIZE(device_lists); i++) {
		struct json_object *device = find_by(field_array(topology, device_lists[i]), "id", subject);

		if (text_of(device, "name"))
			field_set_string(row, "model", text_of(device, "name"));
		if (socket_of_device(topology, device))
			field_set_string(row, "socket", socket_of_device(topology, device));
	}
}

static struct json_object *socket_of(struct json_object *summary, struct json_object *topology,
                                     const char *id)
{
	struct json_object *socket = find_by(field_array(summary, "sockets"), "id", id);

	if (!socket && field_count(field_array(summary, "sockets")) < SOCKETS_MAX) {
		socket = field_set_string(NULL, "id", id);
		field_set_string(
			socket, "model",
			field_string(find_by(field_array(topology, "sockets"), "id", id), "model", ""));
		field_append(summary, "sockets", socket);
	}
	return socket;
}

void summary_add_topology(struct json_object *summary, struct json_object *topology, struct span span)
{
	struct json_object *cpus = field_array(topology, "cpus"), *rows = field_array(summary, "shared");

	for (size_t i = 0; i < field_count(cpus); i++) {
		struct json_object *cpu = field_at(cpus, i), *own;
		struct json_object *socket = socket_of(summary, topology, text_of(cpu, "socket") ?: "0");

		if (!socket || isnan(field_number(cpu, "id")))
			continue;
		own = field_set_number(NULL, "id", field_number(cpu, "id"));
		field_set_number(own, "node", field_number(cpu, "node"));
		figure_set(own, "busy_ratio",
		           span_measure(span, PICK("cpu_busy_ratio", FOLD_MEAN, "cpu", text_of(own, "id")), 1)
		                   .mean);
		field_append(socket, "cpus", own);
	}
	for (size_t i = 0; i < field_count(rows); i++)
		place(field_at(rows, i), topology);
}
