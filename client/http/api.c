#include "http/api.h"

#include <string.h>

#include "analysis/resources.h"
#include "common/tables/list.h"

#define JSON_TYPE "application/json"

static bool only_reads(const char *method)
{
	static const char *const methods[] = { "hello",    "status",   "describe",
		                               "topology", "snapshot", "history" };

	for (size_t i = 0; i < ARRAY_SIZE(methods); i++)
		if (strcmp(method, methods[i]) == 0)
			return true;
	return table_served_as(tables, method);
}

static enum MHD_Result send_json(struct MHD_Connection *connection, struct json_object *taken_value)
{
	AUTO_JSON struct json_object *value = taken_value;

	return http_send_text(connection, MHD_HTTP_OK, JSON_TYPE, field_encode(value));
}

/* `text` is the result, or the message for a negative `error`. */
static enum MHD_Result send_outcome(struct MHD_Connection *connection, int error, const char *text)
{
	unsigned status = error == -EINVAL   ? MHD_HTTP_BAD_REQUEST
	                  : error == -EACCES ? MHD_HTTP_FORBIDDEN
	                  : error == -E2BIG  ? MHD_HTTP_CONTENT_TOO_LARGE
	                                     : MHD_HTTP_SERVICE_UNAVAILABLE;

	/* Nothing is kept of that time, or the daemon is too old to have the table. */
	if (error == -EBUSY || error == -EOPNOTSUPP)
		return send_json(connection, field_set_string(NULL, "unavailable", text));
	return error < 0 ? http_refuse(connection, status, text)
	                 : http_send_text(connection, MHD_HTTP_OK, JSON_TYPE, text);
}

static enum MHD_Result send_result(struct http_api *api, struct MHD_Connection *connection,
                                   const char *method, struct json_object *params)
{
	const char *result = NULL;
	int r = session_call_text(api->session, method, field_encode(params), &result);

	return send_outcome(connection, r, r < 0 ? session_error(api->session) : result);
}

static enum MHD_Result send_findings(struct http_api *api, struct MHD_Connection *connection,
                                     struct json_object *params)
{
	struct window window = { field_number(params, "since"), field_number(params, "until") };

	if (!(window.since > 0 && window.since < window.until))
		return send_outcome(connection, -EINVAL,
		                    "why takes \"since\" and a later \"until\", in Unix seconds");
	return http_searches_add(&api->searches, connection, api->session, window);
}

static struct json_object *describe_playback(const struct http_api *api)
{
	const struct playback *playback = session_playback(api->session);
	struct json_object *result;

	if (!playback)
		return NULL;
	result = field_set_number(NULL, "start", playback->start);
	field_set_number(result, "end", playback->end);
	field_set_number(result, "step", playback->step);
	field_set_bool(result, "simulated", playback->simulated);
	field_set_bool(result, "from_daemon", playback->from_daemon);
	if (api->streams.origin->at)
		field_set_number(result, "at", session_now(api->session));
	return result;
}

enum MHD_Result http_api_answer(struct http_api *api, struct MHD_Connection *connection, const char *name)
{
	const char *text = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "params");
	/* Parsed and encoded anew, so that nothing but one object reaches the daemon's socket. */
	AUTO_JSON struct json_object *params = json_tokener_parse(text ? text : "{}");

	if (!json_object_is_type(params, json_type_object))
		return http_refuse(connection, MHD_HTTP_BAD_REQUEST, "The parameters are not a JSON object.");
	if (only_reads(name))
		return send_result(api, connection, name, params);
	if (strcmp(name, "why") == 0)
		return send_findings(api, connection, params);
	if (strcmp(name, "playback") == 0)
		return send_json(connection, describe_playback(api));
	if (strcmp(name, "resources") == 0)
		return send_json(connection, resources_to_json());
	/* The page plays a recording by itself, from its history. */
	if (strcmp(name, "stream") == 0 && !session_playback(api->session))
		return http_streams_add(&api->streams, connection, params);
	return http_refuse(connection, MHD_HTTP_NOT_FOUND, "The dashboard does not offer that method.");
}

struct http_api http_api_of(struct session *session, const struct origin *origin)
{
	return (struct http_api){ session, { origin }, { origin, send_outcome } };
}

size_t http_api_watch(struct http_api *api, struct pollfd *ret)
{
	size_t count = http_streams_watch(&api->streams, ret);

	_Static_assert(HTTP_STREAMS_MAX + HTTP_SEARCHES_MAX <= HTTP_WATCHED_MAX, "each has a descriptor");
	return count + http_searches_watch(&api->searches, ret + count);
}

void http_api_wake(struct http_api *api, bool stopping)
{
	http_streams_wake(&api->streams, stopping);
	http_searches_wake(&api->searches, stopping);
}
