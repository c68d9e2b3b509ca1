#include "server/rpc.h"

#include "base/clock.h"
#include "common/nearest.h"
#include "server/json_in.h"
#include "server/state.h"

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

static void send_error(struct connection *connection, struct json_object *id, enum rpc_error code,
                       const char *message)
{
	struct json_out *out = &connection->server->clients.scratch;

	json_out_truncate(out, 0);
	rpc_write_error(out, id, code, message);
	json_append(out, "\n", 1);
	if (out->overflow || !connection_send(connection, out->data, out->size))
		connection->doomed = true;
}

/* Ends the text in `out` and sends it, or an error in its place. */
static void send_line(struct connection *connection, struct json_out *out, struct json_object *id)
{
	json_append(out, "\n", 1);
	if (out->overflow)
		send_error(connection, id, ERROR_LIMIT,
		           "the reply would be larger than 24 MiB; ask for less at a time");
	else if (!connection_send(connection, out->data, out->size))
		send_error(connection, id, ERROR_LIMIT,
		           "too much output is waiting; read the replies on other connections first");
}

static const char *member_string(struct json_object *request, const char *name)
{
	struct json_object *member = json_object_object_get(request, name);

	return json_object_is_type(member, json_type_string) ? json_object_get_string(member) : NULL;
}

static int check_envelope(struct call *call, struct json_object *request)
{
	if (!json_object_is_type(request, json_type_object))
		return call_fail(call, ERROR_REQUEST,
		                 "a request is an object, such as "
		                 "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"hello\"}");
	if (strcmp(member_string(request, "jsonrpc") ?: "", "2.0") != 0)
		return call_fail(call, ERROR_REQUEST, "a request needs \"jsonrpc\":\"2.0\"");
	if (!member_string(request, "method"))
		return call_fail(call, ERROR_REQUEST, "a request needs \"method\", a string");
	if (!is_valid_id(json_object_object_get(request, "id")))
		return call_fail(call, ERROR_REQUEST,
		                 "\"id\" is a number up to 2^53, or a string of at most %d bytes",
		                 ID_TEXT_MAX);
	return 0;
}

static int fail_unknown_method(struct call *call, const char *name)
{
	struct nearest nearest = { .word = name };

	for (const struct method *method = methods; method->name; method++)
		nearest_offer(&nearest, method->name);
	return call_fail(call, ERROR_METHOD, "there is no method \"%.40s\"; did you mean \"%s\"?", name,
	                 nearest.best);
}

/* Every request passes the policy here, before its parameters are even looked at. */
static int dispatch(struct call *call, struct json_object *request)
{
	const char *name = member_string(request, "method");
	const struct method *method = methods;
	char why[256];
	int r;

	while (method->name && strcmp(method->name, name) != 0)
		method++;
	if (!method->name)
		return fail_unknown_method(call, name);
	if (!policy_grants(&call->caller, method->needs)) {
		policy_explain(&call->server->policy, &call->connection->identity, method->needs, why,
		               sizeof(why));
		return call_fail(call, ERROR_DENIED, "%s is denied: %s", method->name, why);
	}
	call->params = json_object_object_get(request, "params");
	r = params_check(call, method);
	return r < 0 ? r : method->run(call);
}

/* Appends the reply to `out`, unless the request is a notification. False if the method must wait. */
static bool answer(struct connection *connection, struct json_object *request, struct json_out *out)
{
	struct server *server = connection->server;
	struct json_object *id = NULL;
	bool has_id = json_object_object_get_ex(request, "id", &id), overflow = out->overflow;
	size_t start = out->size;
	struct call call = { server, connection, policy_caller(&server->policy, &connection->identity),
		             .out = out };
	int r = check_envelope(&call, request);

	call.resumed = connection->waiting_since_ms != 0;
	call.waited_ms = call.resumed ? clock_monotonic_ms() - connection->waiting_since_ms : 0;
	if (r == 0) {
		begin_reply(out, id);
		json_open(out, "result", '{');
		r = dispatch(&call, request);
		json_append(out, "}}", 2);
	}
	if (r != 0 || !has_id) {
		json_out_truncate(out, start);
		out->overflow = overflow;
	}
	if (r < 0 && (has_id || r == ERROR_REQUEST))
		rpc_write_error(out, id, r, call.message);
	connection->waiting_since_ms = r != CALL_WAIT ? 0 : connection->waiting_since_ms ?: clock_monotonic_ms();
	if (r == CALL_WAIT) {
		connection->waiting = true;
		LIST_INSERT_HEAD(&server->clients.waiters, connection, waiters);
	}
	return r != CALL_WAIT;
}

/* What a batch has gathered counts as queued output. */
static void charge_batch(struct connection *connection, size_t before)
{
	connection->user->queued_bytes += connection->batch_reply.capacity - before;
	connection->server->clients.queued_bytes += connection->batch_reply.capacity - before;
}

static struct json_out take_batch_reply(struct connection *connection)
{
	struct json_out reply = connection->batch_reply;

	connection->batch_reply = (struct json_out){ 0 };
	charge_batch(connection, reply.capacity);
	return reply;
}

void rpc_abandon(struct connection *connection)
{
	struct json_out reply = take_batch_reply(connection);

	json_out_free(&reply);
	json_object_put(TAKE(connection->request));
	connection->batch_position = 0;
	events_release(connection->server, connection);
}

/* One request of the batch for each turn. */
static void continue_batch(struct connection *connection)
{
	struct json_out *gathered = &connection->batch_reply, reply;
	size_t before = gathered->capacity;

	if (gathered->size == 0)
		json_open(gathered, NULL, '[');
	connection->batch_position +=
		answer(connection, json_object_array_get_idx(connection->request, connection->batch_position),
	               gathered);
	charge_batch(connection, before);
	gathered->overflow |=
		connection->user->queued_bytes > USER_QUEUED_MAX ||
		(!connection->user->admin && connection->server->clients.queued_bytes > QUEUED_MAX);
	if (connection->waiting ||
	    (!gathered->overflow &&
	     connection->batch_position < json_object_array_length(connection->request)))
		return;
	reply = take_batch_reply(connection);
	json_close(&reply, ']');
	if (reply.size > 2 || reply.overflow)
		send_line(connection, &reply, NULL);
	json_out_free(&reply);
	rpc_abandon(connection);
}

static void answer_alone(struct connection *connection)
{
	struct json_out *out = &connection->server->clients.scratch;

	json_out_truncate(out, 0);
	if (!answer(connection, connection->request, out))
		return;
	if (out->size > 0 || out->overflow)
		send_line(connection, out, json_object_object_get(connection->request, "id"));
	rpc_abandon(connection);
}

void rpc_continue(struct connection *connection)
{
	if (json_object_is_type(connection->request, json_type_array))
		continue_batch(connection);
	else
		answer_alone(connection);
}

static bool is_blank(const char *line, size_t size)
{
	while (size > 0 && (line[size - 1] == ' ' || line[size - 1] == '\t' || line[size - 1] == '\r'))
		size--;
	return size == 0;
}

void rpc_begin(struct connection *connection, const char *line, size_t size)
{
	AUTO(json_object_put) struct json_object *request = NULL;
	const char *problem = NULL;
	char message[160];
	size_t length;
	int r;

	if (size > REQUEST_MAX) {
		send_error(connection, NULL, ERROR_LIMIT,
		           "a request can have at most 64 KiB; send one on each line");
		connection->doomed = true;
		return;
	}
	if (is_blank(line, size))
		return;
	r = json_in_parse(connection->server->clients.tokener, line, size, &request, &problem);
	length = json_object_is_type(request, json_type_array) ? json_object_array_length(request) : 1;
	if (r == -E2BIG) {
		send_error(connection, NULL, ERROR_LIMIT, problem);
	} else if (r < 0) {
		snprintf(message, sizeof(message), "the line is not valid JSON: %s", problem);
		send_error(connection, NULL, ERROR_PARSE, message);
	} else if (length == 0) {
		send_error(connection, NULL, ERROR_REQUEST, "a batch needs at least one request");
	} else if (length > BATCH_REQUESTS_MAX) {
		send_error(connection, NULL, ERROR_LIMIT,
		           "a batch can have at most 32 requests; send several");
	} else {
		connection->request = TAKE(request);
		rpc_continue(connection);
	}
}
