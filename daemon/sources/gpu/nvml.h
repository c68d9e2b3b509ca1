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
	NVML_NO_FUNCTION = 13,
	NVML_VERSION_MISMATCH = 18,
};

enum {
	NVML_GRAPHICS_CLOCK = 0,
	NVML_MEMORY_CLOCK = 2,
	NVML_DIE_SENSOR = 0,
	NVML_PCIE_SENT = 0,
	NVML_PCIE_RECEIVED = 1,
	NVML_FIELD_MEMORY_CELSIUS = 82,
	NVML_VALUE_UNSIGNED = 1,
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
	nvml_get_fn *power_mw, *power_limit_mw, *fan_percent, *link_generation, *link_width;
	nvml_select_fn *clock_mhz, *clock_limit_mhz, *celsius, *pcie_kb_per_second;
	nvml_sampled_fn *encoder_percent, *decoder_percent, *jpeg_percent;
	nvml_processes_fn *compute_v1, *graphics_v1, *compute_v2, *graphics_v2;
};

#define NVML_CALL(function, ...) ((function) ? (function)(__VA_ARGS__) : NVML_NO_FUNCTION)
