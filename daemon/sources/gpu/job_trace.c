#include "sources/gpu/job_trace.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "sources/ftrace.h"

#include <fcntl.h>
#include <kbuffer.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

/* For each CPU, and for all. A job's three events take about 160 bytes. */
#define BUFFER_MIN_BYTES ((size_t)32 << 10)
#define BUFFER_MAX_BYTES ((size_t)256 << 10)
#define BUFFERS_BYTES ((size_t)8 << 20)

#define PAGE_BYTES_MAX 65536
#define FORMAT_TEXT_MAX 4096

static ino_t module_identity(int root_fd)
{
	struct stat status;

	return fstatat(root_fd, "sys/module/gpu_sched", &status, 0) == 0 ? status.st_ino : 0;
}

static int enable_events(struct job_trace *trace, int tracefs_fd, struct tracefs_instance *directory)
{
	const char *const *names =
		job_event_names[!file_exists(tracefs_fd, "events/" JOB_SYSTEM "/%s", job_event_names[0][0])];

	for (enum job_step step = 0; step < JOB_STEP_COUNT; step++) {
		AUTO_FREE char *text =
			tracefs_event_file_read(directory, JOB_SYSTEM, names[step], "format", NULL);

		if (!text || job_format_add(&trace->format, step, text) < 0 ||
		    tracefs_event_file_write(directory, JOB_SYSTEM, names[step], "enable", "1") < 0)
			return -EOPNOTSUPP;
	}
	return 0;
}

/* Offline CPUs too, since nothing can be opened later. */
static int open_buffers(struct job_trace *trace, int tracefs_fd, struct tracefs_instance *directory)
{
	AUTO(closedir)
	DIR *dir = file_list(tracefs_fd, "instances/%s/per_cpu", tracefs_instance_get_name(directory));
	size_t count = 1, bytes;

	if (!dir)
		return -errno;
	FOREACH_DIRENT(entry, dir)
		count = MAX(count, (size_t)parse_numbered_name(entry->d_name, "cpu") + 1);
	trace->pages_fds = calloc(count, sizeof(*trace->pages_fds));
	trace->page = kbuffer_alloc(KBUFFER_LSIZE_SAME_AS_HOST, KBUFFER_ENDIAN_SAME_AS_HOST);
	if (!trace->pages_fds || !trace->page)
		return -ENOMEM;
	for (; trace->cpu_count < count; trace->cpu_count++)
		trace->pages_fds[trace->cpu_count] = file_open(dirfd(dir), O_RDONLY | O_NONBLOCK,
		                                               "cpu%zu/trace_pipe_raw", trace->cpu_count);
	bytes = MIN(MAX(BUFFERS_BYTES / count, BUFFER_MIN_BYTES), BUFFER_MAX_BYTES);
	trace->buffer_pages = MAX(bytes / (size_t)getpagesize(), 2);
	return ftrace_configure(directory, bytes, bytes);
}

/* What a failure leaves behind records nothing, and goes when the worker ends. */
void job_trace_create(struct job_trace *trace, int root_fd)
{
	AUTO(tracefs_instance_free) struct tracefs_instance *directory = NULL;
	AUTO_CLOSE int tracefs_fd = ftrace_open(root_fd);
	int r = tracefs_fd;

	*trace = (struct job_trace){ .wanted = true, .module = module_identity(root_fd), .on_fd = -1 };
	if (tracefs_fd < 0 ? trace->module == 0
	                   : !file_exists(tracefs_fd, "events/" JOB_SYSTEM) && trace->module == 0)
		return;
	if (r >= 0)
		r = ftrace_create(tracefs_fd, &trace->on_fd, &directory);
	if (r >= 0)
		r = job_trace_record(trace, false);
	if (r >= 0)
		r = open_buffers(trace, tracefs_fd, directory);
	if (r >= 0)
		r = enable_events(trace, tracefs_fd, directory);
	trace->clock_offset_ns = ftrace_clock_offset_ns();
	trace->usable = r >= 0;
	trace->error = MIN(r, 0);
}

bool job_trace_is_outdated(const struct job_trace *trace, int root_fd)
{
	ino_t module = trace->wanted ? module_identity(root_fd) : 0;

	return module != 0 && module != trace->module;
}

int job_trace_record(struct job_trace *trace, bool record)
{
	trace->start_ns = clock_now_ns(CLOCK_MONOTONIC);
	trace->held_count = trace->held_capacity = 0;
	free(TAKE(trace->held));
	return write(trace->on_fd, record ? "1" : "0", 1) < 0 ? -errno : 0;
}

static void hold(struct job_trace *trace, struct job_event event, unsigned long long trace_ns, size_t cpu)
{
	event.time_ns = (int64_t)(trace_ns & (UINT64_MAX >> 2)) + trace->clock_offset_ns;
	event.cpu = (uint16_t)cpu;
	if (event.time_ns >= trace->start_ns &&
	    ARRAY_RESERVE(trace->held, trace->held_capacity, trace->held_count + 1) == 0)
		trace->held[trace->held_count++] = event;
}

/* No more than the buffer holds, so that a storm cannot keep it from returning. Returns the pages read. */
static size_t read_cpu(struct job_trace *trace, size_t cpu)
{
	_Alignas(uint64_t) char page[PAGE_BYTES_MAX];
	size_t count = 0;

	for (; count <= trace->buffer_pages + 1 && read(trace->pages_fds[cpu], page, getpagesize()) > 0;
	     count++) {
		unsigned long long time_ns;
		struct job_event event;

		if (kbuffer_load_subbuffer(trace->page, page) < 0)
			continue;
		if (kbuffer_missed_events(trace->page))
			hold(trace, (struct job_event){ .step = JOB_EVENTS_LOST },
			     kbuffer_timestamp(trace->page), cpu);
		for (void *record = kbuffer_read_event(trace->page, &time_ns); record;
		     record = kbuffer_next_event(trace->page, &time_ns))
			if (job_format_decode(&trace->format, record, kbuffer_event_size(trace->page),
			                      &event))
				hold(trace, event, time_ns, cpu);
	}
	return count;
}

static int compare_events(const void *a, const void *b)
{
	const struct job_event *left = a, *right = b;

	return (left->time_ns > right->time_ns) - (left->time_ns < right->time_ns)
	               ?: (int)left->step - (int)right->step;
}

/* A later event could be read before an earlier one of its job on another CPU, so it waits for the next call.
 */
double job_trace_drain(struct job_trace *trace, int64_t until_ns,
                       void (*take)(void *user, const struct job_event *event), void *user)
{
	size_t fullest = 0, taken = 0;

	for (size_t cpu = 0; cpu < trace->cpu_count; cpu++) {
		size_t pages = read_cpu(trace, cpu);

		fullest = MAX(fullest, pages);
	}
	if (trace->held_count == 0)
		return 0;
	qsort(trace->held, trace->held_count, sizeof(*trace->held), compare_events);
	while (taken < trace->held_count && trace->held[taken].time_ns <= until_ns)
		take(user, &trace->held[taken++]);
	trace->held_count -= taken;
	memmove(trace->held, trace->held + taken, trace->held_count * sizeof(*trace->held));
	return (double)fullest / (double)trace->buffer_pages;
}
