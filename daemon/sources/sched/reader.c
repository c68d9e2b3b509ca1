#include "sources/sched/reader.h"

#include "base/file.h"

#define STATS_TEXT_MAX 512

struct stream {
	struct trace_event event; /* the next one, if `loaded` */
	struct page_cursor cursor;
	unsigned cpu;
	int pages_fd, stats_fd;
	bool loaded;
	bool after_loss; /* events are missing before the next one */
	int64_t start_ns;
	int64_t known_ns; /* the CPU's events are accounted for up to here */
	uint64_t overrun, lost;
	uint8_t page[];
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
	struct stream *stream = malloc(sizeof(*stream) + reader->layout.page_size);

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

static bool read_page(struct trace_reader *reader, struct stream *stream)
{
	ssize_t size = read(stream->pages_fd, stream->page, reader->layout.page_size);

	if (size < 0 && errno != EAGAIN && errno != EINTR)
		reader->error = -errno;
	if (size <= 0)
		return false;
	reader->pages++;
	stream->cursor = page_open(&reader->layout, stream->page, size);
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

/* Loads the stream's next event, if the kernel has one. */
static inline bool advance(struct trace_reader *reader, struct stream *stream)
{
	do {
		while (page_next(&stream->cursor, &reader->layout, &stream->event))
			if (stream->event.time_ns >= stream->start_ns)
				return stream->loaded = true;
	} while (read_page(reader, stream));
	return stream->loaded = false;
}

static inline void deliver(struct trace_reader *reader, struct stream *stream)
{
	if (stream->after_loss) {
		event_log_mark(&reader->tracker->log, EVENT_LOST, stream->event.time_ns, stream->cpu,
		               stream->lost);
		stream->after_loss = false;
		stream->lost = 0;
	}
	tracker_add(reader->tracker, stream->cpu, &stream->event);
	stream->known_ns = stream->event.time_ns;
}

/* Restores the order of a heap whose top is the stream with the earliest event. */
static inline void sift_down(struct stream **heap, size_t count, size_t at)
{
	struct stream *stream = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		if (child + 1 < count && heap[child + 1]->event.time_ns < heap[child]->event.time_ns)
			child++;
		if (heap[child]->event.time_ns >= stream->event.time_ns)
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
		if (reader->streams[i]->loaded || advance(reader, reader->streams[i]))
			heap[count++] = reader->streams[i];
	for (size_t i = count / 2; i-- > 0;)
		sift_down(heap, count, i);
	while (count > 0 && heap[0]->event.time_ns <= until_ns) {
		deliver(reader, heap[0]);
		if (!advance(reader, heap[0]))
			heap[0] = heap[--count];
		sift_down(heap, count, 0);
	}
	for (size_t i = 0; i < reader->stream_count; i++)
		if (reader->streams[i]->known_ns < until_ns)
			reader->streams[i]->known_ns = until_ns;
	return reader->error < 0 ? reader->error : reader->pages;
}
