/*
 * Whose turn it is. Work that waits goes round the sockets, on each socket round the users, and for each user
 * round the connections, one request or notification at a time, so nobody can starve anybody.
 */
#pragma once

#include "server/transport/connection.h"

#define POOL_COUNT 2

struct turns {
	struct pool pools[POOL_COUNT]; /* the host's, then the containers' */
	size_t last_pool;
};

/* Both may be repeated. */
void turns_add(struct connection *connection);
void turns_remove(struct connection *connection);

bool turns_any(const struct turns *turns);

/* Takes the connection whose turn it is out of the queue. NULL if none waits. */
struct connection *turns_next(struct turns *turns);

/* Whether a request may be answered as it arrives, because it is likely to be cheap and jumps no queue. */
bool turns_allow_at_once(const struct connection *connection);
void turns_note_cost(struct connection *connection, int64_t spent_ns);
