#include "common/pcie.h"

#include <hwmond/cleanup.h>
#include <json-c/json_object.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

/* These bound the work that a recording can cause. A root bus with more has thousands of virtual functions.
 */
#define STACK_FUNCTIONS_MAX 8192
#define ROOT_BUS_FUNCTIONS_MAX 256
#define LANES_MAX 32

const char *pcie_way_name(enum pcie_way way)
{
	return way == PCIE_WAY_TO_DEVICE ? "to_device" : "from_device";
}

int pcie_way_of(const char *direction)
{
	if (strcmp(direction, "inbound_read") == 0 || strcmp(direction, "outbound_write") == 0)
		return PCIE_WAY_TO_DEVICE;
	if (strcmp(direction, "inbound_write") == 0 || strcmp(direction, "outbound_read") == 0)
		return PCIE_WAY_FROM_DEVICE;
	return -1;
}

static bool has_link(const struct pcie_function *function)
{
	return function->most.gigatransfers > 0 && function->most.lanes > 0;
}

static bool is_below(const struct pcie_function *function, const struct pcie_function *parent)
{
	return function->parent[0] && strcmp(function->parent, parent->id) == 0;
}

static double bytes_per_second(struct pcie_link port, struct pcie_link card)
{
	double speed = fmin(port.gigatransfers, card.gigatransfers);

	/* PCIe 1 and 2 code 8 bits in 10, and 3 to 5 code 128 in 130. Later ones fill 242 of a flit's 256
	 * bytes. */
	return speed * 1e9 / 8 * fmin(port.lanes, card.lanes) *
	       (speed < 8    ? 0.8
	        : speed < 64 ? 128.0 / 130
	                     : 242.0 / 256);
}

/* The functions of a card share its link. A sleeping card tells nothing, so the port's figures stand in. */
static double port_capacity(const struct pcie_function *port, const struct pcie_function *functions,
                            size_t count)
{
	const struct pcie_function *card = NULL;

	for (size_t i = 0; i < count && !(card && has_link(card)); i++)
		if (is_below(&functions[i], port))
			card = &functions[i];
	return card ? bytes_per_second(port->most, has_link(card) ? card->most : port->most) : 0;
}

double pcie_capacity(const struct pcie_function *functions, size_t count)
{
	const struct pcie_function *end = functions + count;
	size_t roots = 0, ports = 0;
	double capacity = 0;

	for (const struct pcie_function *root = functions; root < end && roots < ROOT_BUS_FUNCTIONS_MAX;
	     root++) {
		if (root->parent[0])
			continue;
		roots++;
		if (has_link(root)) {
			capacity += port_capacity(root, functions, count);
			continue;
		}
		/* Intel's VMD has no link itself, and keeps root ports in a domain of its own. */
		for (const struct pcie_function *port = functions; port < end; port++)
			if (is_below(port, root) && has_link(port) && ports++ < ROOT_BUS_FUNCTIONS_MAX)
				capacity += port_capacity(port, functions, count);
	}
	return capacity > 0 && isfinite(capacity) ? capacity : NAN;
}

static struct json_object *member(struct json_object *object, const char *key)
{
	struct json_object *value;

	return json_object_object_get_ex(object, key, &value) ? value : NULL;
}

static const char *text_of(struct json_object *value)
{
	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

static size_t length_of(struct json_object *list)
{
	return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

static struct json_object *find_stack(struct json_object *stacks, const char *socket, const char *stack)
{
	for (size_t i = 0; i < length_of(stacks); i++) {
		struct json_object *entry = json_object_array_get_idx(stacks, i);

		if (strcmp(text_of(member(entry, "socket")), socket) == 0 &&
		    strcmp(text_of(member(entry, "stack")), stack) == 0)
			return entry;
	}
	return NULL;
}

static int compare_ids(const void *a, const void *b)
{
	return strcmp(((const struct pcie_function *)a)->id, ((const struct pcie_function *)b)->id);
}

static void describe(struct pcie_function *function, struct json_object *entry)
{
	int lanes = json_object_get_int(member(entry, "max_width"));

	function->parent = text_of(member(entry, "parent"));
	function->most = (struct pcie_link){ json_object_get_double(member(entry, "max_speed")),
		                             lanes <= LANES_MAX ? lanes : -1 };
}

double pcie_stack_capacity(struct json_object *topology, const char *socket, const char *stack)
{
	struct json_object *ids = member(find_stack(member(topology, "stacks"), socket, stack), "devices");
	struct json_object *entries = member(topology, "pcie");
	size_t count = length_of(ids);
	AUTO_FREE struct pcie_function *functions =
		count > 0 && count <= STACK_FUNCTIONS_MAX ? calloc(count, sizeof(*functions)) : NULL;

	if (!functions)
		return NAN;
	for (size_t i = 0; i < count; i++)
		functions[i] =
			(struct pcie_function){ text_of(json_object_array_get_idx(ids, i)), "unknown" };
	qsort(functions, count, sizeof(*functions), compare_ids);
	for (size_t i = 0; i < length_of(entries); i++) {
		struct json_object *entry = json_object_array_get_idx(entries, i);
		const struct pcie_function key = { text_of(member(entry, "id")) };
		struct pcie_function *function = bsearch(&key, functions, count, sizeof(key), compare_ids);

		if (function)
			describe(function, entry);
	}
	return pcie_capacity(functions, count);
}
