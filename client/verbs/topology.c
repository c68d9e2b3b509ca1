#include <math.h>
#include <string.h>

#include "base/aligned.h"
#include "base/csv.h"
#include "base/units.h"
#include "common/json/scan.h"
#include "session/explain.h"
#include "verbs/output.h"

#define COLUMNS_MAX 8
#define TREE_DEPTH_MAX 16

static const char usage[] =
	"Usage: hwmonctl topology [OPTION...]\n"
	"Shows sockets, nodes, memory channels, links, PCIe devices, GPUs, NPUs and fabric ports.\n\n"
	"  --cpus          also list each CPU\n"
	"  --json          print the daemon's answer\n"
	"  --csv           print one table, whose column 'list' tells the kinds apart\n";

static const char csv_columns[] =
	"list,id,parent,socket,node,core,cpus,type,channel,link,kind,peer_socket,peer_link,"
	"stack,root_bus,devices,max_speed,max_width,driver,card,render,name,model,"
	"device,port,state,rate,capacity_bytes_per_second,pci,interface";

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
	{ "npus", "NPU|DRIVER|NAME", { "id", "driver", "name" } },
	{ "fabric", "FABRIC PORT|KIND|STATE|RATE|PCIE DEVICE|NODE|INTERFACE", { "id", "kind", "state", "rate", "pci", "node", "interface" } },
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
}

static void print_tables_and_cpus(struct json_object *topology)
{
	print_tables(topology);
	print_section(topology, &cpu_section, true);
}

static void print_csv_rows(struct json_object *topology, const struct section *section)
{
	/* These are strings only because labels are. */
	static const char *const numbered[] = { "socket",      "channel",   "link", "stack",
		                                "peer_socket", "peer_link", "port" };
	struct json_object *list = field_array(topology, section->list);

	for (size_t i = 0; i < field_count(list); i++) {
		struct json_object *item = field_at(list, i);

		if (!json_object_is_type(item, json_type_object))
			continue;
		for (size_t k = 0; k < ARRAY_SIZE(numbered); k++) {
			const char *text = field_string(item, numbered[k], "");

			if (*text && !text[strspn(text, "0123456789")])
				field_set_number(item, numbered[k], strtod(text, NULL));
		}
		csv_print_row(stdout, field_set_string(item, "list", section->list), csv_columns);
	}
}

static void print_csv(struct json_object *topology)
{
	puts(csv_columns);
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		print_csv_rows(topology, &sections[i]);
}

static void print_csv_and_cpus(struct json_object *topology)
{
	print_csv(topology);
	print_csv_rows(topology, &cpu_section);
}

static bool is_empty(const char *topology)
{
	struct span item;

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		struct scan scan = scan_array(scan_find(span_of(topology), sections[i].list));

		if (scan_element(&scan, &item))
			return false;
	}
	return true;
}

int verb_topology(struct invocation *invocation)
{
	static const struct option options[] = { { "json", no_argument, NULL, 'j' },
		                                 { "csv", no_argument, NULL, 'c' },
		                                 { "cpus", no_argument, NULL, 'u' },
		                                 { 0 } };
	AUTO(session_free) struct session *session = NULL;
	AUTO_FREE char *text = NULL;
	bool cpus = false;
	int format = 0, r;

	while ((r = verb_option(invocation, "j", options, usage)) != -1)
		if (r == 'u')
			cpus = true;
		else
			format = r;
	verb_refuse_operands(invocation);
	r = session_open(&invocation->origin, &session);
	if (r != 0)
		return r;
	session_hold_remarks(session);
	r = session_call_copy(session, "topology", NULL, &text);
	if (r < 0)
		return session_fail(session, r);
	output_note_present(session, "topology");
	if (is_empty(text))
		explain_by_source(session, "the topology is empty", "system");
	if (format == 'c')
		return output_print(session, text, cpus ? print_csv_and_cpus : print_csv);
	return output_print(session, text,
	                    format == 'j' ? NULL
	                    : cpus        ? print_tables_and_cpus
	                                  : print_tables);
}
