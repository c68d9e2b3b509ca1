/*
 * hwmonctl web. It republishes what its caller may see, so everything lies below a random token:
 *
 *   /TOKEN/, /TOKEN/FILE               the page
 *   /TOKEN/api/METHOD?params=JSON      the result of a method that only reads
 *   /TOKEN/api/stream?params=JSON      a subscription, as server-sent events
 *   /TOKEN/api/playback                the recording's extent, or null for a daemon
 *   /TOKEN/api/resources               what can run short: each one's metric, limit and advice
 *
 * The token is in the path and not in a cookie, which browsers would also send to other users' local ports.
 */
#include <string.h>
#include <sys/random.h>

#include "analysis/resources.h"
#include "http/files.h"
#include "http/stream.h"
#include "http/verbs.h"

#define TOKEN_BYTES 16
#define JSON_TYPE "application/json"

struct web {
	struct session *session;
	struct http_streams streams;
	int www_fd;
	char token[2 * TOKEN_BYTES + 1];
};

static const char usage[] =
	"Usage: hwmonctl web [OPTION...]\n"
	"Prints the address of a dashboard, and serves it until interrupted.\n\n"
	"  --listen [HOST:]PORT  a port on a loopback address (default: any free port on 127.0.0.1)\n"
	"  --port PORT           the same\n";

static bool only_reads(const char *method)
{
	static const char *const methods[] = { "hello",    "status",  "describe", "topology",
		                               "snapshot", "history", "tasks" };

	for (size_t i = 0; i < ARRAY_SIZE(methods); i++)
		if (strcmp(method, methods[i]) == 0)
			return true;
	return false;
}

static enum MHD_Result send_playback(const struct web *web, struct MHD_Connection *connection)
{
	const struct playback *playback = session_playback(web->session);
	AUTO_JSON struct json_object *result = NULL;

	if (!playback)
		return http_send_text(connection, MHD_HTTP_OK, JSON_TYPE, "null");
	result = field_set_number(NULL, "start", playback->start);
	field_set_number(result, "end", playback->end);
	field_set_number(result, "step", playback->step);
	field_set_bool(result, "simulated", playback->simulated);
	if (web->streams.origin->at)
		field_set_number(result, "at", session_now(web->session));
	return http_send_text(connection, MHD_HTTP_OK, JSON_TYPE, field_encode(result));
}

static enum MHD_Result send_resources(struct MHD_Connection *connection)
{
	AUTO_JSON struct json_object *table = resources_to_json();

	return http_send_text(connection, MHD_HTTP_OK, JSON_TYPE, field_encode(table));
}

static enum MHD_Result send_result(struct web *web, struct MHD_Connection *connection, const char *method,
                                   struct json_object *params)
{
	const char *result;
	int r = session_call_text(web->session, method, field_encode(params), &result);
	unsigned status = r == -EINVAL   ? MHD_HTTP_BAD_REQUEST
	                  : r == -EACCES ? MHD_HTTP_FORBIDDEN
	                  : r == -E2BIG  ? MHD_HTTP_CONTENT_TOO_LARGE
	                                 : MHD_HTTP_SERVICE_UNAVAILABLE;

	return r < 0 ? http_refuse(connection, status, session_error(web->session))
	             : http_send_text(connection, MHD_HTTP_OK, JSON_TYPE, result);
}

static enum MHD_Result answer_api(struct web *web, struct MHD_Connection *connection, const char *name)
{
	const char *text = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "params");
	/* Parsed and encoded anew, so that nothing but one object reaches the daemon's socket. */
	AUTO_JSON struct json_object *params = json_tokener_parse(text ? text : "{}");

	if (!json_object_is_type(params, json_type_object))
		return http_refuse(connection, MHD_HTTP_BAD_REQUEST, "The parameters are not a JSON object.");
	if (only_reads(name))
		return send_result(web, connection, name, params);
	if (strcmp(name, "playback") == 0)
		return send_playback(web, connection);
	if (strcmp(name, "resources") == 0)
		return send_resources(connection);
	/* The page plays a recording by itself, from its history. */
	if (strcmp(name, "stream") == 0 && !session_playback(web->session))
		return http_streams_add(&web->streams, connection, params);
	return http_refuse(connection, MHD_HTTP_NOT_FOUND, "The dashboard does not offer that method.");
}

/* The page's links are relative, so its address needs the slash. */
static enum MHD_Result send_to_page(const struct web *web, struct MHD_Connection *connection)
{
	struct MHD_Response *response =
		must(MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT));
	char location[sizeof(web->token) + 2];

	snprintf(location, sizeof(location), "/%s/", web->token);
	MHD_add_response_header(response, "Location", location);
	return http_send(connection, MHD_HTTP_FOUND, "text/plain", response);
}

static enum MHD_Result answer(void *state, struct MHD_Connection *connection, const char *path)
{
	struct web *web = state;

	if (!http_is_own_request(http_header(connection, "Host"), http_header(connection, "Origin")))
		return http_refuse(
			connection, MHD_HTTP_FORBIDDEN,
			"The dashboard answers only its own page, at localhost or a loopback address.");
	path = http_after_token(path, web->token);
	if (!path)
		return http_refuse(
			connection, MHD_HTTP_FORBIDDEN,
			"Open the whole address that hwmonctl web printed. Each run has a new one.");
	if (!*path++)
		return send_to_page(web, connection);
	if (strncmp(path, "api/", 4) == 0)
		return answer_api(web, connection, path + 4);
	return http_files_send(web->www_fd, connection, *path ? path : "index.html");
}

static size_t watch(void *state, struct pollfd *ret)
{
	return http_streams_watch(&((struct web *)state)->streams, ret);
}

static void wake(void *state, bool stopping)
{
	http_streams_wake(&((struct web *)state)->streams, stopping);
}

static int parse_options(struct invocation *invocation, union http_address *ret)
{
	static const struct option options[] = {
		{ "listen", required_argument, NULL, 'l' },
		{ "port", required_argument, NULL, 'l' },
		{ 0 },
	};
	const char *listen = "0";

	while (verb_option(invocation, "", options, usage) != -1)
		listen = optarg;
	verb_refuse_operands(invocation);
	if (!http_address_parse(listen, ret))
		return report(EXIT_USAGE, "'%s' is neither a port nor a numeric address with a port", listen);
	if (!http_address_is_loopback(ret))
		return report(EXIT_USAGE,
		              "the dashboard listens on loopback only; reach it from elsewhere with ssh -L");
	return 0;
}

static int serve(struct web *web, union http_address *address)
{
	AUTO_CLOSE int www_fd = web->www_fd = http_files_open();
	unsigned char random[TOKEN_BYTES];
	char text[HTTP_ADDRESS_TEXT_MAX];
	int listen_fd;

	if (getrandom(random, sizeof(random), 0) != sizeof(random))
		return report(EXIT_FAILURE, "cannot make a token: %s", strerror(errno));
	for (size_t i = 0; i < sizeof(random); i++)
		snprintf(web->token + 2 * i, 3, "%02x", random[i]);
	listen_fd = www_fd < 0 ? -1 : http_listen(address);
	if (listen_fd < 0)
		return EXIT_FAILURE;
	http_address_format(address, text);
	printf("http://%s/%s/\n", text, web->token);
	fflush(stdout);
	if (isatty(STDERR_FILENO))
		fputs("Open that address in a browser. Whoever has it sees what you see. Ctrl-C stops.\n",
		      stderr);
	return http_serve(listen_fd, &(struct http_service){ web, answer, watch, wake });
}

int http_verb_web(struct invocation *invocation)
{
	AUTO(session_free) struct session *session = NULL;
	union http_address address;
	int r = parse_options(invocation, &address);

	if (r == 0)
		r = session_open(&invocation->origin, &session);
	if (r != 0)
		return r;
	r = session_call(session, "hello", NULL, NULL);
	if (r < 0)
		return session_fail(session, r);
	return serve(&(struct web){ .session = session, .streams.origin = &invocation->origin }, &address);
}
