#include "server/transport/transport.h"

#include "base/log.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#define SCRATCH_KEPT_MAX (512u << 10)

static void enqueue(struct connection *connection)
{
	if (!turns_any(&connection->transport->turns))
		sd_event_source_set_enabled(connection->transport->turn_signal, SD_EVENT_ON);
	turns_add(connection);
}

static void close_connection(struct connection *connection)
{
	const struct handler *handler = &connection->transport->rpc.handler;

	turns_remove(connection);
	if (connection->waiting)
		LIST_REMOVE(connection, waiters);
	LIST_REMOVE(connection, all);
	rpc_abandon(connection);
	handler->closing(handler->user, connection);
	connection_free(connection);
}

static bool has_request(struct connection *connection)
{
	return connection->request ? !connection->waiting : connection_next_line(connection) > 0;
}

/* A sample must not overtake the batch's reply that announces its subscription. */
static bool has_notification(const struct connection *connection)
{
	return connection->notification_due && connection->batch_reply.size == 0;
}

/* A client gets no new answer before it has taken the last one. */
static bool has_work(struct connection *connection)
{
	return !connection->doomed && connection->output_size == 0 &&
	       (has_request(connection) || has_notification(connection));
}

/* Decides what the connection waits for next, or closes it. */
static void settle(struct connection *connection)
{
	bool wants_input =
		!connection->input_ended && !connection->doomed && connection_next_line(connection) == 0;
	bool finished = connection->doomed || (connection->input_ended && connection->input_size == 0 &&
	                                       !connection->request && connection->subscription_count == 0);

	if (finished && connection->output_size == 0) {
		close_connection(connection);
		return;
	}
	sd_event_source_set_io_events(connection->io,
	                              (wants_input ? EPOLLIN : 0) | (connection->output_size ? EPOLLOUT : 0));
	if (has_work(connection))
		enqueue(connection);
}

static void serve_request(struct connection *connection)
{
	struct transport *transport = connection->transport;

	if (connection->request) {
		rpc_continue(&transport->rpc, connection);
	} else {
		size_t size = connection_next_line(connection);

		rpc_begin(&transport->rpc, connection, connection->input,
		          size - (connection->input[size - 1] == '\n'));
		connection_consume(connection, size);
	}
	if (connection->waiting)
		LIST_INSERT_HEAD(&transport->waiters, connection, waiters);
}

/* Answers one request or sends one notification. The connection may be gone afterwards. */
static void take_turn(struct connection *connection)
{
	struct rpc *rpc = &connection->transport->rpc;

	rpc->scratch.borrows = true;
	if (has_work(connection)) {
		connection->notified_last = has_notification(connection) &&
		                            !(connection->notified_last && has_request(connection));
		if (connection->notified_last)
			rpc->handler.notify(rpc->handler.user, connection, &rpc->scratch);
		else
			serve_request(connection);
		turns_note_cost(connection, clock_now_ns(CLOCK_MONOTONIC) - rpc->now->monotonic_ns);
	}
	if (rpc->scratch.capacity > SCRATCH_KEPT_MAX)
		json_out_free(&rpc->scratch);
	settle(connection);
}

/* A deferred event source would run before all sockets, or after all. A descriptor takes turns with them. */
static int on_turn(sd_event_source *source, int fd, uint32_t events, void *user)
{
	struct transport *transport = user;
	struct connection *connection = turns_next(&transport->turns);

	if (connection)
		take_turn(connection);
	if (!turns_any(&transport->turns))
		sd_event_source_set_enabled(source, SD_EVENT_OFF);
	return 0;
}

static int on_io(sd_event_source *source, int fd, uint32_t events, void *user)
{
	struct connection *connection = user;

	if (events & (EPOLLERR | EPOLLHUP)) {
		close_connection(connection);
		return 0;
	}
	if (events & EPOLLOUT)
		connection_flush(connection);
	if (events & EPOLLIN)
		connection_receive(connection);
	if (turns_allow_at_once(connection))
		take_turn(connection);
	else
		settle(connection);
	return 0;
}

static const char *admit(struct listener *listener, int *fd)
{
	AUTO_FREE struct connection *connection = calloc(1, sizeof(*connection));
	struct transport *transport = listener->user;
	const struct handler *handler = &transport->rpc.handler;
	struct pool *pool = &transport->turns.pools[listener - transport->listeners];
	const char *objection;

	if (!connection || identity_read(*fd, pool->container, &connection->identity) < 0)
		return "the server is out of memory; try again later";
	connection->transport = transport;
	connection->user = pool_admit(pool, connection->identity.uid,
	                              handler->is_admin(handler->user, &connection->identity), &objection);
	if (connection->user &&
	    sd_event_add_io(transport->event, &connection->io, *fd, EPOLLIN, on_io, connection) < 0) {
		user_release(connection->user);
		objection = "the server cannot watch more connections; try again later";
	}
	if (objection) {
		log_warning("a connection of uid %u was refused: %s", connection->identity.uid, objection);
		identity_destroy(&connection->identity);
		return objection;
	}
	connection->fd = take_fd(fd);
	LIST_INSERT_HEAD(&transport->all, connection, all);
	TAKE(connection);
	return NULL;
}

void transport_wake(struct transport *transport)
{
	struct connection *connection;

	while ((connection = LIST_FIRST(&transport->waiters))) {
		LIST_REMOVE(connection, waiters);
		connection->waiting = false;
		enqueue(connection);
	}
	for (size_t i = 0; i < POOL_COUNT; i++)
		listener_resume(&transport->listeners[i]);
}

void transport_announce(struct connection *connection)
{
	if (has_work(connection))
		enqueue(connection);
}

size_t transport_connection_count(const struct transport *transport)
{
	return transport->turns.pools[0].connection_count + transport->turns.pools[1].connection_count;
}

uint64_t transport_refused_count(const struct transport *transport)
{
	return transport->listeners[0].refused + transport->listeners[1].refused;
}

static int add_turn_signal(struct transport *transport)
{
	int fd = eventfd(1, EFD_CLOEXEC);
	int r = fd < 0 ? -errno
	               : sd_event_add_io(transport->event, &transport->turn_signal, fd, EPOLLIN, on_turn,
	                                 transport);

	return r < 0 ? r : sd_event_source_set_io_fd_own(transport->turn_signal, true);
}

int transport_start(struct transport *transport, sd_event *event, const struct now *now,
                    struct handler handler, int main_fd, int container_fd)
{
	const int fds[POOL_COUNT] = { main_fd, container_fd };
	struct pool *pools = transport->turns.pools;
	struct rlimit limit = { 1024 };
	int r = rpc_init(&transport->rpc, handler, now);

	signal(SIGPIPE, SIG_IGN); /* writev() has no MSG_NOSIGNAL */
	transport->event = event;
	getrlimit(RLIMIT_NOFILE, &limit);
	pools_init(&pools[0], container_fd >= 0 ? &pools[1] : NULL, limit.rlim_cur);
	if (r >= 0)
		r = add_turn_signal(transport);
	for (size_t i = 0; r >= 0 && i < POOL_COUNT; i++) {
		transport->listeners[i] = (struct listener){ admit, transport };
		if (fds[i] >= 0)
			r = listener_start(&transport->listeners[i], event, fds[i]);
	}
	return r;
}

void transport_stop(struct transport *transport)
{
	char farewell[] = "{\"jsonrpc\":\"2.0\",\"method\":\"shutdown\",\"params\":{}}\n";
	struct connection *connection;

	for (size_t i = 0; i < POOL_COUNT; i++)
		listener_stop(&transport->listeners[i]);
	while ((connection = LIST_FIRST(&transport->all))) {
		if (connection->output_size == 0)
			connection_send(connection, &(struct json_out){ farewell, sizeof(farewell) - 1 });
		close_connection(connection);
	}
	transport->turn_signal = sd_event_source_disable_unref(transport->turn_signal);
	for (size_t i = 0; i < POOL_COUNT; i++)
		pool_destroy(&transport->turns.pools[i]);
	rpc_destroy(&transport->rpc);
}
