#include "sources/sched/instance.h"

#include "base/file.h"
#include "sources/ftrace.h"
#include "sources/sched/budget.h"

#include <fcntl.h>
#include <string.h>

DEFINE_CLEANUP(struct trace_instance *, trace_instance_free)

static int open_tracepoints(struct trace_instance *instance, struct tracefs_instance *directory)
{
	AUTO_FREE char *header = tracefs_instance_file_read(directory, "events/header_page", NULL);
	char *formats[TRACEPOINT_COUNT], path[64];
	int r = header ? 0 : -EOPNOTSUPP;

	for (int i = 0; i < TRACEPOINT_COUNT; i++) {
		formats[i] = tracefs_event_file_read(directory, "sched", tracepoint_name(i), "format", NULL);
		snprintf(path, sizeof(path), "events/sched/%s/enable", tracepoint_name(i));
		instance->enable_fds[i] = ftrace_open_file(directory, path, O_WRONLY);
		if (!formats[i] || instance->enable_fds[i] < 0)
			r = -EOPNOTSUPP;
	}
	if (r == 0 && trace_layout_parse(header, formats, getpagesize(), &instance->layout) < 0)
		r = -EOPNOTSUPP;
	for (int i = 0; i < TRACEPOINT_COUNT; i++)
		free(formats[i]);
	return r;
}

/* Offline CPUs too, since nothing can be opened once the privileges are gone. */
static int open_cpus(struct trace_instance *instance, DIR *dir, const struct cpuset *possible)
{
	size_t count = 1;

	FOREACH_CPU(cpu, possible)
		count = cpu + 1;
	instance->cpus = calloc(count, sizeof(*instance->cpus));
	if (!instance->cpus)
		return -ENOMEM;
	for (; instance->cpu_count < count; instance->cpu_count++)
		instance->cpus[instance->cpu_count] = (struct instance_cpu){ -1, -1 };
	FOREACH_CPU(cpu, possible) {
		struct instance_cpu *files = &instance->cpus[cpu];

		files->pages_fd = file_open(dirfd(dir), O_RDONLY | O_NONBLOCK, "cpu%d/trace_pipe_raw", cpu);
		files->stats_fd = file_open(dirfd(dir), O_RDONLY, "cpu%d/stats", cpu);
		if (files->pages_fd < 0 || files->stats_fd < 0)
			return files->pages_fd < 0 ? files->pages_fd : files->stats_fd;
	}
	return 0;
}

static int set_up_buffers(struct trace_instance *instance, struct tracefs_instance *directory, int tracefs_fd,
                          const struct sched_settings *settings)
{
	AUTO(closedir)
	DIR *dir = file_list(tracefs_fd, "instances/%s/per_cpu", tracefs_instance_get_name(directory));
	struct cpuset possible = { 0 };
	struct trace_buffer_size size;
	long long total_kib = 0;
	int r;

	FOREACH_DIRENT(entry, dir)
		cpuset_add(&possible, parse_numbered_name(entry->d_name, "cpu"));
	if (!dir || cpuset_count(&possible) == 0)
		return -EOPNOTSUPP;
	size = budget_buffer_size(settings, cpuset_count(&possible), getpagesize());
	r = ftrace_configure(directory, size.bytes, size.watermark_bytes);
	if (r < 0)
		return r;
	tracefs_instance_file_read_number(directory, "buffer_total_size_kb", &total_kib);
	instance->buffer_bytes = (uint64_t)total_kib * 1024;
	instance->mask_fd = ftrace_open_file(directory, "tracing_cpumask", O_WRONLY);
	return open_cpus(instance, dir, &possible);
}

static int set_up(struct trace_instance *instance, int tracefs_fd, const struct sched_settings *settings)
{
	AUTO(tracefs_instance_free) struct tracefs_instance *directory = NULL;
	int r = ftrace_create(tracefs_fd, &instance->on_fd, &directory);

	if (r == 0)
		r = trace_instance_record(instance, false);
	if (r == 0)
		r = set_up_buffers(instance, directory, tracefs_fd, settings);
	if (r == 0)
		r = open_tracepoints(instance, directory);
	if (r == 0)
		r = trace_instance_enable_all(instance, true);
	instance->clock_offset_ns = ftrace_clock_offset_ns();
	return r;
}

static void explain(int error, bool mounted, struct trace_problem *problem)
{
	*problem = (struct trace_problem){ .state = STATE_FAILED, .remedy = "restart hwmond" };
	snprintf(problem->detail, sizeof(problem->detail), "cannot %s: %s",
	         mounted ? "set up a trace instance" : "mount tracefs", strerror(-error));
	if (!mounted && (error == -ENOENT || error == -ENODEV || error == -ENOTDIR)) {
		*problem = (struct trace_problem){ STATE_ABSENT, NULL,
			                           "there is no tracefs at /sys/kernel/tracing" };
	} else if (error == -EOPNOTSUPP) {
		*problem = (struct trace_problem){ STATE_UNSUPPORTED, NULL,
			                           "this kernel's tracefs has no usable scheduler events" };
	} else if (error == -ENOMEM) {
		problem->remedy = "lower sched.buffer_size";
	} else if (error == -EACCES || error == -EPERM || error == -EROFS || error == -ENOSYS) {
		problem->state = STATE_DENIED;
		if (geteuid() != 0)
			problem->remedy = "run hwmond as root";
		else if (!mounted)
			problem->remedy = "mount -t tracefs tracefs /sys/kernel/tracing, then restart hwmond";
		else
			problem->remedy =
				"make /sys/kernel/tracing/instances writable for hwmond; kernel lockdown "
				"in confidentiality mode forbids tracing";
	}
}

struct trace_instance *trace_instance_new(int root_fd, const struct sched_settings *settings,
                                          struct trace_problem *problem)
{
	AUTO(trace_instance_free) struct trace_instance *instance = calloc(1, sizeof(*instance));
	AUTO_CLOSE int tracefs_fd = ftrace_open(root_fd);
	int r = -ENOMEM;

	if (instance) {
		*instance =
			(struct trace_instance){ .on_fd = -1, .mask_fd = -1, .enable_fds = { -1, -1, -1 } };
		r = tracefs_fd < 0 ? tracefs_fd : set_up(instance, tracefs_fd, settings);
	}
	if (r == 0)
		return TAKE(instance);
	if (instance && instance->on_fd >= 0) {
		trace_instance_free(TAKE(instance));
		ftrace_remove_unused(root_fd);
	}
	explain(r, tracefs_fd >= 0, problem);
	return NULL;
}

void trace_instance_free(struct trace_instance *instance)
{
	if (!instance)
		return;
	for (size_t cpu = 0; cpu < instance->cpu_count; cpu++) {
		close_fd(&instance->cpus[cpu].pages_fd);
		close_fd(&instance->cpus[cpu].stats_fd);
	}
	for (int i = 0; i < TRACEPOINT_COUNT; i++)
		close_fd(&instance->enable_fds[i]);
	close_fd(&instance->mask_fd);
	close_fd(&instance->on_fd);
	free(instance->cpus);
	free(instance);
}

static int write_text(int fd, const char *text)
{
	if (fd < 0)
		return fd;
	return write(fd, text, strlen(text)) < 0 ? -errno : 0;
}

int trace_instance_enable(struct trace_instance *instance, enum tracepoint tracepoint, bool enable)
{
	int r = 0;

	if (instance->enabled[tracepoint] != enable)
		r = write_text(instance->enable_fds[tracepoint], enable ? "1" : "0");
	if (r == 0)
		instance->enabled[tracepoint] = enable;
	return r;
}

int trace_instance_enable_all(struct trace_instance *instance, bool enable)
{
	int r = 0;

	for (int i = 0; i < TRACEPOINT_COUNT && r == 0; i++)
		r = trace_instance_enable(instance, i, enable);
	return r;
}

bool trace_instance_all_enabled(const struct trace_instance *instance)
{
	return !memchr(instance->enabled, false, sizeof(instance->enabled));
}

int trace_instance_record(const struct trace_instance *instance, bool record)
{
	return write_text(instance->on_fd, record ? "1" : "0");
}

int trace_instance_mask(struct trace_instance *instance, const struct cpuset *masked)
{
	char text[CPUS_MAX / 32 * sizeof("ffffffff")], *end = text;
	int r;

	if (memcmp(masked, &instance->masked, sizeof(*masked)) == 0)
		return 0;
	for (size_t word = (instance->cpu_count + 31) / 32; word-- > 0;) {
		uint32_t bits = 0;

		for (size_t cpu = word * 32; cpu < word * 32 + 32 && cpu < instance->cpu_count; cpu++)
			bits |= (uint32_t)!cpuset_has(masked, cpu) << cpu % 32;
		end += snprintf(end, text + sizeof(text) - end, "%x%s", bits, word > 0 ? "," : "");
	}
	r = write_text(instance->mask_fd, text);
	if (r == 0)
		instance->masked = *masked;
	return r;
}
