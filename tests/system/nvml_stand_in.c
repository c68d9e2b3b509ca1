/*
 * A stand-in for libnvidia-ml, declared after NVIDIA's nvml.h and not after the daemon's header. With
 * OLD_DRIVER it has only the first versions of the symbols.
 *
 * Files in the folder $NVML_STAND_IN steer it. One named after a call, or CALL.N for GPU N alone, holds that
 * call's result, or -1 to hang. Each call adds a line to `calls`. These hold a number:
 *   gpus, load, throttles, power_mw, compute_pid, graphics_pid, listed   what it reports
 *   gpm, mig       it is a Hopper GPU; the first GPU has 1: two instances, 2: one other
 *   ecc_corrected, ecc_uncorrected, rows, link_offset   counts
 *   xids, xid      how many errors the first GPU has had, and the code of those still to be fetched
 *   delay_us       how long every call takes
 *   needs_device   it starts only if it can open /dev/nvidiactl, and otherwise forks nvidia-modprobe
 *   wide_entries   process lists have the 32-byte entries of driver 535.43
 *   garbage        each new value adds one set of garbage to the processes' samples
 */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	UNINITIALIZED = 1,
	INVALID_ARGUMENT = 2,
	NOT_SUPPORTED = 3,
	NO_PERMISSION = 4,
	NOT_FOUND = 6,
	INSUFFICIENT_SIZE = 7,
	DRIVER_NOT_LOADED = 9,
	TIMEOUT = 10,
};

#define MIB (1024ULL * 1024)

struct gpu {
	unsigned bus;
	const char *name;
	unsigned instance, slices; /* of a MIG device */
};

struct process {
	unsigned pid;
	unsigned long long usedGpuMemory;
#ifndef OLD_DRIVER
	unsigned gpuInstanceId, computeInstanceId;
#endif
};

static const struct gpu gpus[] = {
	{ 0x41, "NVIDIA Stand-in A" },
	{ 0xc1, "NVIDIA Stand-in B" },
	{ 0x21, "NVIDIA Stand-in C" },
	{ 0x22, "NVIDIA Stand-in D" },
	{ 0x23, "NVIDIA Stand-in E" },
	{ 0x24, "NVIDIA Stand-in F" },
	{ 0x25, "NVIDIA Stand-in G" },
	{ 0x26, "NVIDIA Stand-in H" },
	{ 0x41, "NVIDIA Stand-in A MIG 1c.3g.40gb", 1, 3 },
	{ 0x41, "NVIDIA Stand-in A MIG 2c.3g.40gb", 1, 3 },
	{ 0x41, "NVIDIA Stand-in A MIG 1g.10gb", 13, 1 },
	{ 0x41, "NVIDIA Stand-in A MIG 7g.80gb", 0, 7 },
};
static _Atomic int initialised;

static int open_file(const char *name, int flags)
{
	char path[512];

	snprintf(path, sizeof(path), "%s/%s", getenv("NVML_STAND_IN"), name);
	return open(path, flags | O_CLOEXEC);
}

static long setting(const char *name, long fallback)
{
	char text[32] = "";
	int fd = open_file(name, O_RDONLY);

	if (fd < 0)
		return fallback;
	if (read(fd, text, sizeof(text) - 1) > 0)
		fallback = strtol(text, NULL, 0);
	close(fd);
	return fallback;
}

static int enter(const char *call, const struct gpu *gpu)
{
	char line[128], own[128];
	int number = gpu ? (int)(gpu - gpus) : -1, result;
	int length = snprintf(line, sizeof(line), "%s %d\n", call, number);
	int fd = open_file("calls", O_WRONLY | O_APPEND);

	if (fd < 0 || write(fd, line, (size_t)length) != length)
		abort();
	close(fd);
	snprintf(own, sizeof(own), "%s.%d", call, number);
	while ((result = (int)setting(own, setting(call, 0))) < 0)
		poll(NULL, 0, 50);
	usleep((unsigned)setting("delay_us", 0));
	return initialised || strncmp(call, "nvmlInit", 8) == 0 ? result : UNINITIALIZED;
}

#define ENTER(gpu)                                                                                           \
	do {                                                                                                 \
		int result = enter(__func__, gpu);                                                           \
		if (result)                                                                                  \
			return result;                                                                       \
	} while (0)

#ifdef OLD_DRIVER
#define VERSIONED(name, suffix) name
#else
#define VERSIONED(name, suffix) name##suffix
#endif

const char *nvmlErrorString(int result)
{
	return result == 18 ? "Driver/library version mismatch" : "Unknown Error";
}

static int run_modprobe(void)
{
	pid_t child = fork();

	if (child == 0) {
		execl("/nonexistent/nvidia-modprobe", "nvidia-modprobe", NULL);
		_exit(1);
	}
	if (child > 0)
		waitpid(child, NULL, 0);
	return DRIVER_NOT_LOADED;
}

int VERSIONED(nvmlInit, _v2)(void)
{
	ENTER(NULL);
	if (setting("needs_device", 0)) {
		int fd = open("/dev/nvidiactl", O_RDWR | O_CLOEXEC);

		if (fd < 0)
			return errno == EPERM || errno == EACCES ? NO_PERMISSION : run_modprobe();
		close(fd);
	}
	initialised++;
	return 0;
}

int nvmlShutdown(void)
{
	ENTER(NULL);
	initialised--;
	return 0;
}

int VERSIONED(nvmlDeviceGetCount, _v2)(unsigned *count)
{
	ENTER(NULL);
	*count = (unsigned)setting("gpus", 2);
	return 0;
}

int VERSIONED(nvmlDeviceGetHandleByIndex, _v2)(unsigned index, const struct gpu **gpu)
{
	if (index >= 8)
		return INVALID_ARGUMENT;
	ENTER(&gpus[index]);
	*gpu = &gpus[index];
	return 0;
}

struct pci_info {
	char busIdLegacy[16];
	unsigned domain, bus, device, pciDeviceId, pciSubSystemId;
	char busId[32];
};

int VERSIONED(nvmlDeviceGetPciInfo, _v3)(const struct gpu *gpu, struct pci_info *pci)
{
	ENTER(gpu);
	*pci = (struct pci_info){ .bus = gpu->bus, .pciDeviceId = 0x233010de };
	snprintf(pci->busIdLegacy, sizeof(pci->busIdLegacy), "0000:%02X:00.0", gpu->bus & 0xff);
	return 0;
}

int nvmlDeviceGetName(const struct gpu *gpu, char *name, unsigned length)
{
	ENTER(gpu);
	return snprintf(name, length, "%s", gpu->name) < (int)length ? 0 : INSUFFICIENT_SIZE;
}

int nvmlDeviceGetUtilizationRates(const struct gpu *gpu, unsigned rates[2])
{
	ENTER(gpu);
	if (gpu == gpus && setting("mig", 0))
		return NOT_SUPPORTED;
	rates[0] = (unsigned)setting("load", 70);
	rates[1] = 30;
	return 0;
}

/* Total, free and used, which includes what is reserved. */
int nvmlDeviceGetMemoryInfo(const struct gpu *gpu, unsigned long long memory[3])
{
	ENTER(gpu);
	memory[0] = 8192 * MIB;
	memory[1] = 7000 * MIB;
	memory[2] = 1192 * MIB;
	return 0;
}

#define GETTER(name, value)                                                                                  \
	int name(const struct gpu *gpu, unsigned *ret)                                                       \
	{                                                                                                    \
		ENTER(gpu);                                                                                  \
		*ret = value;                                                                                \
		return 0;                                                                                    \
	}

#define SELECTOR(name, ...)                                                                                  \
	int name(const struct gpu *gpu, unsigned which, unsigned *ret)                                       \
	{                                                                                                    \
		static const unsigned values[] = { __VA_ARGS__ };                                            \
		ENTER(gpu);                                                                                  \
		if (which >= sizeof(values) / sizeof(*values))                                               \
			return INVALID_ARGUMENT;                                                             \
		*ret = values[which];                                                                        \
		return 0;                                                                                    \
	}

#define SAMPLED(name, value)                                                                                 \
	int name(const struct gpu *gpu, unsigned *ret, unsigned *period_us)                                  \
	{                                                                                                    \
		ENTER(gpu);                                                                                  \
		*ret = value;                                                                                \
		*period_us = 167000;                                                                         \
		return 0;                                                                                    \
	}

/* clang-format off */
GETTER(nvmlDeviceGetPowerUsage, gpu == gpus ? (unsigned)setting("power_mw", 250500) : 90000)
GETTER(nvmlDeviceGetEnforcedPowerLimit, 300000)
GETTER(nvmlDeviceGetFanSpeed, 45)
GETTER(nvmlDeviceGetCurrPcieLinkGeneration, 4)
GETTER(nvmlDeviceGetCurrPcieLinkWidth, 16)
SELECTOR(nvmlDeviceGetClockInfo, 1500, 1510, 7000, 1300) /* graphics, SM, memory, video */
SELECTOR(nvmlDeviceGetMaxClockInfo, 2100, 2110, 7001, 1900)
SELECTOR(nvmlDeviceGetTemperature, 61)
SAMPLED(nvmlDeviceGetEncoderUtilization, (unsigned)setting("load", 70) / 7)
SAMPLED(nvmlDeviceGetDecoderUtilization, 0)

int nvmlDeviceGetCurrentClocksThrottleReasons(const struct gpu *gpu, unsigned long long *reasons)
/* clang-format on */
{
	ENTER(gpu);
	*reasons = (unsigned long long)setting("throttles", 0x1);
	return 0;
}

/* It watches the link for 20 ms. */
int nvmlDeviceGetPcieThroughput(const struct gpu *gpu, unsigned received, unsigned *kb_per_second)
{
	ENTER(gpu);
	poll(NULL, 0, 20);
	*kb_per_second = received ? 50000 : 1000;
	return 0;
}

/* The first entries are processes that have exited, so that a wrong size of entry loses the last. */
static int list_processes(const struct gpu *gpu, const char *kind, unsigned *count, char *list)
{
	unsigned pid = gpu == gpus + (setting("mig", 0) ? 9 : 0) ? (unsigned)setting(kind, 0) : 0,
		 room = *count;
	size_t size = setting("wide_entries", 0) ? 32 : sizeof(struct process);

	*count = pid ? (unsigned)setting("listed", 2) : 0;
	if (*count > room)
		return INSUFFICIENT_SIZE;
	for (unsigned i = 0; i < *count; i++) {
		struct process entry = { .pid = 0x7ffffff0, .usedGpuMemory = MIB };

		if (i == *count - 1)
			entry = (struct process){ .pid = pid,
				                  .usedGpuMemory = kind[0] == 'c' ? 600 * MIB : -1ULL };
		memcpy(memset(list + i * size, 0, size), &entry, sizeof(entry));
	}
	return 0;
}

#define LIST(name, kind)                                                                                     \
	int name(const struct gpu *gpu, unsigned *count, void *list)                                         \
	{                                                                                                    \
		ENTER(gpu);                                                                                  \
		return list_processes(gpu, kind, count, list);                                               \
	}

/* clang-format off */
LIST(VERSIONED(nvmlDeviceGetComputeRunningProcesses, _v3), "compute_pid")
LIST(VERSIONED(nvmlDeviceGetGraphicsRunningProcesses, _v3), "graphics_pid")
#ifndef OLD_DRIVER
LIST(nvmlDeviceGetComputeRunningProcesses_v2, "compute_pid")
LIST(nvmlDeviceGetGraphicsRunningProcesses_v2, "graphics_pid")
#endif
/* clang-format on */

#ifndef OLD_DRIVER
struct memory_v2 {
	unsigned version;
	unsigned long long total, reserved, free, used;
};

int nvmlDeviceGetMemoryInfo_v2(const struct gpu *gpu, struct memory_v2 *memory)
{
	ENTER(gpu);
	if (memory->version != 0x02000028)
		return 25;
	*memory = (struct memory_v2){ memory->version, 8192 * MIB, 192 * MIB, 7000 * MIB, 1000 * MIB };
	if (gpu->slices)
		*memory = (struct memory_v2){ memory->version, MIB * 1000 * gpu->slices, 0, 0,
			                      MIB * 100 * gpu->slices };
	return 0;
}

struct field_value {
	unsigned fieldId, scopeId;
	long long timestamp, latencyUsec;
	int valueType, nvmlReturn;
	union {
		double dVal;
		unsigned uiVal;
		unsigned long long ullVal;
	} value;
};

static unsigned long long now_us(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000ULL + time.tv_nsec / 1000;
}

/* 250 W, and over all links 2,000,000 KiB/s out and half as much in. */
static void fill_counter(struct field_value *field)
{
	long offset = setting("link_offset", 0);

	if (field->fieldId == 83)
		field->value.ullVal = now_us() / 4;
	else if (field->fieldId == 94)
		field->value.ullVal = 3;
	else if ((field->fieldId == 138 || field->fieldId == 139) && field->scopeId == -1u)
		field->value.ullVal = offset < 0 ? -1ULL : now_us() * (140 - field->fieldId) + offset;
	else
		return;
	field->valueType = 3;
	field->nvmlReturn = 0;
}

int nvmlDeviceGetFieldValues(const struct gpu *gpu, int count, struct field_value *values)
{
	ENTER(gpu);
	for (int i = 0; i < count; i++) {
		values[i].nvmlReturn = values[i].fieldId == 82 && gpu == gpus ? 0 : NOT_SUPPORTED;
		values[i].valueType = 1;
		values[i].value.uiVal = 72;
		fill_counter(&values[i]);
	}
	return 0;
}

struct process_sample {
	unsigned pid;
	unsigned long long timeStamp;
	unsigned smUtil, memUtil, encUtil, decUtil;
};

/*
 * Only the compute process works. The driver keeps the last second's samples, with times in microseconds
 * since 1970. Here they come in pairs every 200 ms, whose mean is 50%.
 */
int nvmlDeviceGetProcessUtilization(const struct gpu *gpu, struct process_sample *samples, unsigned *count,
                                    unsigned long long since)
{
	static long garbage_given;
	unsigned pid = (unsigned)setting("compute_pid", 0);
	unsigned long long now, newest;
	struct timespec time;

	ENTER(gpu);
	if (*count < 16)
		return INSUFFICIENT_SIZE;
	clock_gettime(CLOCK_REALTIME, &time);
	now = time.tv_sec * 1000000ULL + time.tv_nsec / 1000;
	newest = now - now % 200000;
	*count = 0;
	for (unsigned long long at = newest - 800000; pid && at <= newest; at += 200000) {
		if (at <= since)
			continue;
		samples[(*count)++] = (struct process_sample){ pid, at, 40, 5, 10, 0 };
		samples[(*count)++] = (struct process_sample){ pid, at, 60, 5, 10, 0 };
	}
	if (garbage_given != setting("garbage", 0)) {
		garbage_given = setting("garbage", 0);
		samples[(*count)++] = (struct process_sample){ pid, newest, 3000000000, 0, 0, 0 };
		samples[(*count)++] = (struct process_sample){ pid, newest, 0, 0, 0, 7000 };
		samples[(*count)++] = (struct process_sample){ pid, now + 3600000000, 0, 0, 0, 0 };
		samples[(*count)++] = (struct process_sample){ pid, 12345, 100, 0, 0, 0 };
		samples[(*count)++] = (struct process_sample){ 0x7fffff00, -1ULL, 0, 0, 0, 0 };
		++*count; /* counted, and left as it was */
	}
	return *count ? 0 : NOT_FOUND;
}

int nvmlDeviceGetUUID(const struct gpu *gpu, char *uuid, unsigned length)
{
	ENTER(gpu);
	snprintf(uuid, length, "GPU-000000%02x-aaaa-bbbb-cccc-0123456789ab", gpu->bus);
	return 0;
}

int nvmlSystemGetDriverVersion(char *version, unsigned length)
{
	ENTER(NULL);
	snprintf(version, length, "570.86.15");
	return 0;
}

int nvmlDeviceGetTotalEccErrors(const struct gpu *gpu, int type, int counter, unsigned long long *count)
{
	ENTER(gpu);
	*count = counter ? 1000000 : setting(type ? "ecc_uncorrected" : "ecc_corrected", 0);
	return 0;
}

int nvmlDeviceGetRemappedRows(const struct gpu *gpu, unsigned *corrected, unsigned *uncorrected,
                              unsigned *pending, unsigned *failed)
{
	ENTER(gpu);
	*corrected = 2;
	*pending = *uncorrected = (unsigned)setting("rows", 0);
	*failed = 0;
	return gpu == gpus && setting("mig", 0) ? NOT_SUPPORTED : 0;
}

struct event_set {
	const struct gpu *gpu;
	long fetched;
};

int nvmlEventSetCreate(struct event_set **set)
{
	ENTER(NULL);
	*set = calloc(1, sizeof(**set));
	return 0;
}

int nvmlDeviceRegisterEvents(const struct gpu *gpu, unsigned long long types, struct event_set *set)
{
	ENTER(gpu);
	*set = (struct event_set){ gpu, setting("xids", 0) };
	return types == 8 ? 0 : NOT_SUPPORTED;
}

/* The device, the event's type and its data. */
int nvmlEventSetWait_v2(struct event_set *set, unsigned long long event[4], unsigned timeout_ms)
{
	ENTER(set->gpu);
	if (set->gpu != gpus || set->fetched >= setting("xids", 0))
		return TIMEOUT;
	set->fetched++;
	event[1] = 8;
	event[2] = setting("xid", 0);
	return 0;
}

#define FREE(name)                                                                                           \
	int name(void *object)                                                                               \
	{                                                                                                    \
		ENTER(NULL);                                                                                 \
		free(object);                                                                                \
		return 0;                                                                                    \
	}

/* clang-format off */
FREE(nvmlEventSetFree)
FREE(nvmlGpmSampleFree)
GETTER(nvmlDeviceGetMaxMigDeviceCount, 7)
GETTER(nvmlDeviceGetGpuInstanceId, gpu->instance)

int nvmlDeviceGetMigMode(const struct gpu *gpu, unsigned *current, unsigned *pending)
/* clang-format on */
{
	ENTER(gpu);
	*current = *pending = gpu == gpus && setting("mig", 0);
	return 0;
}

int nvmlDeviceGetMigDeviceHandleByIndex(const struct gpu *gpu, unsigned index, const struct gpu **device)
{
	bool whole = setting("mig", 0) == 2;

	ENTER(gpu);
	if (whole ? index > 0 : index % 2 || index > 4)
		return NOT_FOUND;
	*device = &gpus[whole ? 11 : 8 + index / 2];
	return 0;
}

/* The multiprocessors, five kinds of engine, and the slices of the GPU instance and of the compute instance.
 */
int nvmlDeviceGetAttributes_v2(const struct gpu *gpu, unsigned attributes[10])
{
	ENTER(gpu);
	attributes[6] = gpu->slices;
	attributes[7] = gpu->instance == 1 ? (unsigned)(gpu - gpus) - 7 : gpu->slices;
	attributes[0] = 16 * attributes[7];
	return 0;
}

struct gpm_sample {
	unsigned long long time_us;
	int instance;
};

struct gpm_query {
	unsigned version, numMetrics;
	const struct gpm_sample *sample1, *sample2;
	struct {
		unsigned metricId;
		int nvmlReturn;
		double value;
		char *metricInfo[3];
	} metrics[333];
};

int nvmlGpmQueryDeviceSupport(const struct gpu *gpu, unsigned support[2])
{
	ENTER(gpu);
	support[1] = (unsigned)setting("gpm", 0);
	return support[0] == 1 ? 0 : INVALID_ARGUMENT;
}

int nvmlGpmSampleAlloc(struct gpm_sample **sample)
{
	ENTER(NULL);
	*sample = calloc(1, sizeof(**sample));
	return 0;
}

int nvmlGpmSampleGet(const struct gpu *gpu, struct gpm_sample *sample)
{
	ENTER(gpu);
	*sample = (struct gpm_sample){ now_us(), -1 };
	return 0;
}

int nvmlGpmMigSampleGet(const struct gpu *gpu, unsigned instance, struct gpm_sample *sample)
{
	ENTER(gpu);
	*sample = (struct gpm_sample){ now_us(), (int)instance };
	return 0;
}

/* Instance 1 does half as much as the whole GPU, and the others nothing. FP64 is NaN, and FP16 refused. */
int nvmlGpmMetricsGet(struct gpm_query *query)
{
	static const double values[62] = { [1] = 98, 60, 25,        5,   40,          [10] = 85,
		                           NAN,      15, [20] = 10, 300, [60] = 2000, 4000 };
	int instance = query->sample2->instance;

	ENTER(NULL);
	if (query->version != 1 || query->sample1->instance != instance || !query->sample1->time_us ||
	    query->sample2->time_us <= query->sample1->time_us + 100000)
		return INVALID_ARGUMENT;
	for (unsigned i = 0; i < query->numMetrics; i++) {
		unsigned id = query->metrics[i].metricId;

		query->metrics[i].nvmlReturn = id == 13 || id > 61 ? NOT_SUPPORTED : 0;
		query->metrics[i].value = values[id % 62] * (instance < 0 ? 1 : instance == 1 ? 0.5 : 0);
	}
	return 0;
}
#endif
