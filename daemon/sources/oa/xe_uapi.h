/*
 * The part of the xe driver's interface that OA needs, since libdrm does not ship it. The fields are named as
 * in Linux's include/uapi/drm/xe_drm.h, against which tests/guest/test_oa_xe.py checks every line.
 */
#pragma once

#include <drm.h>
#include <stdint.h>

struct xe_device_query {
	uint64_t extensions;
	uint32_t query;
	uint32_t size;
	uint64_t data;
	uint64_t reserved[2];
};

struct xe_observation_param {
	uint64_t extensions;
	uint64_t observation_type;
	uint64_t observation_op;
	uint64_t param;
};

#define XE_IOCTL_DEVICE_QUERY DRM_IOWR(DRM_COMMAND_BASE + 0x00, struct xe_device_query)
#define XE_IOCTL_OBSERVATION DRM_IOW(DRM_COMMAND_BASE + 0x0b, struct xe_observation_param)

enum {
	XE_DEVICE_QUERY_ENGINES = 0,
	XE_DEVICE_QUERY_CONFIG = 2,
	XE_DEVICE_QUERY_GT_LIST = 3,
	XE_DEVICE_QUERY_GT_TOPOLOGY = 5,
	XE_DEVICE_QUERY_ENGINE_CYCLES = 6,
	XE_DEVICE_QUERY_OA_UNITS = 8,

	XE_ENGINE_CLASS_COPY = 1,
	XE_ENGINE_CLASS_COMPUTE = 4,

	XE_TOPO_DSS_GEOMETRY = 1,
	XE_TOPO_DSS_COMPUTE = 2,
	XE_TOPO_L3_BANK = 3,
	XE_TOPO_EU_PER_DSS = 4,
	XE_TOPO_SIMD16_EU_PER_DSS = 5,

	XE_OBSERVATION_TYPE_OA = 0,
	XE_OBSERVATION_OP_STREAM_OPEN = 0,
	XE_OBSERVATION_OP_ADD_CONFIG = 1,
	XE_OBSERVATION_IOCTL_ENABLE = _IO('i', 0),
	XE_OBSERVATION_IOCTL_DISABLE = _IO('i', 1),
	XE_OBSERVATION_IOCTL_STATUS = _IO('i', 3),

	XE_OA_UNIT_TYPE_OAG = 0,
	XE_OA_FMT_TYPE_OAG = 0,
	XE_OA_FMT_TYPE_PEC = 5,

	XE_OA_EXTENSION_SET_PROPERTY = 0,
	XE_OA_PROPERTY_OA_UNIT_ID = 1,
	XE_OA_PROPERTY_SAMPLE_OA = 2,
	XE_OA_PROPERTY_OA_METRIC_SET = 3,
	XE_OA_PROPERTY_OA_FORMAT = 4,
	XE_OA_PROPERTY_OA_PERIOD_EXPONENT = 5,

	XE_OASTATUS_REPORT_LOST = 1 << 0,
	XE_OASTATUS_BUFFER_OVERFLOW = 1 << 1,
};

#define XE_OA_FORMAT(type, counter_select, counter_size)                                                     \
	((type) | (counter_select) << 8 | (counter_size) << 16)

struct xe_engine_class_instance {
	uint16_t engine_class;
	uint16_t engine_instance;
	uint16_t gt_id;
	uint16_t pad;
};

struct xe_engine {
	struct xe_engine_class_instance instance;
	uint64_t reserved[3];
};

struct xe_query_engines {
	uint32_t num_engines;
	uint32_t pad;
	struct xe_engine engines[];
};

struct xe_query_config {
	uint32_t num_params;
	uint32_t pad;
	uint64_t info[]; /* the first has the device id in bits 0-15 and the revision in bits 16-23 */
};

struct xe_gt {
	uint16_t type;
	uint16_t tile_id;
	uint16_t gt_id;
	uint16_t pad[3];
	uint32_t reference_clock;
	uint64_t rest[10];
};

struct xe_query_gt_list {
	uint32_t num_gt;
	uint32_t pad;
	struct xe_gt gt_list[];
};

/* Followed by the mask, with no alignment. */
struct xe_query_topology_mask {
	uint16_t gt_id;
	uint16_t type;
	uint32_t num_bytes;
};

struct xe_query_engine_cycles {
	struct xe_engine_class_instance eci;
	int32_t clockid;
	uint32_t width;
	uint64_t engine_cycles;
	uint64_t cpu_timestamp;
	uint64_t cpu_delta;
};

/* Followed by the units, each as long as its engines make it. */
struct xe_query_oa_units {
	uint64_t extensions;
	uint32_t num_oa_units;
	uint32_t pad;
};

struct xe_oa_unit {
	uint64_t extensions;
	uint32_t oa_unit_id;
	uint32_t oa_unit_type;
	uint64_t capabilities;
	uint64_t oa_timestamp_freq;
	uint64_t reserved[4];
	uint64_t num_engines;
	struct xe_engine_class_instance eci[];
};

struct xe_user_extension {
	uint64_t next_extension;
	uint32_t name;
	uint32_t pad;
};

struct xe_ext_set_property {
	struct xe_user_extension base;
	uint32_t property;
	uint32_t pad;
	uint64_t value;
	uint64_t reserved[2];
};

struct xe_oa_config {
	uint64_t extensions;
	char uuid[36];
	uint32_t n_regs;
	uint64_t regs_ptr;
};

struct xe_oa_stream_status {
	uint64_t extensions;
	uint64_t oa_status;
	uint64_t reserved[3];
};
