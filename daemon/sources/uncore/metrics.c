#include "sources/uncore/uncore.h"

static const struct metric metrics[] = {
	{
		.name = "dram_bytes_per_second",
		.unit = "bytes_per_second",
		.help = "DRAM traffic. The direction is read or write, or both where they cannot be told "
			"apart.",
		.scope = "socket",
		.labels = { "socket", "direction" },
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_NORMAL,
		.estimate = "On Zen 4 before Linux 6.7, where it is counted in the data fabric, and on "
			    "models that hwmond knows only through the kernel's aliases.",
	},
	{
		.name = "dram_channel_bytes_per_second",
		.unit = "bytes_per_second",
		.help = "DRAM traffic of one channel; on Intel clients, of one controller.",
		.scope = "socket",
		.labels = { "socket", "channel", "direction" },
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_NORMAL,
		.estimate = "As for dram_bytes_per_second.",
	},
	{
		.name = "dram_peak_bytes_per_second",
		.unit = "bytes_per_second",
		.help = "What dram_utilization_ratio is a share of: uncore.dram_peak, or else the busiest "
			"second seen.",
		.scope = "socket",
		.labels = { "socket" },
		.kind = METRIC_PEAK,
		.visibility = VISIBILITY_NORMAL,
		.estimate = "Unless uncore.dram_peak is set: the memory may be able to do far more than was "
			    "seen.",
	},
	{
		.name = "dram_utilization_ratio",
		.unit = "ratio",
		.help = "DRAM reads and writes as a share of dram_peak_bytes_per_second.",
		.scope = "socket",
		.labels = { "socket" },
		.kind = METRIC_RATIO,
		.visibility = VISIBILITY_NORMAL,
		.estimate = "Unless uncore.dram_peak is set: it is then a share of the busiest second seen, "
			    "which is too high on a machine that has never been loaded.",
	},
	{
		.name = "pmem_bytes_per_second",
		.unit = "bytes_per_second",
		.help = "Traffic of Optane persistent memory.",
		.scope = "socket",
		.labels = { "socket", "direction" },
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_NORMAL,
	},
	{
		.name = "upi_bytes_per_second",
		.unit = "bytes_per_second",
		.help = "Data that the socket sends on a UPI, QPI or xGMI link.",
		.scope = "socket",
		.labels = { "socket", "link" },
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_NORMAL,
		.estimate = "On Zen 2 and 3, where the size of a transfer is documented only roughly.",
	},
	{
		.name = "upi_utilization_ratio",
		.unit = "ratio",
		.help = "The share of a link's sending capacity in use, protocol traffic included.",
		.scope = "socket",
		.labels = { "socket", "link" },
		.kind = METRIC_RATIO,
		.visibility = VISIBILITY_NORMAL,
		.estimate = "On QPI, and from Sapphire Rapids on unless uncore.link_speed is set: that the "
			    "link's clock gives its capacity is unverified there.",
	},
	{
		.name = "upi_asleep_ratio",
		.unit = "ratio",
		.help = "The share of time that a UPI link spent in the L1 power state.",
		.scope = "socket",
		.labels = { "socket", "link" },
		.kind = METRIC_RATIO,
		.visibility = VISIBILITY_NORMAL,
	},
	{
		.name = "pcie_bytes_per_second",
		.unit = "bytes_per_second",
		.help = "Payload through one PCIe stack. Devices start inbound_read (a disk write, a sent "
			"packet) and inbound_write; CPUs start outbound_read and outbound_write.",
		.scope = "socket",
		.labels = { "socket", "stack", "direction" },
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_NORMAL,
		.estimate = "Outbound reads on Ice Lake to Emerald Rapids, where Intel's event list and "
			    "Intel's PCM use different events. On AMD, where only DMA to the device's own "
			    "socket is counted.",
	},
	{
		.name = "pcie_utilization_ratio",
		.unit = "ratio",
		.help = "A stack's payload to_device or from_device, as a share of what its links can "
			"carry that way. Each link counts with the slower of its port and its card.",
		.scope = "socket",
		.labels = { "socket", "stack", "direction" },
		.kind = METRIC_RATIO,
		.visibility = VISIBILITY_NORMAL,
		.estimate = "Where a part of pcie_bytes_per_second is one.",
	},
	{
		.name = "pcie_port_bytes_per_second",
		.unit = "bytes_per_second",
		.help = "Payload through one port of a PCIe stack. Needs uncore.pcie_ports.",
		.scope = "socket",
		.labels = { "socket", "stack", "port", "direction" },
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_NORMAL,
		.estimate = "Outbound reads on Ice Lake to Emerald Rapids, where Intel's event list and "
			    "Intel's PCM use different events.",
	},
	{
		.name = "pcie_link_transfers_per_second",
		.unit = "transfers_per_second",
		.possible = { 2.5e9, 256e9 },
		.help = "The present speed of each lane of a PCIe link; 8 GT/s is 8e9. Many devices slow "
			"their link while idle.",
		.scope = "device",
		.labels = { "device" },
		.kind = METRIC_GAUGE,
		.visibility = VISIBILITY_NORMAL,
	},
	{
		.name = "pcie_link_lanes",
		.unit = "lanes",
		.help = "The present width of a PCIe link; 0 if it is down.",
		.scope = "device",
		.labels = { "device" },
		.kind = METRIC_GAUGE,
		.visibility = VISIBILITY_NORMAL,
	},
	{
		.name = "pcie_link_capacity_ratio",
		.unit = "ratio",
		.help = "Speed times width of a PCIe link, as a share of the most that this device supports.",
		.scope = "device",
		.labels = { "device" },
		.kind = METRIC_GAUGE,
		.visibility = VISIBILITY_NORMAL,
	},
	{
		.name = "pcie_errors",
		.unit = "errors",
		.help = "Errors that a PCIe device has reported since it appeared: correctable, nonfatal or "
			"fatal.",
		.scope = "device",
		.labels = { "device", "severity" },
		.kind = METRIC_PEAK,
		.visibility = VISIBILITY_NORMAL,
		.capacity = true,
	},
	{
		.name = "ddio_miss_ratio",
		.unit = "ratio",
		.help = "The share of devices' reads or writes of memory that missed the last-level cache. "
			"Needs uncore.ddio.",
		.scope = "socket",
		.labels = { "socket", "direction" },
		.kind = METRIC_RATIO,
		.visibility = VISIBILITY_NORMAL,
	},
	{
		.name = "numa_bytes_per_second",
		.unit = "bytes_per_second",
		.help = "Requests for this socket's memory, by whether their origin is local or remote. "
			"Needs uncore.numa.",
		.scope = "socket",
		.labels = { "socket", "origin", "direction" },
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_NORMAL,
		.estimate =
			"Always: that requests are counted at the socket that owns the memory is unverified.",
	},
	{
		.name = "numa_remote_ratio",
		.unit = "ratio",
		.help = "The share of requests for this socket's memory that came from another socket. Needs "
			"uncore.numa.",
		.scope = "socket",
		.labels = { "socket" },
		.kind = METRIC_RATIO,
		.visibility = VISIBILITY_NORMAL,
		.estimate =
			"Always: that requests are counted at the socket that owns the memory is unverified.",
	},
	{
		.name = "uncore_events_per_second",
		.unit = "events_per_second",
		.help = "The events named in uncore.events, summed over the socket's boxes.",
		.scope = "socket",
		.labels = { "socket", "event" },
		.kind = METRIC_RATE,
		.visibility = VISIBILITY_SENSITIVE,
	},
};

static const struct setting settings[] = {
	{
		.key = "pcie_ports",
		.type = SETTING_BOOL,
		SETTING_FIELD(struct uncore_settings, pcie_ports),
		.fallback = "no",
		.help = "Measures each port of each PCIe stack. The ports take turns on the stack's four "
			"counters.",
	},
	{
		.key = "ddio",
		.type = SETTING_BOOL,
		SETTING_FIELD(struct uncore_settings, ddio),
		.fallback = "no",
		.help = "Measures how often devices miss the last-level cache, on the counters of Intel's "
			"caching agents.",
	},
	{
		.key = "numa",
		.type = SETTING_BOOL,
		SETTING_FIELD(struct uncore_settings, numa),
		.fallback = "no",
		.help = "Measures local against remote memory traffic, on the counters of Intel's caching "
			"agents.",
	},
	{
		.key = "optane",
		.type = SETTING_CHOICE,
		SETTING_FIELD(struct uncore_settings, optane),
		.choices = (const char *const[]){ "auto", "yes", "no", NULL },
		.fallback = "auto",
		.help = "Measures Optane traffic, which takes each memory controller's last two counters. "
			"With auto, only where the kernel lists an NVDIMM or a memory-side cache.",
	},
	{
		.key = "dram_peak",
		.type = SETTING_NUMBER,
		SETTING_FIELD(struct uncore_settings, dram_peak),
		.fallback = "0",
		.help = "The DRAM bandwidth that one socket can reach, in GB/s. With 0, the busiest second "
			"seen stands in for it.",
	},
	{
		.key = "link_speed",
		.type = SETTING_NUMBER,
		SETTING_FIELD(struct uncore_settings, link_speed),
		.fallback = "0",
		.help = "The speed of the UPI links in GT/s, such as 16. With 0, it is worked out from each "
			"link's clock.",
	},
	{
		.key = "events",
		.type = SETTING_TEXT,
		SETTING_FIELD(struct uncore_settings, events),
		.fallback = "",
		.check = named_events_check,
		.help = "Up to 64 further events, separated by spaces: libpfm4 names such as "
			"skx_unc_imc0::UNC_M_ACT_COUNT:RD, or perf's form, such as "
			"uncore_imc/event=0x1,umask=0x1/, which counts in every box of that kind.",
	},
	MAX_INTERRUPTS_SETTING("1024"),
	EXCLUDE_CPUS_SETTING(
		struct counters_settings,
		"A socket's counters belong to one CPU, usually its first, and are left out with it."),
	ISOLATED_SOCKETS_SETTING,
};

static const struct cap caps[] = {
	[UNCORE_CAP_COUNTERS] = DESCRIPTORS_CAP("@(dram|pmem|upi|pcie|ddio|numa|uncore)_*"),
	[UNCORE_CAP_PCI] = { .what = "PCI functions", .affects = "pcie_*" },
};

const struct source source_uncore = {
	.name = "uncore",
	.help = "Memory bandwidth, socket links, PCIe traffic and the state of PCIe links.",
	.metrics = metrics,
	.metric_count = ARRAY_SIZE(metrics),
	.settings = settings,
	.setting_count = ARRAY_SIZE(settings),
	.caps = caps,
	.cap_count = ARRAY_SIZE(caps),
	.exclusive = true,
	.topology_lists = (const char *const[]){ "channels", "links", "stacks", "pcie", NULL },
};
