/* What differs between i915 and xe. Everything returns a negative errno on failure. */
#pragma once

#include "sources/oa/set.h"
#include "sources/oa/xe_uapi.h"

/* An open render node. */
struct oa_node {
	int fd;
	struct oa_device device; /* `chip` is set before `probe` */
	uint64_t streamer_hz;    /* of the command streamer's clock; 0 if unknown */
	uint32_t xe_unit;
	struct xe_engine_class_instance xe_engine;
};

struct oa_driver {
	const char *name;
	const char *min_mhz, *max_mhz; /* files below the card's folder in sysfs */

	int (*probe)(struct oa_node *node);

	/* Returns the id of the new configuration. */
	int (*add_config)(const struct oa_node *node, const struct oa_program *program);

	/* Returns a running, non-blocking stream with a report every 2^(exponent + 1) ticks. */
	int (*open_stream)(const struct oa_node *node, uint64_t config_id, unsigned exponent);

	/* One read into the decoder. Returns the bytes read, OA_READ_STATUS or -EAGAIN. */
	int (*read)(int stream_fd, struct oa_decoder *decoder, uint8_t *buffer, size_t size);

	/* The command streamer's clock, and CLOCK_MONOTONIC at that moment. */
	int (*read_clock)(const struct oa_node *node, uint64_t *ret_ticks, int64_t *ret_ns);
};

#define OA_READ_STATUS 1 /* the read gave a notice, and the reports are still to come */

/* How old a report can be before a read returns it. */
#define OA_POLL_PERIOD_MS 50

extern const struct oa_driver oa_driver_i915, oa_driver_xe;
