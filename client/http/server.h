/* A read-only HTTP server on libmicrohttpd, in one thread. */
#pragma once

#include <microhttpd.h>
#include <poll.h>

#include "http/address.h"

#define HTTP_CONNECTIONS_MAX 128
#define HTTP_IDLE_SECONDS 30
#define HTTP_WATCHED_MAX 64

struct http_service {
	void *state;

	/* Answers a GET or HEAD request with one of the functions below. The path is decoded. */
	enum MHD_Result (*answer)(void *state, struct MHD_Connection *connection, const char *path);

	/* Optional, before each wait: up to HTTP_WATCHED_MAX descriptors that should end it. Returns how
	 * many. */
	size_t (*watch)(void *state, struct pollfd *ret);

	/* Optional, after each wait, which lasts at most a second if something is watched. */
	void (*wake)(void *state, bool stopping);
};

/* Binds the address, and fills in the port if it was 0. Returns the socket, or -1 after a message. */
int http_listen(union http_address *address);

/* Takes the socket, and serves until SIGINT, SIGTERM or SIGHUP. Returns the exit status. */
int http_serve(int listen_fd, const struct http_service *service);

/* Sends the response, which may be NULL for lack of memory, and releases it. */
enum MHD_Result http_send(struct MHD_Connection *connection, unsigned status, const char *type,
                          struct MHD_Response *response);
enum MHD_Result http_send_text(struct MHD_Connection *connection, unsigned status, const char *type,
                               const char *text);

/* A refusal, in plain text. */
enum MHD_Result http_refuse(struct MHD_Connection *connection, unsigned status, const char *reason);

const char *http_header(struct MHD_Connection *connection, const char *name);
