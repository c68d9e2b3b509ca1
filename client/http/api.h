/*
 * What the page asks for, each with `?params=JSON`:
 *
 *   METHOD       the result of a method that only reads, or {"unavailable": WHY} if there is no such data
 *   why          the findings from `since` to `until`, as `hwmonctl why --json` gives them
 *   stream       a subscription, as server-sent events
 *   playback     the recording's extent, or null for a daemon
 *   resources    what can run short: each one's metric, limit and advice
 *
 * The status 503 means that the same request can succeed later.
 */
#pragma once

#include "http/searches.h"
#include "http/stream.h"

struct http_api {
	struct session *session;
	struct http_streams streams;
	struct http_searches searches;
};

struct http_api http_api_of(struct session *session, const struct origin *origin);

/* As in struct http_service. `name` is what follows "api/". */
enum MHD_Result http_api_answer(struct http_api *api, struct MHD_Connection *connection, const char *name);
size_t http_api_watch(struct http_api *api, struct pollfd *ret);
void http_api_wake(struct http_api *api, bool stopping);
