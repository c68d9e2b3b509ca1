#include "sources/uncore/topology.h"

#include "base/file.h"
#include "sources/pmu/rules.h"

#include <string.h>

struct survey {
	const struct counters *counters;
	const struct pci_devices *devices;
};

static void add_text(struct json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, json_object_new_string(text));
}

static bool any_pmu_has_die(const struct machine *machine, int64_t die)
{
	for (size_t i = 0; i < machine->pmu_count; i++)
		if (file_exists(machine->root_fd, PMU_DIRECTORY "/%s/die%lld", machine->pmus[i],
		                (long long)die))
			return true;
	return false;
}

/*
 * The dieN files count dies from zero without gaps, whereas package ids come from the firmware and can be
 * sparse. A gap may also be a package that is offline, but then the files go as high as the ids.
 */
static int64_t die_of(const struct machine *machine, const struct site *site)
{
	const struct cpu_topology *topology = machine->topology;
	int64_t last = topology->sockets[topology->socket_count - 1], package = site->cpu->socket;

	if (last >= (int64_t)topology->socket_count && !any_pmu_has_die(machine, last * site->ranks))
		package = cpu_topology_socket_index(topology, site->cpu->socket);
	return package * site->ranks + site->rank;
}

/* Where the kernel knows it: an IIO stack's root bus, or the far end of a UPI link that is up. */
static int read_mapping(const struct counters *counters, const struct plan_series *series,
                        char ret[static UNCORE_MAPPING_TEXT_MAX])
{
	return file_read_text(counters->machine.root_fd, ret, UNCORE_MAPPING_TEXT_MAX,
	                      PMU_DIRECTORY "/%s/die%lld", series->pmu,
	                      (long long)die_of(&counters->machine, &series->site));
}

void uncore_root_bus(const struct counters *counters, const struct plan_series *series,
                     char ret[static UNCORE_MAPPING_TEXT_MAX])
{
	if (read_mapping(counters, series, ret) <= 0 || ret[strspn(ret, "0123456789abcdef:")])
		ret[0] = '\0';
}

int upi_peer_parse(const char *text, int *ret_box, int *ret_die)
{
	char copy[UNCORE_MAPPING_TEXT_MAX], *rest = copy;
	int box, die;

	snprintf(copy, sizeof(copy), "%s", text);
	box = parse_numbered_name(strsep(&rest, ","), "upi_");
	die = rest ? parse_numbered_name(rest, "die_") : -1;
	if (box < 0 || die < 0)
		return -EINVAL;
	*ret_box = box;
	*ret_die = die;
	return 0;
}

static void describe_link(const struct survey *survey, const struct plan_series *series,
                          struct json_object *link)
{
	const struct plan *plan = &survey->counters->plan;
	char mapping[UNCORE_MAPPING_TEXT_MAX];
	int box, die;

	add_text(link, "kind",
	         strstr(series->pmu, "upi")   ? "upi"
	         : strstr(series->pmu, "qpi") ? "qpi"
	                                      : "xgmi");
	if (read_mapping(survey->counters, series, mapping) < 0 || upi_peer_parse(mapping, &box, &die) < 0)
		return;
	for (const struct plan_series *peer = plan->series; peer < plan->series + plan->series_count;
	     peer++) {
		if (peer->metric != series->metric || pmu_match("uncore_upi_#", peer->pmu) != box ||
		    die_of(&survey->counters->machine, &peer->site) != die)
			continue;
		add_text(link, "peer_socket", plan_label(peer, "socket"));
		add_text(link, "peer_link", plan_label(peer, "link"));
	}
}

/* The addresses below a root bus; with a slot, only those at or below that device number on it. */
static struct json_object *list_devices(const struct survey *survey, const char *root_bus, int slot)
{
	struct json_object *list = json_object_new_array();

	for (size_t i = 0; list && i < survey->devices->count; i++) {
		const struct pci_place *place = &survey->devices->places[i];

		if (strcmp(place->root_bus, root_bus) == 0 && (slot < 0 || (int)place->root_slot == slot))
			json_object_array_add(list, json_object_new_string(place->id));
	}
	return list;
}

static struct json_object *list_ports(const struct survey *survey, const char *root_bus, int count,
                                      int first_slot)
{
	struct json_object *list = json_object_new_array();

	for (int i = 0; list && i < count; i++) {
		struct json_object *port = json_object_new_object();

		if (!port)
			break;
		add_text(port, "port", LABEL_NUMBER(i));
		json_object_object_add(port, "devices", list_devices(survey, root_bus, first_slot + i));
		json_object_array_add(list, port);
	}
	return list;
}

static void describe_stack(const struct survey *survey, const struct plan_series *series,
                           struct json_object *stack)
{
	const struct event_table *table = survey->counters->table;
	char root_bus[UNCORE_MAPPING_TEXT_MAX];
	double count, first_slot;

	uncore_root_bus(survey->counters, series, root_bus);
	if (!root_bus[0])
		return;
	add_text(stack, "root_bus", root_bus);
	json_object_object_add(stack, "devices", list_devices(survey, root_bus, -1));
	if (rule_constant(table, "pcie_port_count", &count) == 0 && count <= RULE_REPEATS_MAX &&
	    rule_constant(table, "pcie_first_port_slot", &first_slot) == 0)
		json_object_object_add(stack, "ports",
		                       list_ports(survey, root_bus, (int)count, (int)first_slot));
}

static const struct list {
	const char *key, *metric, *label;
	void (*describe)(const struct survey *survey, const struct plan_series *series,
	                 struct json_object *entry);
} lists[] = {
	{ "channels", "dram_channel_bytes_per_second", "channel" },
	{ "links", "upi_bytes_per_second", "link", describe_link },
	{ "stacks", "pcie_bytes_per_second", "stack", describe_stack },
};

static struct json_object *make_list(const struct survey *survey, const struct list *list)
{
	AUTO(json_object_put) struct json_object *seen = json_object_new_object();
	struct json_object *entries = json_object_new_array();
	const struct plan *plan = &survey->counters->plan;

	for (size_t i = 0; seen && entries && i < plan->series_count; i++) {
		const struct plan_series *series = &plan->series[i];
		struct json_object *entry;
		char id[2 * LABEL_VALUE_MAX];

		if (series->state == STATE_ABSENT || strcmp(series->metric->name, list->metric) != 0)
			continue;
		snprintf(id, sizeof(id), "%s/%s", plan_label(series, "socket"),
		         plan_label(series, list->label));
		entry = json_object_object_get_ex(seen, id, NULL) ? NULL : json_object_new_object();
		if (!entry)
			continue;
		json_object_object_add(seen, id, NULL);
		add_text(entry, "id", id);
		add_text(entry, "socket", plan_label(series, "socket"));
		add_text(entry, list->label, plan_label(series, list->label));
		if (list->describe)
			list->describe(survey, series, entry);
		json_object_array_add(entries, entry);
	}
	return entries;
}

void uncore_topology_publish(const struct counters *counters, const struct pci_devices *devices)
{
	AUTO(json_object_put) struct json_object *part = json_object_new_object();
	const struct survey survey = { counters, devices };

	if (!part)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		json_object_object_add(part, lists[i].key, make_list(&survey, &lists[i]));
	output_topology(counters->out, part);
}
