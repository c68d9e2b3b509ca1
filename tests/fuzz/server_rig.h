/* A real server without a supervisor, fed through the same sockets as in production. */
#pragma once

#include "common/tables/list.h"
#include "server/methods/methods.h"
#include "server/server.h"
#include "sources/output_control.h"

#include <json-c/json.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

struct rig {
	struct server *server;
	struct service *service;
	struct ingest *ingest;
	struct sockaddr_un address;
	socklen_t address_size;
};

/* `fd` is a bound socket. */
static inline void rig_start_on(struct rig *rig, int fd, bool capped)
{
	static struct settings settings;
	struct server_setup setup = { &settings.general, -1,        capped ? -1 : fd, capped ? fd : -1,
		                      { .fd = -1 },      geteuid(), (uid_t)-1,        .tables = tables };

	settings_set_defaults(&settings);
	*rig = (struct rig){ .address_size = sizeof(rig->address) };
	if (listen(fd, 1) < 0 || getsockname(fd, &rig->address, &rig->address_size) < 0 ||
	    server_new(&setup, &rig->server) < 0)
		abort();
	rig->service = server_service(rig->server);
	rig->ingest = rig->service->ingest;
	rig->ingest->ready = true;
}

static inline void rig_start(struct rig *rig, bool capped)
{
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	/* With only the family given, the kernel picks a free abstract address. */
	if (bind(fd, &(struct sockaddr_un){ AF_UNIX }, sizeof(sa_family_t)) < 0)
		abort();
	rig_start_on(rig, fd, capped);
}

static inline void rig_close_tick(struct rig *rig)
{
	store_close_tick(rig->service->store, time_floor(rig->ingest->ticker.next_ms, 1000) - 1000, 1000);
	methods_tick(rig->service);
}

/* Every line that comes back must be JSON. */
static inline void check_lines(char *text, size_t size)
{
	struct json_tokener *tokener = json_tokener_new();

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
	for (char *end; (end = memchr(text, '\n', size)); size -= end + 1 - text, text = end + 1) {
		json_tokener_reset(tokener);
		if (!json_object_put(json_tokener_parse_ex(tokener, text, (int)(end - text))))
			abort();
	}
	json_tokener_free(tokener);
}

static inline void rig_converse(struct rig *rig, const void *requests, size_t size)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
	static char replies[1 << 18];
	ssize_t got;

	if (connect(fd, &rig->address, rig->address_size) < 0)
		abort();
	send(fd, requests, size, MSG_NOSIGNAL);
	shutdown(fd, SHUT_WR);
	for (int turn = 0; turn < 200 && server_step(rig->server, 0) > 0; turn++)
		if (turn == 3)
			rig_close_tick(rig);
	got = recv(fd, replies, sizeof(replies), 0);
	check_lines(replies, got > 0 ? got : 0);
}
