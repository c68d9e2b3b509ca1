#include "sources/system/metrics.h"

#include <hwmond/cleanup.h>

const struct metric system_metrics[SYSTEM_METRIC_COUNT] = {
	[SYSTEM_CPU_BUSY] = {
		.name = "cpu_busy_ratio",
		.unit = "ratio",
		.help = "Share of the time that the CPU ran tasks or interrupts. Waiting for I/O and time "
		        "stolen by a hypervisor are not busy.",
		.scope = "cpu",
		.labels = { "cpu" },
		.kind = METRIC_RATIO,
		.visibility = VISIBILITY_NORMAL,
	},
	[SYSTEM_CPU_MODE] = {
		.name = "cpu_mode_ratio",
		.unit = "ratio",
		.help = "Share of the CPU's time by mode: user (with niced tasks and guests), system, "
		        "irq, softirq, iowait and steal. The rest is idle.",
		.scope = "cpu",
		.labels = { "cpu", "mode" },
		.kind = METRIC_RATIO,
		.visibility = VISIBILITY_NORMAL,
	},
	[SYSTEM_CPU_LOGICAL] = {
		.name = "cpu_logical_busy_ratio",
		.unit = "ratio",
		.help = "Mean use of the socket's logical CPUs.",
		.scope = "socket",
		.labels = { "socket" },
		.kind = METRIC_RATIO,
		.visibility = VISIBILITY_NORMAL,
	},
	[SYSTEM_CPU_PHYSICAL] = {
		.name = "cpu_physical_busy_ratio",
		.unit = "ratio",
		.help = "Mean use of the socket's physical cores, each busy while any of its threads is. "
		        "Near 1, only second threads are left, however low the logical figure is.",
		.scope = "socket",
		.labels = { "socket" },
		.kind = METRIC_RATIO,
		.visibility = VISIBILITY_NORMAL,
		.estimate = "On cores with several threads. The kernel does not say when threads overlap, so "
		            "their shares are added, up to 1: an upper bound.",
	},
	[SYSTEM_CPU_FREQUENCY] = {
		.name = "cpu_frequency_hertz",
		.unit = "hertz",
		.help = "The CPU's frequency as cpufreq reports it, read once a second. For an idle CPU it "
		        "can be an old figure, and a nohz_full CPU has none.",
		.scope = "cpu",
		.labels = { "cpu" },
		.kind = METRIC_GAUGE,
		.visibility = VISIBILITY_NORMAL,
		.possible = { 1e6, 10e9 },
	},
	[SYSTEM_MEMORY_TOTAL] = {
		.name = "memory_total_bytes",
		.unit = "bytes",
		.help = "Usable memory.",
		.scope = "host",
		.kind = METRIC_GAUGE,
		.visibility = VISIBILITY_NORMAL,
		.capacity = true,
		.possible = { 1, 0x1p56 },
	},
	[SYSTEM_MEMORY_AVAILABLE] = {
		.name = "memory_available_bytes",
		.unit = "bytes",
		.help = "Memory that programs can still get without swapping, as the kernel reckons it.",
		.scope = "host",
		.kind = METRIC_GAUGE,
		.visibility = VISIBILITY_NORMAL,
	},
	[SYSTEM_MEMORY_FREE] = {
		.name = "memory_free_bytes",
		.unit = "bytes",
		.help = "Memory that holds nothing, not even a cache.",
		.scope = "host",
		.kind = METRIC_GAUGE,
		.visibility = VISIBILITY_NORMAL,
	},
	[SYSTEM_MEMORY_CACHED] = {
		.name = "memory_cached_bytes",
		.unit = "bytes",
		.help = "Page cache, buffers and reclaimable kernel caches.",
		.scope = "host",
		.kind = METRIC_GAUGE,
		.visibility = VISIBILITY_NORMAL,
	},
	[SYSTEM_MEMORY_DIRTY] = {
		.name = "memory_dirty_bytes",
		.unit = "bytes",
		.help = "Changed pages that wait to be written to disk.",
		.scope = "host",
		.kind = METRIC_GAUGE,
		.visibility = VISIBILITY_NORMAL,
	},
	[SYSTEM_SWAP_TOTAL] = {
		.name = "swap_total_bytes",
		.unit = "bytes",
		.help = "Size of all swap space.",
		.scope = "host",
		.kind = METRIC_GAUGE,
		.visibility = VISIBILITY_NORMAL,
		.capacity = true,
	},
	[SYSTEM_SWAP_USED] = {
		.name = "swap_used_bytes",
		.unit = "bytes",
		.help = "Swap space in use.",
		.scope = "host",
		.kind = METRIC_GAUGE,
		.visibility = VISIBILITY_NORMAL,
	},
	[SYSTEM_NUMA_TOTAL] = {
		.name = "numa_memory_total_bytes",
		.unit = "bytes",
		.help = "Usable memory of the NUMA node.",
		.scope = "node",
		.labels = { "node" },
		.kind = METRIC_GAUGE,
		.visibility = VISIBILITY_NORMAL,
		.capacity = true,
	},
	[SYSTEM_NUMA_FREE] = {
		.name = "numa_memory_free_bytes",
		.unit = "bytes",
		.help = "Memory of the NUMA node that holds nothing, read once a second.",
		.scope = "node",
		.labels = { "node" },
		.kind = METRIC_GAUGE,
		.visibility = VISIBILITY_NORMAL,
	},
	[SYSTEM_NUMA_CACHED] = {
		.name = "numa_memory_cached_bytes",
		.unit = "bytes",
		.help = "Page cache and reclaimable kernel caches on the NUMA node, read once a second.",
		.scope = "node",
		.labels = { "node" },
		.kind = METRIC_GAUGE,
		.visibility = VISIBILITY_NORMAL,
	},
	[SYSTEM_DISK_BYTES] = {
		.name = "disk_bytes_per_second",
		.unit = "bytes_per_second",
		.help = "Bytes moved by a whole disk, by direction: read or write.",
		.scope = "device",
		.labels = { "device", "direction" },
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_NORMAL,
	},
	[SYSTEM_DISK_OPERATIONS] = {
		.name = "disk_operations_per_second",
		.unit = "operations_per_second",
		.help = "Requests that the disk completed.",
		.scope = "device",
		.labels = { "device", "direction" },
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_NORMAL,
	},
	[SYSTEM_DISK_LATENCY] = {
		.name = "disk_latency_seconds",
		.unit = "seconds",
		.help = "Mean time from a request's arrival to its completion, queueing included.",
		.scope = "device",
		.labels = { "device", "direction" },
		.kind = METRIC_RATIO,
		.visibility = VISIBILITY_NORMAL,
		.possible = { 0, 86400 },
	},
	[SYSTEM_DISK_BUSY] = {
		.name = "disk_busy_ratio",
		.unit = "ratio",
		.help = "Share of the time with a request in flight. A disk that serves many at once can "
		        "have room left at 1.",
		.scope = "device",
		.labels = { "device" },
		.kind = METRIC_RATIO,
		.visibility = VISIBILITY_NORMAL,
	},
	[SYSTEM_NETWORK_BYTES] = {
		.name = "network_bytes_per_second",
		.unit = "bytes_per_second",
		.help = "Bytes through the interface, by direction: receive or transmit. Traffic through "
		        "a bond, bridge or tunnel also counts on the interface below it; topology "
		        "names the interfaces that a total leaves out.",
		.scope = "device",
		.labels = { "interface", "direction" },
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_NORMAL,
	},
	[SYSTEM_NETWORK_PACKETS] = {
		.name = "network_packets_per_second",
		.unit = "packets_per_second",
		.help = "Packets through the interface.",
		.scope = "device",
		.labels = { "interface", "direction" },
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_NORMAL,
	},
	[SYSTEM_NETWORK_ERRORS] = {
		.name = "network_errors_per_second",
		.unit = "errors_per_second",
		.help = "Bad packets received and failed transmissions.",
		.scope = "device",
		.labels = { "interface" },
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_NORMAL,
	},
	[SYSTEM_NETWORK_DROPS] = {
		.name = "network_drops_per_second",
		.unit = "drops_per_second",
		.help = "Packets dropped or missed, in both directions.",
		.scope = "device",
		.labels = { "interface" },
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_NORMAL,
	},
	[SYSTEM_NETWORK_UTILIZATION] = {
		.name = "network_utilization_ratio",
		.unit = "ratio",
		.help = "An interface's traffic in one direction, as a share of its link's speed. Only hardware "
		        "that states its speed has it.",
		.scope = "device",
		.labels = { "interface", "direction" },
		.kind = METRIC_RATIO,
		.visibility = VISIBILITY_NORMAL,
	},
	[SYSTEM_PRESSURE] = {
		.name = "pressure_stall_ratio",
		.unit = "ratio",
		.help = "Share of the time that tasks were stalled on cpu, memory or io. The kind is some "
		        "(at least one task) or full (all that were not idle).",
		.scope = "host",
		.labels = { "resource", "kind" },
		.kind = METRIC_RATIO,
		.visibility = VISIBILITY_NORMAL,
	},
	[SYSTEM_TEMPERATURE] = {
		.name = "temperature_celsius",
		.unit = "celsius",
		.help = "A temperature from hwmon or a thermal zone, other than a GPU's. A device that "
		        "sleeps is not read.",
		.scope = "device",
		.labels = { "chip", "device", "sensor" },
		.kind = METRIC_GAUGE,
		.visibility = VISIBILITY_NORMAL,
	},
	[SYSTEM_LOAD] = {
		.name = "load_average",
		.unit = "threads",
		.help = "Threads that run, wait for a CPU or are in uninterruptible sleep, as the kernel's "
		        "moving average over the window: 1m, 5m or 15m.",
		.scope = "host",
		.labels = { "window" },
		.kind = METRIC_GAUGE,
		.visibility = VISIBILITY_NORMAL,
		.possible = { 0, 0x1p22 }, /* PID_MAX_LIMIT */
	},
};

const struct cap system_caps[SYSTEM_CAP_COUNT] = {
	[SYSTEM_CAP_DISKS] = { "disks", "system.max_disks", "disk_*" },
	[SYSTEM_CAP_INTERFACES] = { "interfaces", "system.max_interfaces", "network_*" },
	[SYSTEM_CAP_SENSORS] = { "sensors", "system.max_sensors", "temperature_celsius" },
};

static const struct setting settings[] = {
	{
		.key = "frequency",
		.type = SETTING_BOOL,
		SETTING_FIELD(struct system_settings, frequency),
		.fallback = "yes",
		.help = "Whether to read each CPU's frequency from cpufreq.",
	},
	{
		.key = "numa",
		.type = SETTING_BOOL,
		SETTING_FIELD(struct system_settings, numa),
		.fallback = "yes",
		.help = "Whether to read the memory of each NUMA node.",
	},
	{
		.key = "pressure",
		.type = SETTING_BOOL,
		SETTING_FIELD(struct system_settings, pressure),
		.fallback = "yes",
		.help = "Whether to read pressure stall information.",
	},
	{
		.key = "temperatures",
		.type = SETTING_BOOL,
		SETTING_FIELD(struct system_settings, temperatures),
		.fallback = "yes",
		.help = "Whether to read temperatures from hwmon and thermal zones.",
	},
	{
		.key = "temperature_interval",
		.type = SETTING_DURATION,
		SETTING_FIELD(struct system_settings, temperature_interval_ms),
		.fallback = "5s",
		.help = "How often temperatures are read. Reading a core's sensor interrupts that core. A "
			"sensor that is slow to answer is read less often, but at least every 30 s or at "
			"this interval.",
		.min = 1000,
		.max = 600000,
	},
	{
		.key = "ignore_sensors",
		.type = SETTING_TEXT,
		SETTING_FIELD(struct system_settings, ignore_sensors),
		.fallback = "drivetemp nvme",
		.help = "Glob patterns, separated by spaces, for the hwmon chips and the types of thermal "
			"zone that are not read. Asking a drive for its temperature can wake it. GPUs are "
			"always left to the gpu source.",
	},
	{
		.key = "ignore_disks",
		.type = SETTING_TEXT,
		SETTING_FIELD(struct system_settings, ignore_disks),
		.fallback = "stacked loop* ram* dm-* md*",
		.help = "Glob patterns for the disks that are left out. The word stacked stands for every "
			"device that the kernel lists as resting on a disk that is shown, so the default "
			"keeps the rates safe to add. Partitions are never shown.",
	},
	{
		.key = "ignore_interfaces",
		.type = SETTING_TEXT,
		SETTING_FIELD(struct system_settings, ignore_interfaces),
		.fallback = "veth* cali* lxc* vnet* tap*",
		.help = "Glob patterns for the network interfaces that are left out. The default names "
			"the host's end of containers and virtual machines.",
	},
	{
		.key = "max_disks",
		.type = SETTING_INTEGER,
		SETTING_FIELD(struct system_settings, max_disks),
		.fallback = "4096",
		.help = "The most disks to follow. A disk is followed from its first request on. Of too "
			"many, hardware is kept first, then the busiest.",
		.min = 0,
		.max = 65536,
	},
	{
		.key = "max_interfaces",
		.type = SETTING_INTEGER,
		SETTING_FIELD(struct system_settings, max_interfaces),
		.fallback = "8192",
		.help = "The most network interfaces to follow. An interface is followed from its first "
			"packet on. Of too many, hardware is kept first, then the busiest.",
		.min = 0,
		.max = 65536,
	},
	{
		.key = "max_sensors",
		.type = SETTING_INTEGER,
		SETTING_FIELD(struct system_settings, max_sensors),
		.fallback = "4096",
		.help = "The most temperature sensors to read. Of too many, each chip's first is kept, then "
			"each chip's second, and so on.",
		.min = 0,
		.max = 65536,
	},
	EXCLUDE_CPUS_SETTING(struct system_settings,
	                     "Their frequencies and the temperatures of their cores are not read."),
};

const struct source source_system = {
	.name = "system",
	.help = "CPUs, load, memory, disks, network, pressure and temperatures, from /proc and /sys.",
	.metrics = system_metrics,
	.metric_count = SYSTEM_METRIC_COUNT,
	.settings = settings,
	.setting_count = ARRAY_SIZE(settings),
	.caps = system_caps,
	.cap_count = SYSTEM_CAP_COUNT,
	.topology_lists = (const char *const[]){ "sockets", "nodes", "cpus", NULL },
};
