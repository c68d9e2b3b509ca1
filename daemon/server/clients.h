/*
 * The connections, and whose turn it is. A cheap request is answered as it arrives. All other work waits in a
 * queue that goes round the users, one request or notification at a time, so nobody can starve anybody.
 */
#pragma once

#include "server/policy.h"
#include "server/sample.h"

#include <sys/queue.h>
#include <systemd/sd-event.h>

#define REQUEST_MAX 65536
#define BATCH_REQUESTS_MAX 32
#define CONNECTIONS_MAX 4096
#define CONNECTIONS_FOR_ROOT 64
#define USER_CONNECTIONS_MAX 512
#define CONNECTION_SUBSCRIPTIONS_MAX 16
#define USER_SUBSCRIPTIONS_MAX 1024
#define USER_QUEUED_MAX (32u << 20)
#define QUEUED_MAX (256u << 20) /* for all users but root together */

struct subscription {
	uint64_t id;
	struct selection selection;
	int64_t interval_ms;
	bool totals;
	bool due;
	int64_t window_end_ms; /* of the newest that came due */
	uint64_t dropped;
};

/* Container root is not host root, so each socket has its own record for a uid. */
struct user {
	uint64_t key;
	bool admin;
	size_t connection_count, subscription_count, queued_bytes;
	bool costly; /* the last turn took long, so the next is not taken out of order */
	TAILQ_HEAD(, connection) ready;
	TAILQ_ENTRY(user) turn;
};

struct connection {
	struct server *server;
	struct user *user;
	struct identity identity;
	int fd;
	sd_event_source *io;
	LIST_ENTRY(connection) all, lessees, waiters;
	TAILQ_ENTRY(connection) turn;
	bool queued, lessee, waiting;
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

	struct subscription *subscriptions;
	size_t subscription_count, subscription_capacity;
	uint64_t last_subscription_id;
	bool notified_last; /* requests and notifications take turns */
	int64_t paused_until_ms[SOURCES_MAX];
};

struct listening_socket {
	struct server *server;
	bool container;
	sd_event_source *io;
};

struct clients {
	struct listening_socket sockets[2];
	int spare_fd; /* given up for a moment, to turn a client away when descriptors have run out */
	LIST_HEAD(, connection) all;
	LIST_HEAD(, connection) lessees; /* those that have subscribed or paused */
	LIST_HEAD(, connection) waiters;
	size_t connection_count, connection_limit, queued_bytes;
	struct map users;
	TAILQ_HEAD(, user) turns;
	sd_event_source *turn_signal; /* an eventfd, readable while there are turns to take */
	struct json_tokener *tokener;
	struct json_out scratch;
};

/* clients.c */

/* Takes ownership of the listening sockets, of which either may be negative. */
int clients_start(struct server *server, int main_fd, int container_fd);

/* Stops listening, tells every client and closes its connection. */
void clients_stop(struct server *server);

/* A tick was closed: subscriptions come due, and waiting requests are tried again. */
void clients_tick(struct server *server);
void clients_wake(struct server *server);
void clients_enqueue(struct connection *connection);
void clients_forget(struct connection *connection);

/* connection.c */

int connection_start(struct connection *connection);
void connection_close(struct connection *connection);

/* Answers one request or sends one notification. The connection may be gone afterwards. */
void connection_take_turn(struct connection *connection);

/* Sends what it can and queues the rest. False, with nothing sent, if the user has too much queued. */
bool connection_send(struct connection *connection, const char *bytes, size_t size);
void connection_become_lessee(struct connection *connection);
