/*
 * Subscriptions as server-sent events. Each stream has a connection of its own to the daemon, so faster
 * sampling ends with the page that asked for it, and a page that reads slowly gets the daemon's counted gaps.
 *
 * The events are `connected` (first, and whenever the daemon is back), `sample`, and `offline` with a
 * message.
 */
#pragma once

#include "http/server.h"
#include "session/session.h"

struct http_streams {
	const struct origin *origin;
	struct http_stream *items[HTTP_WATCHED_MAX];
	bool stopping;
};

/* Answers a request with a stream. `params` are those of `subscribe`. */
enum MHD_Result http_streams_add(struct http_streams *streams, struct MHD_Connection *connection,
                                 struct json_object *params);

/* As in struct http_service. */
size_t http_streams_watch(struct http_streams *streams, struct pollfd *ret);
void http_streams_wake(struct http_streams *streams, bool stopping);
