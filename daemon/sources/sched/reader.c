#include "sources/sched/reader.h"

#include "base/file.h"

#include <sys/param.h>
#include <sys/uio.h>

#define STATS_TEXT_MAX 512
#define PAGES_AT_ONCE 8
#define EVENTS_AT_ONCE 32

struct stream {
	const struct page_event *next, *end; /* in `events`: decoded, and not yet delivered */
	size_t opened_size, read_size;       /* of `pages` */
	struct page_cursor cursor;
	unsigned cpu;
	int pages_fd, stats_fd;
	bool after_loss; /* events are missing before the next one */
	int64_t start_ns;
	int64_t known_ns; /* the CPU's events are accounted for up to here */
	uint64_t overrun, lost;
	struct page_event events[EVENTS_AT_ONCE];
	uint8_t pages[];
};

struct trace_reader {
	struct trace_layout layout;
	struct tracker *tracker;
	struct stream **streams, **heap;
	size_t stream_count;
	int pages, error; /* of the current drain */
};

struct trace_reader *trace_reader_new(const struct trace_layout *layout, struct tracker *tracker)
{
	struct trace_reader *reader = calloc(1, sizeof(*reader));
	struct stream **streams = calloc(2 * tracker->cpu_count, sizeof(*streams));

	if (!reader || !streams) {
		free(reader);
		free(streams);
		return NULL;
	}
	*reader = (struct trace_reader){ *layout, tracker, streams, streams + tracker->cpu_count };
	return reader;
}

void trace_reader_free(struct trace_reader *reader)
{
	if (!reader)
		return;
	for (size_t i = 0; i < reader->stream_count; i++)
		free(reader->streams[i]);
	free(reader->streams);
	free(reader);
}

/* Returns how many more events were overwritten. A page holds that number only if it happens to have room. */
static uint64_t read_overrun(struct stream *stream)
{
	static const char key[] = "\noverrun: ";
	uint64_t before = stream->overrun;
	char text[STATS_TEXT_MAX];
	const char *line;

	if (file_reread_text(stream->stats_fd, text, sizeof(text)) < 0 || !(line = strstr(text, key)))
		return 0;
	stream->overrun = strtoull(line + strlen(key), NULL, 10);
	return stream->overrun > before ? stream->overrun - before : 0;
}

int trace_reader_add_cpu(struct trace_reader *reader, unsigned cpu, int pages_fd, int stats_fd,
                         int64_t start_ns)
{
	struct stream *stream = malloc(sizeof(*stream) + PAGES_AT_ONCE * reader->layout.page_size);

	if (!stream)
		return -ENOMEM;
	*stream = (struct stream){
		.cpu = cpu,
		.pages_fd = pages_fd,
		.stats_fd = stats_fd,
		.start_ns = start_ns,
		.known_ns = start_ns,
	};
	read_overrun(stream);
	reader->streams[reader->stream_count++] = stream;
	return 0;
}

/* The kernel gives one page for each read, and readv() repeats that without leaving it. */
static bool read_pages(struct trace_reader *reader, struct stream *stream)
{
	size_t page_size = reader->layout.page_size;
	struct iovec pages[PAGES_AT_ONCE];
	ssize_t size;

	for (size_t i = 0; i < PAGES_AT_ONCE; i++)
		pages[i] = (struct iovec){ stream->pages + i * page_size, page_size };
	size = readv(stream->pages_fd, pages, PAGES_AT_ONCE);
	if (size < 0 && errno != EAGAIN && errno != EINTR)
		reader->error = -errno;
	stream->opened_size = 0;
	stream->read_size = MAX(size, 0);
	return size > 0;
}

static bool open_page(struct trace_reader *reader, struct stream *stream)
{
	size_t size;

	if (stream->opened_size == stream->read_size && !read_pages(reader, stream))
		return false;
	size = MIN(stream->read_size - stream->opened_size, reader->layout.page_size);
	stream->cursor = page_open(&reader->layout, stream->pages + stream->opened_size, size);
	stream->opened_size += size;
	reader->pages++;
	if (stream->cursor.missed) {
		int64_t resumed_ns = page_time_ns(&stream->cursor);
		uint64_t count = read_overrun(stream);

		if (stream->cursor.data && resumed_ns < stream->start_ns)
			return true;
		tracker_lose(reader->tracker, stream->cpu, count, stream->known_ns, resumed_ns);
		stream->after_loss = true;
		stream->lost += count;
	}
	return true;
}

/* Decodes more of the open page. The copies let the compiler keep the loop's state in registers. */
static bool decode(const struct trace_reader *reader, struct stream *stream)
{
	struct page_cursor cursor = stream->cursor;
	struct page_event *end = stream->events;
	int64_t start_ns = stream->start_ns;

	while (end < stream->events + EVENTS_AT_ONCE && page_next(&cursor, &reader->layout, end))
		if (end->time_ns >= start_ns)
			end++;
	stream->cursor = cursor;
	stream->next = stream->events;
	stream->end = end;
	return end > stream->events;
}

/* Makes sure that the stream has a next event, if the kernel has one. */
static inline bool load(struct trace_reader *reader, struct stream *stream)
{
	while (stream->next == stream->end && !decode(reader, stream))
		if (!open_page(reader, stream))
			return false;
	return true;
}

/* Delivers the next event, and the decoded ones that follow it up to a time. */
static void deliver(struct trace_reader *reader, struct stream *stream, int64_t until_ns)
{
	const struct page_event *first = stream->next, *end = first + 1;

	if (stream->after_loss) {
		event_log_mark(&reader->tracker->log, EVENT_LOST, first->time_ns, stream->cpu, stream->lost);
		stream->after_loss = false;
		stream->lost = 0;
	}
	while (end < stream->end && end->time_ns <= until_ns)
		end++;
	tracker_add_all(reader->tracker, stream->cpu, first, end - first);
	stream->known_ns = end[-1].time_ns;
	stream->next = end;
}

/* Up to this time, no other stream of the heap has an event before those of its top. */
static int64_t turn_end_ns(struct stream *const *heap, size_t count, int64_t until_ns)
{
	for (size_t child = 1; child <= 2 && child < count; child++)
		until_ns = MIN(until_ns, heap[child]->next->time_ns);
	return until_ns;
}

/* Restores the order of a heap whose top is the stream with the earliest event. */
static inline void sift_down(struct stream **heap, size_t count, size_t at)
{
	struct stream *stream = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		if (child + 1 < count && heap[child + 1]->next->time_ns < heap[child]->next->time_ns)
			child++;
		if (heap[child]->next->time_ns >= stream->next->time_ns)
			break;
		heap[at] = heap[child];
	}
	heap[at] = stream;
}

int trace_reader_drain(struct trace_reader *reader, int64_t until_ns)
{
	struct stream **heap = reader->heap;
	size_t count = 0;

	reader->pages = reader->error = 0;
	for (size_t i = 0; i < reader->stream_count; i++)
		if (load(reader, reader->streams[i]))
			heap[count++] = reader->streams[i];
	for (size_t i = count / 2; i-- > 0;)
		sift_down(heap, count, i);
	while (count > 0 && heap[0]->next->time_ns <= until_ns) {
		deliver(reader, heap[0], turn_end_ns(heap, count, until_ns));
		if (!load(reader, heap[0]))
			heap[0] = heap[--count];
		sift_down(heap, count, 0);
	}
	for (size_t i = 0; i < reader->stream_count; i++)
		if (reader->streams[i]->known_ns < until_ns)
			reader->streams[i]->known_ns = until_ns;
	return reader->error < 0 ? reader->error : reader->pages;
}
