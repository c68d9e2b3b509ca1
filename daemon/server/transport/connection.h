/* One client's connection: the bytes that have come in, and those that wait to go out. */
#pragma once

#include "common/json/write.h"
#include "server/access/identity.h"
#include "server/transport/pool.h"

#include <systemd/sd-event.h>

#define REQUEST_MAX 65536

struct connection {
	struct transport *transport;
	struct user *user;
	struct identity identity;
	int fd;
	sd_event_source *io;
	LIST_ENTRY(connection) all, waiters;
	TAILQ_ENTRY(connection) turn;
	bool queued, waiting;
	bool input_ended;
	bool doomed; /* it is closed once the output is sent */

	char *input;
	size_t input_size, input_capacity;
	size_t input_scanned; /* there is no line break before this */
	char *output;
	size_t output_size, output_sent;

	/* The request or batch being answered. */
	struct json_object *request;
	size_t batch_position;
	struct json_out batch_reply;
	int64_t waiting_since_ms; /* 0 unless its method has asked to wait */
	bool notified_last;       /* requests and notifications take turns */

	/* The handler keeps these. */
	void *lessee;
	size_t subscription_count; /* with any, the connection outlives the end of its input */
	bool notification_due;
};

void connection_receive(struct connection *connection);

/* The length of the first request with its line break, or 0 while it is unfinished. */
size_t connection_next_line(struct connection *connection);
void connection_consume(struct connection *connection, size_t size);

/* Sends what it can and queues the rest. False, with nothing sent, if the user has too much queued. */
bool connection_send(struct connection *connection, const struct json_out *text);

/* Sends more of what is queued. */
void connection_flush(struct connection *connection);

/* Closes the socket, and gives back what it held of its user's share. */
void connection_free(struct connection *connection);
