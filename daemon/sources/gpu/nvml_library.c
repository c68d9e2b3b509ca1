#include "sources/gpu/nvml_library.h"

#include "base/file.h"
#include "sources/gpu/metrics.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define REQUIRED_SYMBOLS 5
#define SYMBOL(member, ...)                                                                                  \
	{                                                                                                    \
		offsetof(struct nvml, member),                                                               \
		{                                                                                            \
			__VA_ARGS__                                                                          \
		}                                                                                            \
	}

/* Each with its names, the preferred one first. */
static const struct {
	size_t offset;
	const char *names[3];
} symbols[] = {
	SYMBOL(init, "nvmlInit_v2", "nvmlInit"),
	SYMBOL(shutdown, "nvmlShutdown"),
	SYMBOL(count, "nvmlDeviceGetCount_v2", "nvmlDeviceGetCount"),
	SYMBOL(handle, "nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceGetHandleByIndex"),
	SYMBOL(pci, "nvmlDeviceGetPciInfo_v3", "nvmlDeviceGetPciInfo_v2", "nvmlDeviceGetPciInfo"),
	SYMBOL(error_text, "nvmlErrorString"),
	SYMBOL(name, "nvmlDeviceGetName"),
	SYMBOL(utilization, "nvmlDeviceGetUtilizationRates"),
	SYMBOL(memory_v1, "nvmlDeviceGetMemoryInfo"),
	SYMBOL(memory_v2, "nvmlDeviceGetMemoryInfo_v2"),
	SYMBOL(throttles, "nvmlDeviceGetCurrentClocksEventReasons",
	       "nvmlDeviceGetCurrentClocksThrottleReasons"),
	SYMBOL(fields, "nvmlDeviceGetFieldValues"),
	SYMBOL(process_samples, "nvmlDeviceGetProcessUtilization"),
	SYMBOL(uuid, "nvmlDeviceGetUUID"),
	SYMBOL(driver_version, "nvmlSystemGetDriverVersion"),
	SYMBOL(licences, "nvmlDeviceGetGridLicensableFeatures_v4"),
	SYMBOL(ecc_errors, "nvmlDeviceGetTotalEccErrors"),
	SYMBOL(remapped_rows, "nvmlDeviceGetRemappedRows"),
	SYMBOL(events_new, "nvmlEventSetCreate"),
	SYMBOL(events_register, "nvmlDeviceRegisterEvents"),
	SYMBOL(events_wait, "nvmlEventSetWait_v2"),
	SYMBOL(events_free, "nvmlEventSetFree"),
	SYMBOL(mig_mode, "nvmlDeviceGetMigMode"),
	SYMBOL(mig_handle, "nvmlDeviceGetMigDeviceHandleByIndex"),
	SYMBOL(mig_devices_max, "nvmlDeviceGetMaxMigDeviceCount"),
	SYMBOL(instance_id, "nvmlDeviceGetGpuInstanceId"),
	SYMBOL(attributes, "nvmlDeviceGetAttributes_v2"),
	SYMBOL(gpm_support, "nvmlGpmQueryDeviceSupport"),
	SYMBOL(gpm_new, "nvmlGpmSampleAlloc"),
	SYMBOL(gpm_sample, "nvmlGpmSampleGet"),
	SYMBOL(gpm_instance_sample, "nvmlGpmMigSampleGet"),
	SYMBOL(gpm_metrics, "nvmlGpmMetricsGet"),
	SYMBOL(gpm_free, "nvmlGpmSampleFree"),
	SYMBOL(power_mw, "nvmlDeviceGetPowerUsage"),
	SYMBOL(power_limit_mw, "nvmlDeviceGetEnforcedPowerLimit"),
	SYMBOL(fan_percent, "nvmlDeviceGetFanSpeed"),
	SYMBOL(link_generation, "nvmlDeviceGetCurrPcieLinkGeneration"),
	SYMBOL(link_width, "nvmlDeviceGetCurrPcieLinkWidth"),
	SYMBOL(clock_mhz, "nvmlDeviceGetClockInfo"),
	SYMBOL(clock_limit_mhz, "nvmlDeviceGetMaxClockInfo"),
	SYMBOL(celsius, "nvmlDeviceGetTemperature"),
	SYMBOL(pcie_kb_per_second, "nvmlDeviceGetPcieThroughput"),
	SYMBOL(encoder_percent, "nvmlDeviceGetEncoderUtilization"),
	SYMBOL(decoder_percent, "nvmlDeviceGetDecoderUtilization"),
	SYMBOL(jpeg_percent, "nvmlDeviceGetJpgUtilization"),
	SYMBOL(compute_v1, "nvmlDeviceGetComputeRunningProcesses"),
	SYMBOL(graphics_v1, "nvmlDeviceGetGraphicsRunningProcesses"),
	SYMBOL(compute_v2, "nvmlDeviceGetComputeRunningProcesses_v2",
	       "nvmlDeviceGetComputeRunningProcesses_v3"),
	SYMBOL(graphics_v2, "nvmlDeviceGetGraphicsRunningProcesses_v2",
	       "nvmlDeviceGetGraphicsRunningProcesses_v3"),
};

void nvml_library_load(const char *name, struct nvml_library *library)
{
	void *handle = dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);

	memset(library, 0, sizeof(*library));
	if (!handle) {
		snprintf(library->problem, sizeof(library->problem), "%s", dlerror());
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++) {
		void *function = NULL;

		for (size_t k = 0; !function && k < ARRAY_SIZE(symbols[i].names) && symbols[i].names[k]; k++)
			function = dlsym(handle, symbols[i].names[k]);
		if (!function && i < REQUIRED_SYMBOLS) {
			snprintf(library->problem, sizeof(library->problem), "%s has no %s", name,
			         symbols[i].names[0]);
			break;
		}
		memcpy((char *)&library->calls + symbols[i].offset, &function, sizeof(function));
	}
	dlclose(handle);
}

static bool in_directories(const char *directories, const char *name)
{
	for (const char *at = directories; at && *at; at += strcspn(at, ":"), at += *at == ':')
		if (file_exists(AT_FDCWD, "%.*s/%s", (int)strcspn(at, ":"), at, name))
			return true;
	return false;
}

/* The cache holds each library's name as a terminated string. */
static bool in_linker_cache(const char *name)
{
	AUTO_CLOSE int fd = file_open(AT_FDCWD, O_RDONLY, "/etc/ld.so.cache");
	struct stat status;
	void *cache;
	bool found;

	if (fd < 0 || fstat(fd, &status) < 0)
		return false;
	cache = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (cache == MAP_FAILED)
		return false;
	found = memmem(cache, (size_t)status.st_size, name, strlen(name) + 1) != NULL;
	munmap(cache, (size_t)status.st_size);
	return found;
}

bool nvml_wanted(const struct role_context *context)
{
	const struct gpu_settings *settings = context->settings[0];
	const char *name = settings ? settings->nvml_library : "";

	if (!name[0])
		return false;
	/* NVML always answers for the live machine, which a --sysroot without the driver cannot be. */
	if (context->sysroot[0] && !file_exists(context->root_fd, NVIDIA_DRIVER_DIRECTORY) &&
	    !file_exists(context->root_fd, "dev/nvidiactl"))
		return false;
	if (name[0] == '/')
		return file_exists(AT_FDCWD, "%s", name);
	return in_directories(getenv("LD_LIBRARY_PATH"), name) || in_linker_cache(name) ||
	       in_directories("/usr/lib64:/usr/lib:/lib", name);
}
