/* What is made of the rows of /proc/diskstats and /proc/net/dev. */
#include "sources/system/devices.h"

#define SECTOR_BYTES 512 /* whatever the disk's own sector size */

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
	{ SYSTEM_NETWORK_ERRORS, NULL, INTERFACE_ERRORS, 1, DEVICE_RATE },
	{ SYSTEM_NETWORK_DROPS, NULL, INTERFACE_DROPS, 1, DEVICE_RATE },
};

_Static_assert(ARRAY_SIZE(disk_series) <= DEVICE_SERIES_MAX &&
                       ARRAY_SIZE(interface_series) <= DEVICE_SERIES_MAX,
               "raise the bound");

static void *disks_open(const struct collector_context *context)
{
	static const struct device_table table = {
		.path = "proc/diskstats",
		.class = "block",
		.parse = proc_parse_disk,
		.has_partitions = true,
		.series = disk_series,
		.series_count = ARRAY_SIZE(disk_series),
	};

	return devices_open(context, &table, context->settings->ignore_disks, context->settings->max_disks);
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
		.class = "net",
		.parse = proc_parse_interface,
		.series = interface_series,
		.series_count = ARRAY_SIZE(interface_series),
	};

	return devices_open(context, &table, context->settings->ignore_interfaces,
	                    context->settings->max_interfaces);
}

const struct collector collector_disks = { "disks", disks_open, devices_sample, devices_close };
const struct collector collector_network = { "network", network_open, devices_sample, devices_close };
