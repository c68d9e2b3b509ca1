#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>

#include "config.h"
#include "doctor/check.h"

#define PMUS "/sys/bus/event_source/devices/"
#define DISPLAY_CLASS "0x03"
#define INTEL "0x8086"
#define DEFINITIONS SYSCONFDIR "/hwmond/oa"

struct host_line host_read(const char *root, const char *format, ...)
{
	struct host_line line = { "" };
	AUTO(fclose) FILE *file = NULL;
	char path[PATH_MAX];
	size_t length = strlen(root);
	va_list arguments;

	if (length >= sizeof(path))
		return line;
	memcpy(path, root, length + 1);
	va_start(arguments, format);
	vsnprintf(path + length, sizeof(path) - length, format, arguments);
	va_end(arguments);
	file = fopen(path, "re");
	if (!file || !fgets(line.text, sizeof(line.text), file))
		*line.text = '\0';
	line.text[strcspn(line.text, "\n")] = '\0';
	return line;
}

/* The caller frees the result with globfree(). */
static glob_t find(const char *root, const char *pattern)
{
	char path[PATH_MAX];
	glob_t found = { 0 };

	snprintf(path, sizeof(path), "%s%s", root, pattern);
	glob(path, GLOB_BRACE, NULL, &found);
	return found;
}

static bool exists(const char *root, const char *pattern)
{
	__attribute__((cleanup(globfree))) glob_t found = find(root, pattern);

	return found.gl_pathc > 0;
}

static bool file_mentions(const char *root, const char *name, const char *word)
{
	AUTO(fclose) FILE *file = NULL;
	AUTO_FREE char *line = NULL;
	char path[PATH_MAX];
	size_t size = 0;

	snprintf(path, sizeof(path), "%s%s", root, name);
	file = fopen(path, "re");
	while (file && getline(&line, &size, file) > 0)
		if (strstr(line, word))
			return true;
	return false;
}

/* The last part of a link's target; empty if there is no link. */
static struct host_line link_name(const char *directory, const char *name)
{
	struct host_line line = { "" };
	char path[PATH_MAX], target[PATH_MAX] = "";

	snprintf(path, sizeof(path), "%s%s", directory, name);
	if (readlink(path, target, sizeof(target) - 1) > 0)
		snprintf(line.text, sizeof(line.text), "%.255s", basename(target));
	return line;
}

void host_check_kernel(struct json_object *checks, const char *root)
{
	struct host_line release = host_read(root, "/proc/sys/kernel/osrelease");

	if (!*release.text)
		check_add(checks, GRADE_WARN, "kernel", "unknown", "sudo mount -t proc proc /proc",
		          "cannot read its version");
	else if (strverscmp(release.text, "5.10") < 0)
		check_add(checks, GRADE_FAIL, "kernel", "too old", "install Linux 5.10 or later",
		          "Linux %s; hwmond needs 5.10", release.text);
	else
		check_add(checks, GRADE_OK, "kernel", "supported", NULL, "Linux %s%s", release.text,
		          file_mentions(root, "/proc/cpuinfo", " hypervisor") ? ", under a hypervisor" : "");
}

void host_check_sysctls(struct json_object *checks, const char *root)
{
	static const struct {
		const char *path, *name, *opens;
		long closed;
	} sysctls[] = {
		{ "kernel/perf_event_paranoid", "kernel.perf_event_paranoid",
		  "profile the kernel or the whole machine", 2 },
		{ "dev/i915/perf_stream_paranoid", "dev.i915.perf_stream_paranoid",
		  "watch all GPU work in detail", 1 },
		{ "dev/xe/observation_paranoid", "dev.xe.observation_paranoid",
		  "watch all GPU work in detail", 1 },
	};
	int read = 0, open = 0;

	for (size_t i = 0; i < ARRAY_SIZE(sysctls); i++) {
		struct host_line line = host_read(root, "/proc/sys/%s", sysctls[i].path);
		char remedy[128];

		read += *line.text != '\0';
		if (!*line.text || strtol(line.text, NULL, 10) >= sysctls[i].closed)
			continue;
		snprintf(remedy, sizeof(remedy), "sudo sysctl %s=%ld", sysctls[i].name, sysctls[i].closed);
		check_add(checks, GRADE_WARN, "sysctl", "open", remedy,
		          "%s is %s, so any user can %s; hwmond does not need that", sysctls[i].name,
		          line.text, sysctls[i].opens);
		open++;
	}
	if (read > 0 && open == 0)
		check_add(checks, GRADE_OK, "sysctl", "closed", NULL,
		          "the paranoid settings keep counters from ordinary users");
}

static void check_pmu(struct json_object *checks, const char *root, const char *source, const char *pmus,
                      const char *module)
{
	char remedy[64];

	snprintf(remedy, sizeof(remedy), "sudo modprobe %s", module ? module : "");
	if (exists(root, pmus))
		check_add(checks, GRADE_OK, source, "ready", NULL, "the kernel offers its counters");
	else if (file_mentions(root, "/proc/cpuinfo", " hypervisor"))
		check_add(checks, GRADE_INFO, source, "absent",
		          strcmp(source, "core") == 0
		                  ? "turn on the virtual PMU in the hypervisor (QEMU: -cpu host,pmu=on)"
		                  : NULL,
		          "the hypervisor does not pass these counters on");
	else if (!module)
		check_add(checks, GRADE_INFO, source, "absent", NULL,
		          "the kernel has no such counters for this CPU");
	else if (file_mentions(root, "/proc/modules", module))
		check_add(checks, GRADE_WARN, source, "unsupported", "install a newer kernel",
		          "the module %s is loaded, but does not know this CPU", module);
	else
		check_add(checks, GRADE_WARN, source, "absent", remedy, "the module %s is not loaded",
		          module);
}

/* Returns whether it is a GPU that has OA. */
static bool check_gpu(struct json_object *checks, const char *device)
{
	static const char *const modules[][2] = { { INTEL, "sudo modprobe -a i915 xe" },
		                                  { "0x1002", "sudo modprobe amdgpu" },
		                                  { "0x10de", "sudo modprobe nvidia" } };
	struct host_line driver = link_name(device, "/driver"), vendor = host_read(device, "/vendor");
	const char *remedy = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(modules); i++)
		if (strcmp(vendor.text, modules[i][0]) == 0)
			remedy = modules[i][1];
	if (*driver.text)
		check_add(checks, GRADE_OK, "gpu", "ready", NULL, "%s is driven by %s", basename(device),
		          driver.text);
	else
		check_add(checks, remedy ? GRADE_WARN : GRADE_INFO, "gpu", "absent", remedy,
		          "%s has no driver: its module is not loaded", basename(device));
	return strcmp(driver.text, "i915") == 0 || strcmp(driver.text, "xe") == 0;
}

static void check_gpus(struct json_object *checks, const char *root)
{
	__attribute__((cleanup(globfree))) glob_t devices = find(root, "/sys/bus/pci/devices/*");
	bool any = false, oa = false;

	for (size_t i = 0; i < devices.gl_pathc; i++)
		if (strncmp(host_read(devices.gl_pathv[i], "/class").text, DISPLAY_CLASS,
		            strlen(DISPLAY_CLASS)) == 0) {
			oa |= check_gpu(checks, devices.gl_pathv[i]);
			any = true;
		}
	if (!any)
		check_add(checks, GRADE_INFO, "gpu", "absent", NULL, "no GPU on the PCI bus");
	if (!oa)
		check_add(checks, GRADE_INFO, "oa", "absent", NULL, "no GPU is driven by i915 or xe");
	else if (exists(root, DEFINITIONS "/{,*/}oa-*.xml"))
		check_add(checks, GRADE_OK, "oa", "ready", NULL, "Intel's definitions are in " DEFINITIONS);
	else
		check_add(checks, GRADE_WARN, "oa", "built-in", "sudo hwmond-install-oa SOURCE",
		          "Intel's definitions are not installed in " DEFINITIONS
		          ", so only the built-in set can run");
}

void host_check_sources(struct json_object *checks, const char *root)
{
	bool intel = file_mentions(root, "/proc/cpuinfo", "GenuineIntel"),
	     amd = file_mentions(root, "/proc/cpuinfo", "AuthenticAMD");

	if (exists(root, "/proc/stat"))
		check_add(checks, GRADE_OK, "system", "ready", NULL,
		          "/proc is mounted; tasks needs no more either");
	else
		check_add(checks, GRADE_FAIL, "system", "absent", "sudo mount -t proc proc /proc",
		          "/proc is not mounted");
	if (file_mentions(root, "/proc/filesystems", "tracefs"))
		check_add(checks, GRADE_OK, "sched", "ready", NULL, "the kernel has tracefs");
	else
		check_add(checks, GRADE_WARN, "sched", "absent", "install a kernel built with CONFIG_FTRACE",
		          "the kernel has no tracefs");
	check_pmu(checks, root, "core", PMUS "{cpu,cpu_core,armv*}", NULL);
	check_pmu(checks, root, "uncore", PMUS "{uncore_*,amd_df,amd_umc*}",
	          intel ? "intel_uncore"
	          : amd ? "amd_uncore"
	                : NULL);
	check_pmu(checks, root, "power", "{" PMUS "power,/sys/class/powercap/intel-rapl:*}",
	          intel || amd ? "rapl" : NULL);
	check_gpus(checks, root);
	if (exists(root, "/sys/class/infiniband/*/ports/*"))
		check_add(checks, GRADE_OK, "fabric", "ready", NULL, "the kernel lists RDMA ports");
	if (exists(root, "/sys/devices/system/edac/mc/mc[0-9]*"))
		check_add(checks, GRADE_OK, "health", "ready", NULL, "an EDAC driver counts memory errors");
}

void host_check_streams(struct json_object *checks, const char *root)
{
	__attribute__((cleanup(globfree))) glob_t files = find(root, "/proc/[0-9]*/fd/*");

	for (size_t i = 0; i < files.gl_pathc; i++) {
		struct host_line target = link_name(files.gl_pathv[i], ""), name;
		long pid = strtol(files.gl_pathv[i] + strlen(root) + strlen("/proc/"), NULL, 10);
		char remedy[64];

		if (strcmp(target.text, "anon_inode:[i915_perf]") != 0 &&
		    strcmp(target.text, "anon_inode:[xe_oa]") != 0)
			continue;
		name = host_read(root, "/proc/%ld/comm", pid);
		snprintf(remedy, sizeof(remedy), "let it finish, or: sudo kill %ld", pid);
		if (strcmp(name.text, "hwmond-oa") != 0)
			check_add(checks, GRADE_WARN, "oa", "busy", remedy, "%s (pid %ld) holds an OA stream",
			          name.text, pid);
	}
}
