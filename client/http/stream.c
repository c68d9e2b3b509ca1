#include "http/stream.h"

#include <math.h>
#include <string.h>

#include "base/report.h"
#include "base/when.h"

#define BLOCK_BYTES 16384
/* A page that has gone is only noticed by writing to it. */
#define HEARTBEAT_SECONDS 5
/* More streams than this take turns. */
#define UNBROKEN_MAX 3
#define RETURN_SHARE 0.8 /* of the interval: when the browser comes back */
#define REST_SECONDS 5

struct http_stream {
	struct http_streams *streams;
	size_t slot;
	unsigned id;
	struct session *session;
	double interval;
	unsigned generation;
	struct MHD_Connection *connection; /* NULL while it rests */
	bool suspended;
	bool served, turn_over; /* of this response */
	char *text;             /* what is being sent */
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
	stream->served |= stream->sent < stream->size;
	return stream->sent < stream->size;
}

static bool are_many(const struct http_streams *streams)
{
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(streams->items); i++)
		count += streams->items[i] != NULL;
	return count > UNBROKEN_MAX;
}

static ssize_t on_read(void *userdata, uint64_t position, char *buffer, size_t room)
{
	struct http_stream *stream = userdata;
	size_t size;

	if (stream->streams->stopping)
		return MHD_CONTENT_READER_END_OF_STREAM;
	if (!refill(stream)) {
		stream->turn_over = stream->served && are_many(stream->streams);
		if (stream->turn_over)
			return MHD_CONTENT_READER_END_OF_STREAM;
		stream->suspended = true;
		MHD_suspend_connection(stream->connection);
		return 0;
	}
	size = stream->size - stream->sent < room ? stream->size - stream->sent : room;
	memcpy(buffer, stream->text + stream->sent, size);
	stream->sent += size;
	return (ssize_t)size;
}

static void close_stream(struct http_stream *stream)
{
	stream->streams->items[stream->slot] = NULL;
	session_free(stream->session);
	free(stream->text);
	free(stream);
}

static void on_end(void *userdata)
{
	struct http_stream *stream = userdata;

	stream->connection = NULL;
	if (!stream->turn_over || stream->streams->stopping)
		close_stream(stream);
}

static enum MHD_Result respond(struct http_stream *stream, struct MHD_Connection *connection)
{
	stream->connection = connection;
	stream->served = stream->turn_over = false;
	set_text(stream, "retry: %.0f\nid: %u\n\n", 1000 * RETURN_SHARE * fmin(stream->interval, 1),
	         stream->id);
	return http_send(connection, MHD_HTTP_OK, "text/event-stream",
	                 must(MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES, on_read,
	                                                        stream, on_end)));
}

static struct http_stream *find_resting(const struct http_streams *streams, const char *id)
{
	for (size_t i = 0; id && i < ARRAY_SIZE(streams->items); i++) {
		struct http_stream *stream = streams->items[i];

		if (stream && !stream->connection && stream->id == strtoul(id, NULL, 10))
			return stream;
	}
	return NULL;
}

enum MHD_Result http_streams_add(struct http_streams *streams, struct MHD_Connection *connection,
                                 struct json_object *params)
{
	struct http_stream *stream = find_resting(streams, http_header(connection, "Last-Event-ID"));
	AUTO(session_free) struct session *session = NULL;
	double interval = 1;
	size_t slot = 0;
	int r;

	if (stream)
		return respond(stream, connection);
	while (slot < ARRAY_SIZE(streams->items) && streams->items[slot])
		slot++;
	if (slot == ARRAY_SIZE(streams->items) || session_open(streams->origin, &session) != 0)
		return http_refuse(connection, MHD_HTTP_SERVICE_UNAVAILABLE,
		                   "Too many pages are open; close one.");
	session_keep_quiet(session);
	r = session_subscribe(session, json_object_get(params), &interval);
	if (r < 0 && r != -ENOTCONN)
		return http_refuse(connection, MHD_HTTP_BAD_REQUEST, session_error(session));

	stream = streams->items[slot] = must(malloc(sizeof(*stream)));
	*stream = (struct http_stream){ streams, slot, ++streams->last_id, TAKE(session), interval };
	return respond(stream, connection);
}

size_t http_streams_watch(struct http_streams *streams, struct pollfd *ret)
{
	size_t count = 0;

	/* One that rests has no descriptor to watch, but must be woken to expire. */
	for (size_t i = 0; i < ARRAY_SIZE(streams->items); i++) {
		struct http_stream *stream = streams->items[i];

		if (stream && (stream->suspended || !stream->connection))
			ret[count++] = (struct pollfd){ stream->suspended ? session_fd(stream->session) : -1,
				                        POLLIN };
	}
	return count;
}

void http_streams_wake(struct http_streams *streams, bool stopping)
{
	streams->stopping = stopping;
	for (size_t i = 0; i < ARRAY_SIZE(streams->items); i++) {
		struct http_stream *stream = streams->items[i];

		if (!stream)
			continue;
		if (!stream->connection) {
			if (stopping || when_monotonic() - stream->written_at > REST_SECONDS)
				close_stream(stream);
		} else if (stream->suspended && (stopping || refill(stream))) {
			stream->suspended = false;
			MHD_resume_connection(stream->connection);
		}
	}
}
