/* What is made of the rows of /proc/diskstats and /proc/net/dev. */
#include "sources/system/devices.h"

#include <hwmond/utf8.h>
#include <string.h>

#define SECTOR_BYTES 512 /* whatever the disk's own sector size */

/* As struct device_column. The limits are far above any hardware: a terabyte a second, for one. */
// clang-format off
#define COLUMN_BYTES    { 1e12, 1e9, 1 }
#define COLUMN_SECTORS  { 1e12 / SECTOR_BYTES, 2e7, SECTOR_BYTES }
#define COLUMN_EVENTS   { 1e10, 1e7 }
#define COLUMN_QUEUE_MS { 1e9, 1e8 }
#define COLUMN_BUSY_MS  { 1e9, 1e5 }
// clang-format on

static const struct device_series disk_series[] = {
	{ SYSTEM_DISK_BYTES, "read", DISK_READ_SECTORS, SECTOR_BYTES, DEVICE_RATE },
	{ SYSTEM_DISK_BYTES, "write", DISK_WRITE_SECTORS, SECTOR_BYTES, DEVICE_RATE },
	{ SYSTEM_DISK_OPERATIONS, "read", DISK_READS, 1, DEVICE_RATE },
	{ SYSTEM_DISK_OPERATIONS, "write", DISK_WRITES, 1, DEVICE_RATE },
	{ SYSTEM_DISK_LATENCY, "read", DISK_READ_MS, 1e-3, DEVICE_MEAN, DISK_READS },
	{ SYSTEM_DISK_LATENCY, "write", DISK_WRITE_MS, 1e-3, DEVICE_MEAN, DISK_WRITES },
	{ SYSTEM_DISK_BUSY, NULL, DISK_BUSY_MS, 1e-3, DEVICE_SHARE },
};

static const struct device_series interface_series[] = {
	{ SYSTEM_NETWORK_BYTES, "receive", INTERFACE_RECEIVED_BYTES, 1, DEVICE_RATE },
	{ SYSTEM_NETWORK_BYTES, "transmit", INTERFACE_SENT_BYTES, 1, DEVICE_RATE },
	{ SYSTEM_NETWORK_PACKETS, "receive", INTERFACE_RECEIVED_PACKETS, 1, DEVICE_RATE },
	{ SYSTEM_NETWORK_PACKETS, "transmit", INTERFACE_SENT_PACKETS, 1, DEVICE_RATE },
	{ SYSTEM_NETWORK_ERRORS, NULL, INTERFACE_RECEIVE_ERRORS, 1, DEVICE_SUM, INTERFACE_SEND_ERRORS },
	{ SYSTEM_NETWORK_DROPS, NULL, INTERFACE_RECEIVE_DROPS, 1, DEVICE_SUM, INTERFACE_SEND_DROPS },
	{ SYSTEM_NETWORK_UTILIZATION, "receive", INTERFACE_RECEIVED_BYTES, 1, DEVICE_OF_LINK },
	{ SYSTEM_NETWORK_UTILIZATION, "transmit", INTERFACE_SENT_BYTES, 1, DEVICE_OF_LINK },
};

_Static_assert(ARRAY_SIZE(disk_series) <= DEVICE_SERIES_MAX &&
                       ARRAY_SIZE(interface_series) <= DEVICE_SERIES_MAX,
               "raise the bound");

static void *disks_open(const struct collector_context *context)
{
	static const struct device_table table = {
		.path = "proc/diskstats",
		.parse = proc_parse_disk,
		.inspect = relations_inspect_disk,
		.has_partitions = true,
		.columns = {
			[DISK_READS] = COLUMN_EVENTS,
			[DISK_WRITES] = COLUMN_EVENTS,
			[DISK_READ_SECTORS] = COLUMN_SECTORS,
			[DISK_WRITE_SECTORS] = COLUMN_SECTORS,
			[DISK_READ_MS] = COLUMN_QUEUE_MS,
			[DISK_WRITE_MS] = COLUMN_QUEUE_MS,
			[DISK_BUSY_MS] = COLUMN_BUSY_MS,
		},
		.series = disk_series,
		.series_count = ARRAY_SIZE(disk_series),
		.cap = &system_caps[SYSTEM_CAP_DISKS],
	};

	return devices_open(context, &table, context->settings->ignore_disks, context->settings->max_disks);
}

static void add_names(struct json_object *object, const char *key, const struct device_list *list,
                      enum device_kind kind, bool any)
{
	struct json_object *names = json_object_new_array();

	for (size_t i = 0; names && any && i < list->count; i++) {
		struct device_facts facts = list->items[i]->facts;

		if (!list->items[i]->followed || facts.kind != kind)
			continue;
		utf8_make_printable(facts.name, strlen(facts.name));
		json_object_array_add(names, json_object_new_string(facts.name));
	}
	json_object_object_add(object, key, names);
}

/*
 * Names the interfaces that a total must leave out. Where there is hardware, a virtual interface's traffic
 * either crosses that too or never leaves the machine. In a container, virtual interfaces are all there is.
 */
static void describe_interfaces(struct output *out, const struct device_list *list)
{
	AUTO(json_object_put) struct json_object *part = json_object_new_object();
	struct json_object *interfaces = part ? json_object_new_object() : NULL;
	bool has_hardware = false;

	if (!interfaces)
		return;
	json_object_object_add(part, "interfaces", interfaces);
	for (size_t i = 0; i < list->count; i++)
		has_hardware |= list->items[i]->followed && list->items[i]->facts.hardware;
	add_names(interfaces, "loopback", list, DEVICE_LOOPBACK, true);
	add_names(interfaces, "stacked", list, DEVICE_STACKED, true);
	add_names(interfaces, "virtual", list, DEVICE_VIRTUAL, has_hardware);
	output_topology(out, part);
}

/*
 * proc/net is the namespace of whoever opens it. Below a --sysroot, which shows a host to a container, the
 * host's interfaces are those of its first process.
 */
static void *network_open(const struct collector_context *context)
{
	static const struct device_table table = {
		.path = "proc/net/dev",
		.host_path = "proc/1/net/dev",
		.parse = proc_parse_interface,
		.inspect = relations_inspect_interface,
		.has_links = true,
		.columns = {
			[INTERFACE_RECEIVED_BYTES] = COLUMN_BYTES,
			[INTERFACE_SENT_BYTES] = COLUMN_BYTES,
			[INTERFACE_RECEIVED_PACKETS] = COLUMN_EVENTS,
			[INTERFACE_SENT_PACKETS] = COLUMN_EVENTS,
			[INTERFACE_RECEIVE_ERRORS] = COLUMN_EVENTS,
			[INTERFACE_SEND_ERRORS] = COLUMN_EVENTS,
			[INTERFACE_RECEIVE_DROPS] = COLUMN_EVENTS,
			[INTERFACE_SEND_DROPS] = COLUMN_EVENTS,
		},
		.series = interface_series,
		.series_count = ARRAY_SIZE(interface_series),
		.cap = &system_caps[SYSTEM_CAP_INTERFACES],
		.describe = describe_interfaces,
	};

	return devices_open(context, &table, context->settings->ignore_interfaces,
	                    context->settings->max_interfaces);
}

const struct collector collector_disks = { "disks", disks_open, devices_sample, devices_close };
const struct collector collector_network = { "network", network_open, devices_sample, devices_close };
