/*
 * The process without privilege: it keeps the data, and is the only one that sees a client's bytes. It joins
 * three layers: ingest/ faces the workers, transport/ the clients, and methods/ answers from both.
 */
#pragma once

#include "archive/directory.h"
#include "settings/settings.h"

struct server_setup {
	const struct general_settings *settings;
	int control_fd, main_fd, container_fd; /* the server owns them; negative for none */
	struct archive_directory history;
	uid_t admin_uid, unmapped_uid;
	int64_t health_interval_ms;
	const struct table *const *tables; /* ends with NULL */
};

struct server;
struct service;

/* Does all that needs files, such as reading the stored history. */
int server_new(const struct server_setup *setup, struct server **ret);

/* Handles one event. Returns 0 if there was none within the timeout, or a negative errno. */
int server_step(struct server *server, uint64_t timeout_us);

/* Serves until SIGTERM or the supervisor's end, then saves the history. */
int server_run(struct server *server);
void server_free(struct server *server);

/* The way to every layer, for a program that embeds the server. */
struct service *server_service(struct server *server);
