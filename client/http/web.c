/*
 * hwmonctl web. It republishes what its caller may see, so everything lies below a random token:
 *
 *   /TOKEN/, /TOKEN/FILE    the page
 *   /TOKEN/api/NAME         its data: see api.h
 *
 * The token is in the path and not in a cookie, which browsers would also send to other users' local ports.
 */
#include <string.h>
#include <sys/random.h>

#include "http/api.h"
#include "http/files.h"
#include "http/verbs.h"

#define TOKEN_BYTES 16

struct web {
	struct http_api api;
	int www_fd;
	char token[2 * TOKEN_BYTES + 1];
};

static const char usage[] =
	"Usage: hwmonctl web [OPTION...]\n"
	"Prints the address of a dashboard, and serves it until interrupted.\n\n"
	"  --listen [HOST:]PORT  a port on a loopback address (default: any free port on 127.0.0.1)\n"
	"  --port PORT           the same\n";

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
		return http_api_answer(&web->api, connection, path + 4);
	return http_files_send(web->www_fd, connection, *path ? path : "index.html");
}

static size_t watch(void *state, struct pollfd *ret)
{
	return http_api_watch(&((struct web *)state)->api, ret);
}

static void wake(void *state, bool stopping)
{
	http_api_wake(&((struct web *)state)->api, stopping);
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
	/* The page says what is left out. */
	session_keep_quiet(session);
	return serve(&(struct web){ .api = http_api_of(session, &invocation->origin) }, &address);
}
