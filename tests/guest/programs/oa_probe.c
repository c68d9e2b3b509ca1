/*
 * oa_probe clocks     prints CLOCK_REALTIME - CLOCK_MONOTONIC in nanoseconds
 * oa_probe try NODE   asks i915 for a configuration and a stream, rightly and wrongly, and prints each result
 * oa_probe hold NODE  opens a stream as a profiler would, says so, and keeps it until its input ends
 */
#include <errno.h>
#include <fcntl.h>
#include <i915_drm.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <xf86drm.h>

#define GUID "0a0a0a0a-0000-4000-8000-000000000001"

static int call(int fd, unsigned long request, void *argument)
{
	int r = drmIoctl(fd, request, argument);

	return r < 0 ? -errno : r;
}

static int add_config(int fd, const char *guid, uint32_t flex_address)
{
	uint32_t flex[] = { flex_address, 0x5004 };
	struct drm_i915_perf_oa_config config = { .n_flex_regs = 1, .flex_regs_ptr = (uintptr_t)flex };

	memcpy(config.uuid, guid, sizeof(config.uuid));
	return call(fd, DRM_IOCTL_I915_PERF_ADD_CONFIG, &config);
}

/* The last property can override or add to the right ones. */
static int open_stream(int fd, uint64_t config_id, uint64_t property, uint64_t value)
{
	uint64_t properties[][2] = {
		{ DRM_I915_PERF_PROP_SAMPLE_OA, 1 },
		{ DRM_I915_PERF_PROP_OA_METRICS_SET, config_id },
		{ DRM_I915_PERF_PROP_OA_FORMAT, I915_OA_FORMAT_A32u40_A4u32_B8_C8 },
		{ property, value },
	};
	struct drm_i915_perf_open_param parameters = { .num_properties = 4,
		                                       .properties_ptr = (uintptr_t)properties };

	return call(fd, DRM_IOCTL_I915_PERF_OPEN, &parameters);
}

static void print_result(const char *what, int r)
{
	printf("%s %s\n", what, r < 0 ? strerrorname_np(-r) : "ok");
}

static void try_all(int fd)
{
	int id = add_config(fd, GUID, 0xe458);
	uint64_t config_id = id < 0 ? 2 : (uint64_t)id;

	print_result("config", id);
	print_result("config-twice", add_config(fd, GUID, 0xe458));
	print_result("bad-register", add_config(fd, "0a0a0a0a-0000-4000-8000-000000000002", 0x2358));
	print_result("bad-guid", add_config(fd, "0a0a0a0a-0000-4000-8000-00000000000x", 0xe458));
	print_result("bad-property", open_stream(fd, config_id, 99, 1));
	print_result("bad-format",
	             open_stream(fd, config_id, DRM_I915_PERF_PROP_OA_FORMAT, I915_OA_FORMAT_A45_B8_C8));
	print_result("bad-exponent", open_stream(fd, config_id, DRM_I915_PERF_PROP_OA_EXPONENT, 32));
	print_result("bad-set", open_stream(fd, 9999, DRM_I915_PERF_PROP_OA_EXPONENT, 16));
	print_result("stream", open_stream(fd, config_id, DRM_I915_PERF_PROP_OA_EXPONENT, 16));
	print_result("stream-twice", open_stream(fd, config_id, DRM_I915_PERF_PROP_OA_EXPONENT, 16));
	if (id >= 0)
		call(fd, DRM_IOCTL_I915_PERF_REMOVE_CONFIG, &config_id);
}

static void hold(int fd)
{
	uint64_t config_id = (uint64_t)add_config(fd, GUID, 0xe458);

	print_result("stream", open_stream(fd, config_id, DRM_I915_PERF_PROP_OA_EXPONENT, 16));
	call(fd, DRM_IOCTL_I915_PERF_REMOVE_CONFIG, &config_id);
	fflush(stdout);
	while (getchar() != EOF)
		;
}

static long long now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Being interrupted between the two reads only makes the difference smaller, so the largest is the best. */
static long long clock_offset_ns(void)
{
	long long best = 0;

	for (int i = 0; i < 100; i++) {
		long long wall_ns = now_ns(CLOCK_REALTIME), offset_ns = wall_ns - now_ns(CLOCK_MONOTONIC);

		if (offset_ns > best)
			best = offset_ns;
	}
	return best;
}

int main(int argc, char **argv)
{
	int fd = argc == 3 ? open(argv[2], O_RDWR) : -1;

	if (argc == 2 && strcmp(argv[1], "clocks") == 0) {
		printf("%lld\n", clock_offset_ns());
		return 0;
	}
	if (fd < 0) {
		perror("oa_probe");
		return 1;
	}
	(strcmp(argv[1], "hold") == 0 ? hold : try_all)(fd);
	return 0;
}
