/* The state of each source, put together from the samplers that feed it. */
#pragma once

#include "model/record.h"
#include "model/state.h"

#define STALLED_AFTER_MS 2500
#define OPENING_STALLED_AFTER_MS 15000 /* a first open may read large files or start a driver */
#define HUNG_AFTER_MS 60000

struct feed;
struct link;
struct server;

struct source_status {
	enum state state;
	char detail[2 * STATE_TEXT_MAX], remedy[STATE_TEXT_MAX];
};

enum state feed_state(const struct link *link, const struct feed *feed, int64_t now_ms);
enum state source_state(struct server *server, int source, int64_t now_ms);
void source_describe(struct server *server, int source, int64_t now_ms, struct source_status *ret);
