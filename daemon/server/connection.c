#include "base/array.h"
#include "base/clock.h"
#include "server/rpc.h"
#include "server/state.h"

#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#define INPUT_CAPACITY_MIN 512
#define SCRATCH_KEPT_MAX (512u << 10)
#define CHEAP_TURN_NS (200 * NS_PER_US)

static void set_queued(struct connection *connection, size_t size)
{
	struct clients *clients = &connection->server->clients;

	connection->user->queued_bytes += size - connection->output_size;
	clients->queued_bytes += size - connection->output_size;
	connection->output_size = size;
	connection->output_sent = 0;
}

static void drop_output(struct connection *connection)
{
	free(TAKE(connection->output));
	set_queued(connection, 0);
}

void connection_close(struct connection *connection)
{
	struct server *server = connection->server;
	bool lessee = connection->lessee;

	rpc_abandon(connection);
	drop_output(connection);
	clients_forget(connection);
	sd_event_source_disable_unref(connection->io);
	close(connection->fd);
	free(connection->input);
	free(connection->subscriptions);
	free(connection->identity.groups);
	free(connection);
	if (lessee)
		desire_update(server);
}

void connection_become_lessee(struct connection *connection)
{
	if (!connection->lessee)
		LIST_INSERT_HEAD(&connection->server->clients.lessees, connection, lessees);
	connection->lessee = true;
}

static void give_up(struct connection *connection)
{
	drop_output(connection);
	connection->doomed = true;
}

/* Returns how much was sent. */
static size_t send_some(struct connection *connection, const char *bytes, size_t size)
{
	ssize_t sent = send(connection->fd, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL);

	if (sent < 0 && errno != EAGAIN) {
		connection->doomed = true;
		return size;
	}
	return MAX(sent, 0);
}

bool connection_send(struct connection *connection, const char *bytes, size_t size)
{
	const struct user *user = connection->user;
	bool short_notice = size <= 1024; /* so that a refusal can always be sent */
	size_t sent;

	if (!short_notice && (user->queued_bytes + size > USER_QUEUED_MAX ||
	                      (!user->admin && connection->server->clients.queued_bytes + size > QUEUED_MAX)))
		return false;
	sent = send_some(connection, bytes, size);
	if (sent == size)
		return true;
	connection->output = malloc(size - sent);
	if (!connection->output) {
		give_up(connection);
		return true;
	}
	memcpy(connection->output, bytes + sent, size - sent);
	set_queued(connection, size - sent);
	return true;
}

/* The length of the first request with its line break, or 0 while it is unfinished. */
static size_t next_line(struct connection *connection)
{
	size_t unscanned = connection->input_size - connection->input_scanned;
	const char *end =
		unscanned ? memchr(connection->input + connection->input_scanned, '\n', unscanned) : NULL;

	connection->input_scanned = end ? (size_t)(end - connection->input) : connection->input_size;
	if (end)
		return connection->input_scanned + 1;
	return connection->input_ended || connection->input_size > REQUEST_MAX ? connection->input_size : 0;
}

static void consume(struct connection *connection, size_t size)
{
	connection->input_size -= size;
	connection->input_scanned = 0;
	memmove(connection->input, connection->input + size, connection->input_size);
	if (connection->input_size == 0 && connection->input_capacity > INPUT_CAPACITY_MIN) {
		free(TAKE(connection->input));
		connection->input_capacity = 0;
	}
}

static bool has_request(struct connection *connection)
{
	return connection->request ? !connection->waiting : next_line(connection) > 0;
}

/* A client gets no new answer before it has taken the last one. */
static bool has_work(struct connection *connection)
{
	return !connection->doomed && connection->output_size == 0 &&
	       (has_request(connection) || subscriptions_any_due(connection));
}

/* Decides what the connection waits for next, or closes it. */
static void settle(struct connection *connection)
{
	bool wants_input = !connection->input_ended && !connection->doomed && next_line(connection) == 0;
	bool finished = connection->doomed || (connection->input_ended && connection->input_size == 0 &&
	                                       !connection->request && connection->subscription_count == 0);

	if (finished && connection->output_size == 0) {
		connection_close(connection);
		return;
	}
	sd_event_source_set_io_events(connection->io,
	                              (wants_input ? EPOLLIN : 0) | (connection->output_size ? EPOLLOUT : 0));
	if (has_work(connection))
		clients_enqueue(connection);
}

static void serve_request(struct connection *connection)
{
	size_t size;

	if (connection->request) {
		rpc_continue(connection);
		return;
	}
	size = next_line(connection);
	rpc_begin(connection, connection->input, size - (connection->input[size - 1] == '\n'));
	consume(connection, size);
}

void connection_take_turn(struct connection *connection)
{
	struct json_out *scratch = &connection->server->clients.scratch;
	int64_t start_ns = clock_now_ns(CLOCK_MONOTONIC);

	if (has_work(connection)) {
		connection->notified_last = subscriptions_any_due(connection) &&
		                            !(connection->notified_last && has_request(connection));
		if (connection->notified_last)
			subscriptions_notify(connection);
		else
			serve_request(connection);
		connection->user->costly = clock_now_ns(CLOCK_MONOTONIC) - start_ns > CHEAP_TURN_NS;
	}
	if (scratch->capacity > SCRATCH_KEPT_MAX)
		json_out_free(scratch);
	settle(connection);
}

/* With no room for ancillary data, the kernel closes any descriptor that the client passes. */
static void receive(struct connection *connection)
{
	size_t wanted = MIN(MAX(2 * connection->input_size, INPUT_CAPACITY_MIN), REQUEST_MAX + 1);
	ssize_t size;

	if (connection->input_size >= wanted)
		return;
	if (ARRAY_RESERVE(connection->input, connection->input_capacity, wanted) < 0) {
		give_up(connection);
		return;
	}
	size = recv(connection->fd, connection->input + connection->input_size,
	            wanted - connection->input_size, MSG_DONTWAIT);
	if (size > 0)
		connection->input_size += size;
	else if (size == 0)
		connection->input_ended = true;
	else if (errno != EAGAIN)
		give_up(connection);
}

static int on_io(sd_event_source *source, int fd, uint32_t events, void *data)
{
	struct connection *connection = data;

	if (events & (EPOLLERR | EPOLLHUP)) {
		connection_close(connection);
		return 0;
	}
	if ((events & EPOLLOUT) && connection->output_size > 0) {
		connection->output_sent += send_some(connection, connection->output + connection->output_sent,
		                                     connection->output_size - connection->output_sent);
		if (connection->output_sent == connection->output_size)
			drop_output(connection);
	}
	if (events & EPOLLIN)
		receive(connection);
	if (!connection->queued && !connection->user->costly && TAILQ_EMPTY(&connection->user->ready))
		connection_take_turn(connection);
	else
		settle(connection);
	return 0;
}

int connection_start(struct connection *connection)
{
	return sd_event_add_io(connection->server->event, &connection->io, connection->fd, EPOLLIN, on_io,
	                       connection);
}
