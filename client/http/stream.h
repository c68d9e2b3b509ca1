/*
 * Subscriptions as server-sent events. Each stream has a connection of its own to the daemon, so faster
 * sampling ends with the page that asked for it, and a page that reads slowly gets the daemon's counted gaps.
 *
 * The events are `connected` (first, and whenever the daemon is back), `sample`, and `offline` with a
 * message.
 *
 * A browser makes at most six connections to one server, for all its tabs together. So while many streams are
 * open, each ends its response once it has sent what there is, and the browser comes back shortly before the
 * next sample is due. The subscription rests meanwhile, and is found again by the last event's id.
 */
#pragma once

#include "http/server.h"
#include "session/session.h"

#define HTTP_STREAMS_MAX 32

struct http_streams {
	const struct origin *origin;
	struct http_stream *items[HTTP_STREAMS_MAX];
	unsigned last_id;
	bool stopping;
};

/* Answers a request with a stream. `params` are those of `subscribe`. */
enum MHD_Result http_streams_add(struct http_streams *streams, struct MHD_Connection *connection,
                                 struct json_object *params);

/* As in struct http_service. */
size_t http_streams_watch(struct http_streams *streams, struct pollfd *ret);
void http_streams_wake(struct http_streams *streams, bool stopping);
