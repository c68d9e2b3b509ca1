/*
 * Searches for findings. On a machine in trouble one can take seconds, so each runs in a child process, while
 * the server goes on with samples and tables.
 */
#pragma once

#include <sys/types.h>

#include "http/server.h"
#include "session/window.h"

#define HTTP_SEARCHES_MAX 32

/* `text` is the report, or the message for a negative `error`. */
typedef enum MHD_Result http_search_sender(struct MHD_Connection *connection, int error, const char *text);

struct http_search {
	struct MHD_Connection *connection; /* NULL in a free slot */
	pid_t pid;
	int fd; /* the child writes its text there */
	char *text;
	size_t size;
};

struct http_searches {
	const struct origin *origin;
	http_search_sender *send;
	struct http_search items[HTTP_SEARCHES_MAX];
};

/* Answers the request later. `session` is used only if it is a recording's. */
enum MHD_Result http_searches_add(struct http_searches *searches, struct MHD_Connection *connection,
                                  struct session *session, struct window window);

/* As in struct http_service. */
size_t http_searches_watch(const struct http_searches *searches, struct pollfd *ret);
void http_searches_wake(struct http_searches *searches, bool stopping);
