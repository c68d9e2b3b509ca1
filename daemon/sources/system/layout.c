/* The lists `sockets`, `nodes` and `cpus` of the `topology` result. */
#include "sources/system/collector.h"

#include <hwmond/utf8.h>
#include <string.h>

static void add_number(struct json_object *object, const char *key, int number)
{
	json_object_object_add(object, key, json_object_new_int(number));
}

static struct json_object *add_list(struct json_object *object, const char *key)
{
	struct json_object *list = json_object_new_array();

	json_object_object_add(object, key, list);
	return list;
}

static struct json_object *add_entry(struct json_object *list, int id)
{
	struct json_object *entry = json_object_new_object();

	add_number(entry, "id", id);
	json_object_array_add(list, entry);
	return entry;
}

static void add_sockets(struct json_object *list, const struct cpu_topology *topology)
{
	char model[sizeof(topology->identity.name)];

	memcpy(model, topology->identity.name, sizeof(model));
	utf8_make_printable(model, strlen(model));
	for (size_t i = 0; i < topology->socket_count; i++) {
		struct json_object *entry = add_entry(list, topology->sockets[i]),
				   *cpus = add_list(entry, "cpus");

		for (size_t j = 0; j < topology->cpu_count; j++)
			if (topology->cpus[j].socket == topology->sockets[i])
				json_object_array_add(cpus, json_object_new_int(topology->cpus[j].id));
		if (model[0])
			json_object_object_add(entry, "model", json_object_new_string(model));
	}
}

static void add_nodes(struct json_object *list, const struct cpu_topology *topology)
{
	for (size_t i = 0; i < topology->node_count; i++) {
		struct json_object *cpus = add_list(add_entry(list, topology->nodes[i]), "cpus");

		for (size_t j = 0; j < topology->cpu_count; j++)
			if (topology->cpus[j].node == topology->nodes[i])
				json_object_array_add(cpus, json_object_new_int(topology->cpus[j].id));
	}
}

static void add_cpus(struct json_object *list, const struct cpu_topology *topology)
{
	for (const struct cpu_place *cpu = topology->cpus; cpu < topology->cpus + topology->cpu_count;
	     cpu++) {
		struct json_object *entry = add_entry(list, cpu->id);
		const char *type = cpu->type == CORE_PERFORMANCE ? "performance" : "efficiency";

		add_number(entry, "socket", cpu->socket);
		if (cpu->node >= 0)
			add_number(entry, "node", cpu->node);
		add_number(entry, "core", cpu->core);
		if (cpu->type != CORE_UNIFORM)
			json_object_object_add(entry, "type", json_object_new_string(type));
	}
}

static int layout_open(const struct sampler_context *context, void **ret_state)
{
	const struct system_shared *shared = context->shared;
	AUTO(cpu_topology_free) struct cpu_topology *fresh = NULL;
	AUTO(json_object_put) struct json_object *part = json_object_new_object();
	int r = part ? cpu_topology_update(context->root_fd, shared->topology, &fresh) : -ENOMEM;
	const struct cpu_topology *topology = r == -ENOENT ? shared->topology : fresh;

	if (!topology)
		return r == -ENOENT ? output_fail(context->out, STATE_ABSENT, NULL, "sysfs shows no CPU") : r;
	add_sockets(add_list(part, "sockets"), topology);
	add_nodes(add_list(part, "nodes"), topology);
	add_cpus(add_list(part, "cpus"), topology);
	output_topology(context->out, part);
	*ret_state = NULL;
	return 0;
}

const struct sampler system_layout_sampler = {
	.open = layout_open,
	.close = free,
	.subsystems = (const char *const[]){ "cpu", "node", NULL },
};
