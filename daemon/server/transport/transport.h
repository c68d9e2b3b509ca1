/* The layer that faces the clients: sockets, limits, turns and framing. It knows no method and no data. */
#pragma once

#include "server/transport/listener.h"
#include "server/transport/rpc.h"
#include "server/transport/turns.h"

struct transport {
	sd_event *event;
	struct rpc rpc;
	struct listener listeners[POOL_COUNT]; /* one for each pool */
	struct turns turns;
	sd_event_source *turn_signal; /* an eventfd, readable while there are turns to take */
	LIST_HEAD(, connection) all, waiters;
};

/* Takes ownership of the listening sockets, of which either may be negative. `now` is kept up to date. */
int transport_start(struct transport *transport, sd_event *event, const struct now *now,
                    struct handler handler, int main_fd, int container_fd);

/* Stops listening, tells every client and closes its connection. It may be repeated. */
void transport_stop(struct transport *transport);

/* Something has changed: requests that wait are tried again. */
void transport_wake(struct transport *transport);

/* The handler has set the connection's `notification_due`. */
void transport_announce(struct connection *connection);

size_t transport_connection_count(const struct transport *transport);
uint64_t transport_refused_count(const struct transport *transport);
