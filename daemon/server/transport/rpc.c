#include "server/transport/rpc.h"

#include "server/transport/json_in.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ID_TEXT_MAX 128

static bool is_valid_id(struct json_object *id)
{
	switch (json_object_get_type(id)) {
	case json_type_null:
		return true;
	case json_type_string:
		return json_object_get_string_len(id) <= ID_TEXT_MAX;
	case json_type_int:
		return json_object_get_int64(id) >= -(INT64_C(1) << 53) &&
		       json_object_get_int64(id) <= INT64_C(1) << 53;
	case json_type_double:
		return fabs(json_object_get_double(id)) <= 0x1p53;
	default:
		return false;
	}
}

static void begin_reply(struct json_out *out, struct json_object *id)
{
	json_open(out, NULL, '{');
	json_raw(out, "jsonrpc", "\"2.0\"", 5);
	if (!id || !is_valid_id(id))
		json_null(out, "id");
	else if (json_object_is_type(id, json_type_string))
		json_string(out, "id", json_object_get_string(id));
	else
		json_fixed(out, "id", json_object_get_double(id), 9);
}

void rpc_write_error(struct json_out *out, struct json_object *id, enum rpc_error code, const char *message)
{
	begin_reply(out, id);
	json_open(out, "error", '{');
	json_integer(out, "code", code);
	json_string(out, "message", message);
	json_close(out, '}');
	json_close(out, '}');
}

static void send_error(struct rpc *rpc, struct connection *connection, struct json_object *id,
                       enum rpc_error code, const char *message)
{
	struct json_out *out = &rpc->scratch;

	json_out_truncate(out, 0);
	rpc_write_error(out, id, code, message);
	json_append(out, "\n", 1);
	if (out->overflow || !connection_send(connection, out))
		connection->doomed = true;
}

/* Ends the text in `out` and sends it, or an error in its place. */
static void send_line(struct rpc *rpc, struct connection *connection, struct json_out *out,
                      struct json_object *id)
{
	json_append(out, "\n", 1);
	if (out->overflow)
		send_error(rpc, connection, id, ERROR_LIMIT, REPLY_TOO_LARGE);
	else if (!connection_send(connection, out))
		send_error(rpc, connection, id, ERROR_LIMIT,
		           "too much output is waiting; read the replies on other connections first");
}

static const char *member_string(struct json_object *request, const char *name)
{
	struct json_object *member = json_object_object_get(request, name);

	return json_object_is_type(member, json_type_string) ? json_object_get_string(member) : NULL;
}

static int open_envelope(struct request *request, struct json_object *envelope)
{
	if (!json_object_is_type(envelope, json_type_object))
		return request_fail(request, ERROR_REQUEST,
		                    "a request is an object, such as "
		                    "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"hello\"}");
	if (strcmp(member_string(envelope, "jsonrpc") ?: "", "2.0") != 0)
		return request_fail(request, ERROR_REQUEST, "a request needs \"jsonrpc\":\"2.0\"");
	if (!member_string(envelope, "method"))
		return request_fail(request, ERROR_REQUEST, "a request needs \"method\", a string");
	if (!is_valid_id(json_object_object_get(envelope, "id")))
		return request_fail(request, ERROR_REQUEST,
		                    "\"id\" is a number up to 2^53, or a string of at most %d bytes",
		                    ID_TEXT_MAX);
	request->method = member_string(envelope, "method");
	request->params = json_object_object_get(envelope, "params");
	return 0;
}

/* Appends the reply to `out`, unless the request is a notification. False if the method must wait. */
static bool answer(struct rpc *rpc, struct connection *connection, struct json_object *envelope,
                   struct json_out *out)
{
	struct json_object *id = NULL;
	bool has_id = json_object_object_get_ex(envelope, "id", &id), overflow = out->overflow;
	int64_t now_ms = now_monotonic_ms(rpc->now), since_ms = connection->waiting_since_ms ?: now_ms;
	struct request request = { .out = out, .now_ms = now_wall_ms(rpc->now) };
	size_t start = out->size;
	int r = open_envelope(&request, envelope);

	if (r == 0) {
		begin_reply(out, id);
		json_open(out, "result", '{');
		r = rpc->handler.call(rpc->handler.user, connection, &request, now_ms - since_ms);
		json_append(out, "}}", 2);
	}
	if (r != 0 || !has_id) {
		json_out_truncate(out, start);
		out->overflow = overflow;
	}
	if (r < 0 && (has_id || r == ERROR_REQUEST))
		rpc_write_error(out, id, r, request.message);
	connection->waiting = r == CALL_WAIT;
	connection->waiting_since_ms = connection->waiting ? since_ms : 0;
	return !connection->waiting;
}

static struct json_out take_batch_reply(struct connection *connection)
{
	struct json_out reply = connection->batch_reply;

	connection->batch_reply = (struct json_out){ 0 };
	user_charge(connection->user, reply.capacity, 0);
	return reply;
}

void rpc_abandon(struct connection *connection)
{
	struct json_out reply = take_batch_reply(connection);

	json_out_free(&reply);
	json_object_put(TAKE(connection->request));
	connection->batch_position = 0;
}

/* One request of the batch for each turn. */
static void continue_batch(struct rpc *rpc, struct connection *connection)
{
	struct json_out *gathered = &connection->batch_reply, reply;
	size_t before = gathered->capacity;

	if (gathered->size == 0)
		json_open(gathered, NULL, '[');
	connection->batch_position +=
		answer(rpc, connection,
	               json_object_array_get_idx(connection->request, connection->batch_position), gathered);
	/* What a batch has gathered counts as queued output. */
	user_charge(connection->user, before, gathered->capacity);
	gathered->overflow |= !user_has_room(connection->user, 0);
	if (connection->waiting ||
	    (!gathered->overflow &&
	     connection->batch_position < json_object_array_length(connection->request)))
		return;
	reply = take_batch_reply(connection);
	json_close(&reply, ']');
	if (reply.size > 2 || reply.overflow)
		send_line(rpc, connection, &reply, NULL);
	json_out_free(&reply);
	rpc_abandon(connection);
}

static void answer_alone(struct rpc *rpc, struct connection *connection)
{
	struct json_out *out = &rpc->scratch;

	json_out_truncate(out, 0);
	if (!answer(rpc, connection, connection->request, out))
		return;
	if (out->size > 0 || out->overflow)
		send_line(rpc, connection, out, json_object_object_get(connection->request, "id"));
	rpc_abandon(connection);
}

void rpc_continue(struct rpc *rpc, struct connection *connection)
{
	if (json_object_is_type(connection->request, json_type_array))
		continue_batch(rpc, connection);
	else
		answer_alone(rpc, connection);
}

static bool is_blank(const char *line, size_t size)
{
	while (size > 0 && (line[size - 1] == ' ' || line[size - 1] == '\t' || line[size - 1] == '\r'))
		size--;
	return size == 0;
}

void rpc_begin(struct rpc *rpc, struct connection *connection, const char *line, size_t size)
{
	struct json_object *request = NULL;
	const char *problem = NULL;
	char message[160];
	size_t length;
	int r;

	if (size > REQUEST_MAX) {
		send_error(rpc, connection, NULL, ERROR_LIMIT,
		           "a request can have at most 64 KiB; send one on each line");
		connection->doomed = true;
		return;
	}
	if (is_blank(line, size))
		return;
	r = json_in_parse(rpc->tokener, line, size, &request, &problem);
	length = json_object_is_type(request, json_type_array) ? json_object_array_length(request) : 1;
	if (r == -E2BIG) {
		send_error(rpc, connection, NULL, ERROR_LIMIT, problem);
	} else if (r < 0) {
		snprintf(message, sizeof(message), "the line is not valid JSON: %s", problem);
		send_error(rpc, connection, NULL, ERROR_PARSE, message);
	} else if (length == 0) {
		send_error(rpc, connection, NULL, ERROR_REQUEST, "a batch needs at least one request");
	} else if (length > BATCH_REQUESTS_MAX) {
		send_error(rpc, connection, NULL, ERROR_LIMIT,
		           "a batch can have at most 32 requests; send several");
	} else {
		connection->request = TAKE(request);
		rpc_continue(rpc, connection);
	}
	json_object_put(request);
}

int rpc_init(struct rpc *rpc, struct handler handler, const struct now *now)
{
	*rpc = (struct rpc){ handler, now, json_tokener_new_ex(REQUEST_DEPTH_MAX + 1) };
	/* json-c seeds its hash on first use, and may open a file for that. */
	json_object_put(json_tokener_parse("{\"\":0}"));
	return rpc->tokener ? 0 : -ENOMEM;
}

void rpc_destroy(struct rpc *rpc)
{
	json_out_free(&rpc->scratch);
	if (rpc->tokener)
		json_tokener_free(TAKE(rpc->tokener));
}
