/* Trace pages of two CPUs, through the reader and the tracker and out of the event log. */
#include "fuzz/fuzz.h"
#include "sources/sched/reader.h"
#include "unit/sched_pages.h"

#include <assert.h>
#include <hwmond/cleanup.h>
#include <sys/mman.h>

/* Small pages let a small input hold several. */
#define PAGE_BYTES 256

static bool check_order(void *user, const struct trace_event *event)
{
	int64_t *previous_ns = user;

	assert(event->time_ns > *previous_ns && event->kind < EVENT_KIND_COUNT);
	*previous_ns = event->time_ns;
	return true;
}

static int file_of(const uint8_t *data, size_t size)
{
	int fd = memfd_create("pages", MFD_CLOEXEC);

	if (pwrite(fd, data, size, 0) != (ssize_t)size)
		abort();
	return fd;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t half = size / PAGE_BYTES / 2 * PAGE_BYTES;
	AUTO_CLOSE int first_fd = file_of(data, half), second_fd = file_of(data + half, size - half);
	struct tracker *tracker = tracker_new(2, 1);
	struct trace_layout layout = test_layout;
	struct trace_reader *reader;
	int64_t previous_ns = -1;

	layout.page_size = PAGE_BYTES;
	layout.commit_size = size % 2 ? 4 : 8;
	reader = trace_reader_new(&layout, tracker);
	/* The input also stands in for the stats file. */
	trace_reader_add_cpu(reader, 0, first_fd, second_fd, 0);
	trace_reader_add_cpu(reader, 1, second_fd, first_fd, 10);
	for (int64_t until_ns = 1000; until_ns < INT64_MAX / 100000; until_ns *= 100000) {
		trace_reader_drain(reader, until_ns);
		tracker_take_activity(tracker, until_ns);
	}
	trace_reader_drain(reader, INT64_MAX);
	event_log_read(&tracker->log, 0, INT64_MAX, check_order, &previous_ns);
	trace_reader_free(reader);
	tracker_free(tracker);
	return 0;
}
