/* JSON-RPC: from a line of text to a method, and from its result back to a line. */
#pragma once

#include "server/clients.h"

#include <hwmond/cleanup.h>
#include <json-c/json_object.h>

enum rpc_error {
	ERROR_PARSE = -32700,
	ERROR_REQUEST = -32600,
	ERROR_METHOD = -32601,
	ERROR_PARAMS = -32602,
	ERROR_INTERNAL = -32603,
	ERROR_DENIED = -32001,
	ERROR_LIMIT = -32002,
	ERROR_UNAVAILABLE = -32003,
};

/* A method returns this to be called again after the next tick or a worker's answer. */
#define CALL_WAIT 1

struct call {
	struct server *server;
	struct connection *connection;
	struct caller caller;
	struct json_object *params; /* checked against the method's list; may be NULL */
	struct json_out *out;       /* the result's object is open */
	bool resumed;               /* the method has asked to wait before */
	int64_t waited_ms;
	char message[400];
};

enum param_type {
	PARAM_BOOL,
	PARAM_NUMBER,
	PARAM_INTEGER, /* from 0 to 2^53 */
	PARAM_STRING,
	PARAM_STRINGS, /* one string, or a list */
};

struct param {
	const char *name;
	enum param_type type;
};

#define PARAMS_MAX 6
#define STRINGS_MAX 64
#define STRING_MAX 200

struct method {
	const char *name;
	enum right needs;
	/* Writes the result's members and returns 0, or returns CALL_WAIT or call_fail(). */
	int (*run)(struct call *call);
	struct param params[PARAMS_MAX + 1];
};

/* methods.c: ends with an entry without a name. */
extern const struct method methods[];

/* rpc.c */

void rpc_begin(struct connection *connection, const char *line, size_t size);
void rpc_continue(struct connection *connection);
void rpc_abandon(struct connection *connection);
void rpc_write_error(struct json_out *out, struct json_object *id, enum rpc_error code, const char *message);

/* params.c. A parameter that is null counts as missing. */

/* Returns `code`. The message names the cause and the remedy. */
int call_fail(struct call *call, enum rpc_error code, const char *format, ...) PRINTF_LIKE(3, 4);

int params_check(struct call *call, const struct method *method);
bool param_given(const struct call *call, const char *name);
bool param_bool(const struct call *call, const char *name);
double param_number(const struct call *call, const char *name, double fallback);
const char *param_string(const struct call *call, const char *name);

/* One of a PARAM_STRINGS, or NULL past the last. */
const char *param_string_at(const struct call *call, const char *name, size_t index);

/* Wall time. Zero and negative times count back from now. */
int64_t param_time_ms(const struct call *call, const char *name, double fallback);

/* The metrics that `metrics` means, of those that may be served. */
struct selection param_selection(const struct call *call);

/* subscriptions.c */

bool subscriptions_mark_due(struct connection *connection);
bool subscriptions_any_due(const struct connection *connection);
void subscriptions_notify(struct connection *connection);

/* The methods, each in a file of its own kind. */
int method_hello(struct call *call);
int method_status(struct call *call);
int method_describe(struct call *call);
int method_snapshot(struct call *call);
int method_topology(struct call *call);
int method_history(struct call *call);
int method_subscribe(struct call *call);
int method_unsubscribe(struct call *call);
int method_tasks(struct call *call);
int method_pause(struct call *call);
int method_resume(struct call *call);
int method_oa_select(struct call *call);
int method_events(struct call *call);

/* The samplers' parts, merged. The caller owns the reference. */
struct json_object *topology_merge(struct server *server);
void events_release(struct server *server, const struct connection *connection);
