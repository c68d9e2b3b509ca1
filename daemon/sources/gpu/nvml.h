/* The part of NVIDIA's management library that hwmond calls, declared here so that the build needs none of
 * it. */
#pragma once

#include <stdint.h>

enum nvml_result {
	NVML_OK = 0,
	NVML_UNSUPPORTED = 3,
	NVML_DENIED = 4,
	NVML_NO_SUCH_THING = 6,
	NVML_TOO_SMALL = 7,
	NVML_NO_DRIVER = 9,
	NVML_TIMEOUT = 10,
	NVML_NO_FUNCTION = 13,
	NVML_GPU_LOST = 15,
	NVML_NEEDS_RESET = 16,
	NVML_VERSION_MISMATCH = 18,
	NVML_IN_USE = 19,
};

enum {
	NVML_GRAPHICS_CLOCK = 0,
	NVML_SHADER_CLOCK = 1,
	NVML_MEMORY_CLOCK = 2,
	NVML_DIE_SENSOR = 0,
	NVML_PCIE_SENT = 0,
	NVML_PCIE_RECEIVED = 1,
	NVML_VALUE_UNSIGNED = 1,
	NVML_VALUE_LONG = 2,
	NVML_VALUE_LONG_LONG = 3,
	NVML_ECC_CORRECTED = 0,
	NVML_ECC_UNCORRECTED = 1,
	NVML_ECC_SINCE_LOAD = 0,
	NVML_EVENT_XID = 8,
	NVML_MIG_ON = 1,
	NVML_UUID_SIZE = 96,
	NVML_VERSION_SIZE = 80,
};

/* NVIDIA's header states these two only in comments. */
#define NVML_XID_UNKNOWN 999
#define NVML_ALL_LINKS UINT32_MAX

enum {
	NVML_FIELD_RETIRED_CORRECTED = 29,
	NVML_FIELD_RETIRED_UNCORRECTED = 30,
	NVML_FIELD_RETIRED_PENDING = 31,
	NVML_FIELD_LINK_FLIT_CRC = 38,
	NVML_FIELD_LINK_DATA_CRC = 45,
	NVML_FIELD_LINK_RECOVERIES = 59,
	NVML_FIELD_MEMORY_CELSIUS = 82,
	NVML_FIELD_ENERGY_MJ = 83,
	NVML_FIELD_PCIE_REPLAYS = 94,
	NVML_FIELD_LINK_SENT_KIB = 138,
	NVML_FIELD_LINK_RECEIVED_KIB = 139,
};

/* Percentages, and for the last four MiB per second. */
enum {
	NVML_GPM_VERSION = 1,
	NVML_GPM_BUSY = 1,
	NVML_GPM_SM_ACTIVE = 2,
	NVML_GPM_SM_OCCUPANCY = 3,
	NVML_GPM_INTEGER = 4,
	NVML_GPM_TENSOR = 5,
	NVML_GPM_MEMORY = 10,
	NVML_GPM_FP64 = 11,
	NVML_GPM_FP32 = 12,
	NVML_GPM_FP16 = 13,
	NVML_GPM_PCIE_SENT = 20,
	NVML_GPM_PCIE_RECEIVED = 21,
	NVML_GPM_LINK_RECEIVED = 60,
	NVML_GPM_LINK_SENT = 61,
};

/* Why the clock is held down. A hardware slowdown is set together with its cause, where that is known. */
enum {
	NVML_POWER_CAP = 0x04,
	NVML_HARDWARE_SLOWDOWN = 0x08,
	NVML_SYNC_BOOST = 0x10,
	NVML_SOFTWARE_THERMAL = 0x20,
	NVML_HARDWARE_THERMAL = 0x40,
	NVML_POWER_BRAKE = 0x80,
};

struct nvml_device;
struct nvml_event_set;
struct nvml_gpm_sample;

/* Older versions of the call fill in less at the end. */
struct nvml_pci {
	char short_address[16];
	unsigned domain, bus, device;
	unsigned ids; /* the device's in the upper half, the vendor's in the lower */
	unsigned subsystem_ids;
	char address[32];
};

struct nvml_utilization {
	unsigned gpu_percent, memory_percent;
};

struct nvml_memory_v1 {
	uint64_t total, free, used;
};

/* Unlike the first version, this keeps what the driver reserves out of `used`, as nvidia-smi does. */
struct nvml_memory_v2 {
	unsigned version;
	uint64_t total, reserved, free, used;
};

#define NVML_MEMORY_V2 (sizeof(struct nvml_memory_v2) | 2u << 24)

struct nvml_process_v1 {
	unsigned pid;
	uint64_t memory_bytes; /* all ones if unknown */
};

/* Also for version 3 of the calls. */
struct nvml_process_v2 {
	struct nvml_process_v1 common;
	unsigned gpu_instance, compute_instance;
};

struct nvml_process_sample {
	unsigned pid;
	uint64_t time_us;
	unsigned sm_percent, memory_percent, encoder_percent, decoder_percent;
};

struct nvml_field {
	unsigned id, scope;
	int64_t time_us, latency_us;
	int type, result;
	union {
		unsigned as_unsigned;
		uint64_t widest;
	} value;
};

struct nvml_event {
	struct nvml_device *device;
	uint64_t type, data;
	unsigned gpu_instance, compute_instance;
};

struct nvml_attributes {
	unsigned multiprocessors, engines[5];
	unsigned instance_slices, compute_slices;
	uint64_t memory_mib;
};

struct nvml_gpm_support {
	unsigned version, supported;
};

struct nvml_gpm_metric {
	unsigned id;
	int result;
	double value;
	char *texts[3];
};

/* NVIDIA's array grows with each release, so this one has room to spare. */
struct nvml_gpm_query {
	unsigned version, count;
	struct nvml_gpm_sample *older, *newer;
	struct nvml_gpm_metric metrics[512];
};

struct nvml_licence {
	unsigned code, licensed;
	char texts[2][128];
	unsigned enabled, expiry[4];
};

struct nvml_licences {
	int needed;
	unsigned count;
	struct nvml_licence items[3];
};

/* The shapes that most calls have. */
typedef int nvml_get_fn(struct nvml_device *device, unsigned *ret);
typedef int nvml_select_fn(struct nvml_device *device, int which, unsigned *ret);
typedef int nvml_sampled_fn(struct nvml_device *device, unsigned *ret, unsigned *ret_period_us);
typedef int nvml_processes_fn(struct nvml_device *device, unsigned *count, void *ret);

/* The first five are always there. Any other is NULL if the library is too old for it. */
struct nvml {
	int (*init)(void);
	int (*shutdown)(void);
	int (*count)(unsigned *ret);
	int (*handle)(unsigned index, struct nvml_device **ret);
	int (*pci)(struct nvml_device *device, struct nvml_pci *ret);

	const char *(*error_text)(int result);
	int (*name)(struct nvml_device *device, char *ret, unsigned size);
	int (*utilization)(struct nvml_device *device, struct nvml_utilization *ret);
	int (*memory_v1)(struct nvml_device *device, struct nvml_memory_v1 *ret);
	int (*memory_v2)(struct nvml_device *device, struct nvml_memory_v2 *ret);
	int (*throttles)(struct nvml_device *device, uint64_t *ret);
	int (*fields)(struct nvml_device *device, int count, struct nvml_field *fields);
	int (*process_samples)(struct nvml_device *device, struct nvml_process_sample *ret, unsigned *count,
	                       uint64_t since_us);
	int (*uuid)(struct nvml_device *device, char *ret, unsigned size);
	int (*driver_version)(char *ret, unsigned size);
	int (*licences)(struct nvml_device *device, struct nvml_licences *ret);

	int (*ecc_errors)(struct nvml_device *device, int kind, int since, uint64_t *ret);
	int (*remapped_rows)(struct nvml_device *device, unsigned *ret_corrected, unsigned *ret_uncorrected,
	                     unsigned *ret_pending, unsigned *ret_failed);
	int (*events_new)(struct nvml_event_set **ret);
	int (*events_register)(struct nvml_device *device, uint64_t types, struct nvml_event_set *set);
	int (*events_wait)(struct nvml_event_set *set, struct nvml_event *ret, unsigned timeout_ms);
	int (*events_free)(struct nvml_event_set *set);

	int (*mig_mode)(struct nvml_device *device, unsigned *ret, unsigned *ret_pending);
	int (*mig_handle)(struct nvml_device *device, unsigned index, struct nvml_device **ret);
	int (*attributes)(struct nvml_device *device, struct nvml_attributes *ret);

	int (*gpm_support)(struct nvml_device *device, struct nvml_gpm_support *ret);
	int (*gpm_new)(struct nvml_gpm_sample **ret);
	int (*gpm_sample)(struct nvml_device *device, struct nvml_gpm_sample *sample);
	int (*gpm_instance_sample)(struct nvml_device *device, unsigned instance,
	                           struct nvml_gpm_sample *sample);
	int (*gpm_metrics)(struct nvml_gpm_query *query);
	int (*gpm_free)(struct nvml_gpm_sample *sample);

	nvml_get_fn *mig_devices_max, *instance_id;
	nvml_get_fn *power_mw, *power_limit_mw, *fan_percent, *link_generation, *link_width;
	nvml_select_fn *clock_mhz, *clock_limit_mhz, *celsius, *pcie_kb_per_second;
	nvml_sampled_fn *encoder_percent, *decoder_percent, *jpeg_percent;
	nvml_processes_fn *compute_v1, *graphics_v1, *compute_v2, *graphics_v2;
};

#define NVML_CALL(function, ...) ((function) ? (function)(__VA_ARGS__) : NVML_NO_FUNCTION)
