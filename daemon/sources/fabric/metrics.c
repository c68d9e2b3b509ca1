#include "sources/fabric/fabric.h"

#define OF_PORT(...)                                                                                         \
	.scope = "device", .labels = { "device", "port", __VA_ARGS__ }, .visibility = VISIBILITY_NORMAL

static const struct metric metrics[FABRIC_METRIC_COUNT] = {
	[FABRIC_BYTES] = {
		.name = "fabric_bytes_per_second",
		.unit = "bytes_per_second",
		.help = "Bytes through a port, headers included, by direction: receive or transmit. On RoCE it "
		        "is the RDMA traffic, which network_bytes_per_second does not count.",
		OF_PORT("direction"),
		.kind = METRIC_RATE,
	},
	[FABRIC_PACKETS] = {
		.name = "fabric_packets_per_second",
		.unit = "per_second",
		.help = "Packets through a port.",
		OF_PORT("direction"),
		.kind = METRIC_RATE,
	},
	[FABRIC_UTILIZATION] = {
		.name = "fabric_utilization_ratio",
		.unit = "ratio",
		.help = "A port's traffic in one direction, as a share of fabric_capacity_bytes_per_second.",
		OF_PORT("direction"),
		.kind = METRIC_RATIO,
	},
	[FABRIC_CAPACITY] = {
		.name = "fabric_capacity_bytes_per_second",
		.unit = "bytes_per_second",
		.help = "What a port's link can carry in each direction, at its present speed and width.",
		OF_PORT(),
		.kind = METRIC_GAUGE,
		.capacity = true,
	},
	[FABRIC_UP] = {
		.name = "fabric_active_ratio",
		.unit = "ratio",
		.help = "Share of the time that a port was active: its link was up, and it could carry traffic.",
		OF_PORT(),
		.kind = METRIC_GAUGE,
	},
	[FABRIC_WAITS] = {
		.name = "fabric_transmit_waits_per_second",
		.unit = "per_second",
		.help = "Congestion on InfiniBand and Omni-Path: ticks of the adapter's clock in which a port had "
		        "data to send but could not. The length of a tick depends on the adapter.",
		OF_PORT(),
		.kind = METRIC_RATE,
	},
	[FABRIC_NOTICES] = {
		.name = "fabric_congestion_notices_per_second",
		.unit = "per_second",
		.help = "Congestion on RoCE: notices that ask a sender to slow down, by the direction of the "
		        "traffic that met the congestion.",
		OF_PORT("direction"),
		.kind = METRIC_RATE,
	},
	[FABRIC_ERRORS] = {
		.name = "fabric_errors_per_second",
		.unit = "per_second",
		.help = "Errors of a port. The kinds symbol, receive and recovery point to its cable; discard, "
		        "no_buffer, sequence and timeout to congestion or to the other end.",
		OF_PORT("kind"),
		.kind = METRIC_RATE,
	},
};

static const struct setting settings[] = {
	{
		.key = "ignore_devices",
		.type = SETTING_TEXT,
		SETTING_FIELD(struct fabric_settings, ignore_devices),
		.fallback = "",
		.help = "Glob patterns, separated by spaces, for the adapters in /sys/class/infiniband that "
			"are "
			"left out. So are virtual functions whose adapter is in this machine.",
	},
};

static const struct cap caps[] = { { "fabric ports", NULL, "fabric_*" } };

const struct source source_fabric = {
	.name = "fabric",
	.help = "Traffic, congestion and errors of InfiniBand, RoCE, EFA and Omni-Path ports.",
	.metrics = metrics,
	.metric_count = FABRIC_METRIC_COUNT,
	.settings = settings,
	.setting_count = ARRAY_SIZE(settings),
	.caps = caps,
	.cap_count = ARRAY_SIZE(caps),
	.topology_lists = (const char *const[]){ "fabric", NULL },
};
