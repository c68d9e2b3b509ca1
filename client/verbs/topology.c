#include <math.h>
#include <string.h>

#include "base/aligned.h"
#include "base/units.h"
#include "verbs/output.h"

#define COLUMNS_MAX 8
#define TREE_DEPTH_MAX 16

static const char usage[] = "Usage: hwmonctl topology [OPTION...]\n"
			    "Shows sockets, nodes, memory channels, links, PCIe devices and GPUs.\n\n"
			    "  --cpus          also list each CPU\n"
			    "  --json          print the daemon's answer\n";

static const struct section {
	const char *list, *titles;
	const char *fields[COLUMNS_MAX];
} sections[] = {
	{ "sockets", "SOCKET|CPUS|MODEL", { "id", "cpus", "model" } },
	{ "nodes", "NODE|CPUS", { "id", "cpus" } },
	{ "channels", "MEMORY CHANNEL|SOCKET", { "channel", "socket" } },
	{ "links", "LINK|SOCKET|KIND|TO SOCKET|TO LINK", { "link", "socket", "kind", "peer_socket", "peer_link" } },
	{ "stacks", "PCIE STACK|SOCKET|BUS|DEVICES", { "stack", "socket", "root_bus", "devices" } },
	{ "pcie", "PCIE DEVICE|NODE|GT/S|LANES|DRIVER|NAME", { "id", "node", "max_speed", "max_width", "driver", "name" } },
	{ "gpus", "GPU|DRIVER|CARD|RENDER|NAME", { "id", "driver", "card", "render", "name" } },
}, cpu_section = { "cpus", "CPU|CORE|SOCKET|NODE|TYPE", { "id", "core", "socket", "node", "type" } };

static void write_scalar(FILE *out, struct json_object *value)
{
	if (json_object_is_type(value, json_type_string))
		fputs(json_object_get_string(value), out);
	else
		fputs(isnan(field_as_number(value)) ? "-" : units_exact(field_as_number(value)).text, out);
}

/* Runs of numbers become ranges: 0-3,8. */
static void write_list(FILE *out, struct json_object *list)
{
	for (size_t first = 0, last; first < field_count(list); first = last + 1) {
		for (last = first;
		     field_as_number(field_at(list, last + 1)) == field_as_number(field_at(list, last)) + 1;)
			last++;
		fputs(first > 0 ? "," : "", out);
		write_scalar(out, field_at(list, first));
		if (last > first) {
			fputc('-', out);
			write_scalar(out, field_at(list, last));
		}
	}
}

static void add_cell(struct aligned *table, struct json_object *value, unsigned indent)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	fprintf(out, "%*s", (int)indent * 2, "");
	if (field_count(value) > 0)
		write_list(out, value);
	else
		write_scalar(out, value);
	fclose(out);
	aligned_add(table, text);
}

/* Adds the items below `parent`, each followed by its own. Taking them out of `children` defeats cycles. */
static void add_rows(struct aligned *table, const struct section *section, struct json_object *children,
                     const char *parent, unsigned depth)
{
	AUTO_JSON struct json_object *items = json_object_get(field_array(children, parent));

	json_object_object_del(children, parent);
	for (size_t i = 0; i < field_count(items); i++) {
		struct json_object *item = field_at(items, i);

		for (size_t column = 0; section->fields[column]; column++)
			add_cell(table, field_get(item, section->fields[column]), column == 0 ? depth : 0);
		if (depth < TREE_DEPTH_MAX)
			add_rows(table, section, children, field_string(item, "id", ""), depth + 1);
	}
}

/* Maps each parent's id to its items. Those without a parent in the list are under "". */
static struct json_object *group_by_parent(struct json_object *list)
{
	struct json_object *children = field_set(NULL, "", must(json_object_new_array()));

	for (size_t i = 0; i < field_count(list); i++)
		field_set(children, field_string(field_at(list, i), "id", ""), must(json_object_new_array()));
	for (size_t i = 0; i < field_count(list); i++) {
		const char *parent = field_string(field_at(list, i), "parent", "");

		if (json_object_array_add(field_array(children, field_array(children, parent) ? parent : ""),
		                          json_object_get(field_at(list, i))) < 0)
			report_out_of_memory();
	}
	return children;
}

static bool print_section(struct json_object *topology, const struct section *section, bool follows)
{
	struct json_object *list = field_array(topology, section->list);
	AUTO_JSON struct json_object *children = group_by_parent(list);
	AUTO(aligned_free) struct aligned *table = NULL;
	char alignments[COLUMNS_MAX] = "";

	if (field_count(list) == 0)
		return follows;
	for (size_t column = 0; section->fields[column]; column++)
		alignments[column] = 'l';
	table = aligned_new(alignments);
	aligned_add_titles(table, section->titles);
	add_rows(table, section, children, "", 0);
	fputs(follows ? "\n" : "", stdout);
	aligned_print(table, stdout);
	return true;
}

static void print_tables(struct json_object *topology)
{
	bool printed = false;

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		printed = print_section(topology, &sections[i], printed);
	if (!printed)
		report(0, "the topology is empty; it comes from the source 'system'");
}

static void print_tables_and_cpus(struct json_object *topology)
{
	print_tables(topology);
	print_section(topology, &cpu_section, true);
}

int verb_topology(struct invocation *invocation)
{
	static const struct option options[] = { { "json", no_argument, NULL, 'j' },
		                                 { "cpus", no_argument, NULL, 'c' },
		                                 { 0 } };
	AUTO(session_free) struct session *session = NULL;
	void (*print)(struct json_object *) = print_tables;
	int r;

	while ((r = verb_option(invocation, "j", options, usage)) != -1)
		print = r == 'j' || !print ? NULL : print_tables_and_cpus;
	verb_refuse_operands(invocation);
	r = session_open(&invocation->origin, &session);
	return r != 0 ? r : output_call(session, "topology", NULL, print);
}
