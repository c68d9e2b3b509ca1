/* JSON-RPC: from a line of text to the handler, and from its result back to a line. */
#pragma once

#include "base/clock.h"
#include "server/transport/handler.h"

#define BATCH_REQUESTS_MAX 32

struct rpc {
	struct handler handler;
	const struct now *now;
	struct json_tokener *tokener;
	struct json_out scratch;
};

int rpc_init(struct rpc *rpc, struct handler handler, const struct now *now);
void rpc_destroy(struct rpc *rpc);

/* Each answers one request. If its method must wait, they set `waiting` and leave `request` for later. */
void rpc_begin(struct rpc *rpc, struct connection *connection, const char *line, size_t size);
void rpc_continue(struct rpc *rpc, struct connection *connection);

void rpc_abandon(struct connection *connection);
void rpc_write_error(struct json_out *out, struct json_object *id, enum rpc_error code, const char *message);
