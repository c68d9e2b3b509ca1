/* What the transport is handed: whoever knows the methods. */
#pragma once

#include "common/query/request.h"
#include "server/transport/connection.h"

/* A method returns this to be called again after the next transport_wake(). */
#define CALL_WAIT 1

struct handler {
	void *user;
	bool (*is_admin)(void *user, const struct identity *identity);

	/* Writes the result's members and returns 0, or returns CALL_WAIT or request_fail(). */
	int (*call)(void *user, struct connection *connection, struct request *request, int64_t waited_ms);

	/* Sends one notification, which it may build in `scratch`, and updates `notification_due`. */
	void (*notify)(void *user, struct connection *connection, struct json_out *scratch);

	void (*closing)(void *user, struct connection *connection);
};
