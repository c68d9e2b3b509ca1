#include "http/stream.h"

#include <string.h>

#include "base/report.h"
#include "base/when.h"

#define BLOCK_BYTES 16384
/* A page that has gone is only noticed by writing to it. */
#define HEARTBEAT_SECONDS 5

struct http_stream {
	struct http_streams *streams;
	size_t slot;
	struct MHD_Connection *connection;
	struct session *session;
	unsigned generation;
	bool suspended;
	char *text; /* what is being sent */
	size_t size, sent;
	double written_at;
};

PRINTF_LIKE(2, 3) static void set_text(struct http_stream *stream, const char *format, ...)
{
	va_list args;
	int size;

	free(stream->text);
	va_start(args, format);
	size = vasprintf(&stream->text, format, args);
	va_end(args);
	if (size < 0)
		report_out_of_memory();
	stream->size = (size_t)size;
	stream->sent = 0;
	stream->written_at = when_monotonic();
}

/* Finds the next thing to send, if all so far has gone. Returns whether there is something. */
static bool refill(struct http_stream *stream)
{
	const char *sample;
	int r;

	if (stream->sent < stream->size)
		return true;
	r = session_next_text(stream->session, 0, &sample);
	if (r > 0) {
		bool fresh = stream->generation != session_generation(stream->session);

		stream->generation = session_generation(stream->session);
		set_text(stream, "%sevent: sample\ndata: %s\n\n", fresh ? "event: connected\ndata:\n\n" : "",
		         sample);
	} else if (r < 0) {
		set_text(stream, "event: offline\ndata: %s\n\n", session_error(stream->session));
	} else if (when_monotonic() - stream->written_at >= HEARTBEAT_SECONDS) {
		set_text(stream, ":\n\n");
	}
	return stream->sent < stream->size;
}

static ssize_t on_read(void *userdata, uint64_t position, char *buffer, size_t room)
{
	struct http_stream *stream = userdata;
	size_t size;

	if (stream->streams->stopping)
		return MHD_CONTENT_READER_END_OF_STREAM;
	if (!refill(stream)) {
		stream->suspended = true;
		MHD_suspend_connection(stream->connection);
		return 0;
	}
	size = stream->size - stream->sent < room ? stream->size - stream->sent : room;
	memcpy(buffer, stream->text + stream->sent, size);
	stream->sent += size;
	return (ssize_t)size;
}

static void on_end(void *userdata)
{
	struct http_stream *stream = userdata;

	stream->streams->items[stream->slot] = NULL;
	session_free(stream->session);
	free(stream->text);
	free(stream);
}

enum MHD_Result http_streams_add(struct http_streams *streams, struct MHD_Connection *connection,
                                 struct json_object *params)
{
	AUTO(session_free) struct session *session = NULL;
	struct http_stream *stream;
	size_t slot = 0;
	int r;

	while (slot < ARRAY_SIZE(streams->items) && streams->items[slot])
		slot++;
	if (slot == ARRAY_SIZE(streams->items) || session_open(streams->origin, &session) != 0)
		return http_refuse(connection, MHD_HTTP_SERVICE_UNAVAILABLE,
		                   "Too many pages are open; close one.");
	r = session_subscribe(session, json_object_get(params), NULL);
	if (r < 0 && r != -ENOTCONN)
		return http_refuse(connection, MHD_HTTP_BAD_REQUEST, session_error(session));

	stream = streams->items[slot] = must(malloc(sizeof(*stream)));
	*stream = (struct http_stream){ streams, slot, connection, TAKE(session) };
	set_text(stream, "retry: 1000\n\n");
	return http_send(connection, MHD_HTTP_OK, "text/event-stream",
	                 must(MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES, on_read,
	                                                        stream, on_end)));
}

size_t http_streams_watch(struct http_streams *streams, struct pollfd *ret)
{
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(streams->items); i++)
		if (streams->items[i] && streams->items[i]->suspended)
			ret[count++] = (struct pollfd){ session_fd(streams->items[i]->session), POLLIN };
	return count;
}

void http_streams_wake(struct http_streams *streams, bool stopping)
{
	streams->stopping = stopping;
	for (size_t i = 0; i < ARRAY_SIZE(streams->items); i++) {
		struct http_stream *stream = streams->items[i];

		if (stream && stream->suspended && (stopping || refill(stream))) {
			stream->suspended = false;
			MHD_resume_connection(stream->connection);
		}
	}
}
