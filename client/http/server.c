#include "http/server.h"

#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>

#include "base/report.h"

static const char *const fixed_headers[][2] = {
	{ "Content-Security-Policy",
	  "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
	  "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'" },
	{ "X-Content-Type-Options", "nosniff" },
	{ "Referrer-Policy", "no-referrer" },
	{ "Cross-Origin-Resource-Policy", "same-origin" },
	{ "Cross-Origin-Opener-Policy", "same-origin" },
	{ "Cache-Control", "no-store" },
};

enum MHD_Result http_send(struct MHD_Connection *connection, unsigned status, const char *type,
                          struct MHD_Response *response)
{
	enum MHD_Result result = response ? MHD_add_response_header(response, "Content-Type", type) : MHD_NO;

	for (size_t i = 0; result == MHD_YES && i < ARRAY_SIZE(fixed_headers); i++)
		result = MHD_add_response_header(response, fixed_headers[i][0], fixed_headers[i][1]);
	if (result == MHD_YES && status == MHD_HTTP_METHOD_NOT_ALLOWED)
		result = MHD_add_response_header(response, "Allow", "GET, HEAD");
	if (result == MHD_YES)
		result = MHD_queue_response(connection, status, response);
	if (response)
		MHD_destroy_response(response);
	return result;
}

enum MHD_Result http_send_text(struct MHD_Connection *connection, unsigned status, const char *type,
                               const char *text)
{
	return http_send(connection, status, type,
	                 MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY));
}

enum MHD_Result http_refuse(struct MHD_Connection *connection, unsigned status, const char *reason)
{
	char line[1024];

	snprintf(line, sizeof(line), "%s\n", reason);
	return http_send_text(connection, status, "text/plain; charset=utf-8", line);
}

const char *http_header(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static enum MHD_Result on_request(void *userdata, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *body,
                                  size_t *body_size, void **request)
{
	const struct http_service *service = userdata;

	if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
		return http_refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "This server only answers GET.");
	if (*body_size > 0)
		return MHD_NO;
	/* The library calls first with the headers alone, and would end the connection after an answer to
	 * that. */
	if (!*request) {
		*request = connection;
		return MHD_YES;
	}
	return service->answer(service->state, connection, path);
}

int http_listen(union http_address *address)
{
	AUTO_CLOSE int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	socklen_t size = address->any.sa_family == AF_INET6 ? sizeof(address->v6) : sizeof(address->v4);
	char text[HTTP_ADDRESS_TEXT_MAX];

	http_address_format(address, text);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(fd, &address->any, size) < 0 || listen(fd, SOMAXCONN) < 0 ||
	    getsockname(fd, &address->any, &size) < 0)
		return report(-1, "cannot listen on %s: %s", text, strerror(errno));
	return take_fd(&fd);
}

static int catch_signals(void)
{
	struct sigaction hangup;
	sigset_t signals;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL); /* if it stayed ignored, children would leave no exit status */
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	/* A blocked signal arrives even if it is ignored, as under nohup. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC);
}

/* Returns false once a signal has come. */
static bool turn(struct MHD_Daemon *server, int signal_fd, const struct http_service *service)
{
	struct pollfd fds[2 + HTTP_WATCHED_MAX] = {
		{ signal_fd, POLLIN },
		{ MHD_get_daemon_info(server, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN },
	};
	size_t watched = service->watch ? service->watch(service->state, fds + 2) : 0;
	int timeout_ms = watched > 0 ? 1000 : -1;
	MHD_UNSIGNED_LONG_LONG due_ms;

	if (MHD_get_timeout(server, &due_ms) == MHD_YES && (timeout_ms < 0 || due_ms < (unsigned)timeout_ms))
		timeout_ms = (int)due_ms;
	poll(fds, 2 + watched, timeout_ms);
	if (service->wake)
		service->wake(service->state, fds[0].revents != 0);
	MHD_run(server);
	return fds[0].revents == 0;
}

int http_serve(int listen_fd, const struct http_service *service)
{
	AUTO_CLOSE int signal_fd = catch_signals();
	struct MHD_Daemon *server = MHD_start_daemon(
		MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, (void *)service,
		MHD_OPTION_LISTEN_SOCKET, listen_fd, MHD_OPTION_CONNECTION_LIMIT, HTTP_CONNECTIONS_MAX,
		MHD_OPTION_CONNECTION_TIMEOUT, HTTP_IDLE_SECONDS, MHD_OPTION_END);

	if (!server || signal_fd < 0)
		return report(EXIT_FAILURE, "cannot start the HTTP server: %s", strerror(errno));
	while (turn(server, signal_fd, service))
		;
	MHD_stop_daemon(server);
	return 0;
}
