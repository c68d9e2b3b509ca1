#include "top/machine.h"

#include <string.h>

#include "base/field.h"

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

static double link_bytes_per_second(struct json_object *port, struct json_object *device)
{
	double speed = fmin(field_number(port, "max_speed"), field_number(device, "max_speed"));
	double lanes = fmin(field_number(port, "max_width"), field_number(device, "max_width"));

	/* PCIe 1 and 2 code 8 bits in 10; later generations 128 in 130, or nearly so. */
	return speed * 1e9 * lanes / 8 * (speed < 8 ? 0.8 : 128.0 / 130);
}

double machine_stack_capacity(struct json_object *topology, const char *socket, const char *stack)
{
	struct json_object *addresses =
		field_array(machine_part(topology, "stacks", socket, stack), "devices");
	struct json_object *last_port = NULL;
	double capacity = 0;

	for (size_t i = 0; i < field_count(addresses); i++) {
		const char *address = json_object_get_string(field_at(addresses, i));
		struct json_object *device = machine_find(topology, "pcie", "id", address ? address : "");
		struct json_object *port =
			machine_find(topology, "pcie", "id", field_string(device, "parent", ""));

		/* The functions of one card share its link, and are listed together. */
		if (!port || port == last_port || field_string(port, "parent", NULL))
			continue;
		capacity += link_bytes_per_second(port, device);
		last_port = port;
	}
	return capacity > 0 ? capacity : NAN;
}

struct reading machine_stack_flow(const struct timeline *timeline, const char *socket, const char *stack,
                                  enum pcie_way way, int64_t column)
{
	static const char *const directions[][2] = {
		[PCIE_TO_DEVICE] = { "inbound_read", "outbound_write" },
		[PCIE_FROM_DEVICE] = { "inbound_write", "outbound_read" },
	};
	const struct family *family = timeline_family(timeline, "pcie_bytes_per_second");
	struct pick pick = { .key = "socket", socket, "stack", stack };
	struct reading flow = series_read(timeline, NULL, column);

	for (size_t i = 0; i < family->count; i++) {
		const char *direction = series_label(&family->series[i], "direction");
		struct reading part;

		if (!series_matches(&family->series[i], pick) ||
		    (strcmp(direction, directions[way][0]) != 0 &&
		     strcmp(direction, directions[way][1]) != 0))
			continue;
		part = series_read(timeline, &family->series[i], column);
		flow.value = flow.parts++ ? flow.value + part.value : part.value;
		flow.estimate |= part.estimate;
		if (isnan(part.value))
			flow.reason = part.reason;
	}
	return flow;
}

double machine_stack_load(const struct timeline *timeline, const char *socket, const char *stack,
                          double capacity, int64_t column)
{
	return fmax(machine_stack_flow(timeline, socket, stack, PCIE_TO_DEVICE, column).value,
	            machine_stack_flow(timeline, socket, stack, PCIE_FROM_DEVICE, column).value) /
	       capacity;
}
