#include "base/log.h"
#include "server/json_in.h"
#include "server/rpc.h"
#include "server/state.h"

#include <fcntl.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>

#define DESCRIPTORS_FOR_WORKERS 32

void clients_enqueue(struct connection *connection)
{
	struct clients *clients = &connection->server->clients;
	struct user *user = connection->user;

	if (connection->queued)
		return;
	if (TAILQ_EMPTY(&clients->turns))
		sd_event_source_set_enabled(clients->turn_signal, SD_EVENT_ON);
	if (TAILQ_EMPTY(&user->ready))
		TAILQ_INSERT_TAIL(&clients->turns, user, turn);
	TAILQ_INSERT_TAIL(&user->ready, connection, turn);
	connection->queued = true;
}

static void dequeue(struct connection *connection)
{
	struct clients *clients = &connection->server->clients;
	struct user *user = connection->user;

	connection->queued = false;
	TAILQ_REMOVE(&user->ready, connection, turn);
	TAILQ_REMOVE(&clients->turns, user, turn);
	if (!TAILQ_EMPTY(&user->ready))
		TAILQ_INSERT_TAIL(&clients->turns, user, turn);
}

/* A deferred event source would run before all sockets, or after all. A descriptor takes turns with them. */
static int on_turn(sd_event_source *source, int fd, uint32_t events, void *data)
{
	struct clients *clients = data;

	if (!TAILQ_EMPTY(&clients->turns)) {
		struct connection *connection = TAILQ_FIRST(&TAILQ_FIRST(&clients->turns)->ready);

		dequeue(connection);
		connection_take_turn(connection);
	}
	if (TAILQ_EMPTY(&clients->turns))
		sd_event_source_set_enabled(source, SD_EVENT_OFF);
	return 0;
}

void clients_wake(struct server *server)
{
	struct connection *connection;

	while ((connection = LIST_FIRST(&server->clients.waiters))) {
		LIST_REMOVE(connection, waiters);
		connection->waiting = false;
		clients_enqueue(connection);
	}
}

void clients_tick(struct server *server)
{
	struct connection *connection;

	LIST_FOREACH(connection, &server->clients.lessees, lessees)
		if (subscriptions_mark_due(connection) && connection->output_size == 0)
			clients_enqueue(connection);
	clients_wake(server);
	for (size_t i = 0; i < ARRAY_SIZE(server->clients.sockets); i++)
		if (server->clients.sockets[i].io)
			sd_event_source_set_enabled(server->clients.sockets[i].io, SD_EVENT_ON);
}

static void release_user(struct clients *clients, struct user *user)
{
	if (user->connection_count == 0)
		free(map_remove(&clients->users, user->key));
}

void clients_forget(struct connection *connection)
{
	struct clients *clients = &connection->server->clients;

	if (connection->queued)
		dequeue(connection);
	if (connection->waiting)
		LIST_REMOVE(connection, waiters);
	if (connection->lessee)
		LIST_REMOVE(connection, lessees);
	LIST_REMOVE(connection, all);
	clients->connection_count--;
	connection->user->connection_count--;
	connection->user->subscription_count -= connection->subscription_count;
	release_user(clients, connection->user);
}

static struct user *find_user(struct server *server, const struct identity *identity)
{
	uint64_t key = (uint64_t)identity->container << 32 | identity->uid;
	struct user *user = map_get(&server->clients.users, key);

	if (user || !(user = calloc(1, sizeof(*user))))
		return user;
	user->key = key;
	user->admin = !identity->container && policy_caller(&server->policy, identity).tier == TIER_ADMIN;
	TAILQ_INIT(&user->ready);
	if (map_put(&server->clients.users, key, user) < 0)
		free(TAKE(user));
	return user;
}

static void refuse(struct server *server, int fd, const char *message)
{
	struct json_out *out = &server->clients.scratch;
	char unread[4096];

	server->tally.refused_connections++;
	json_out_truncate(out, 0);
	rpc_write_error(out, NULL, ERROR_LIMIT, message);
	json_append(out, "\n", 1);
	send(fd, out->data, out->size, MSG_DONTWAIT | MSG_NOSIGNAL);
	/* Closing with a request unread would reach the client as a reset. */
	recv(fd, unread, sizeof(unread), MSG_DONTWAIT);
}

static const char *find_objection(const struct clients *clients, const struct user *user)
{
	size_t reserved = MIN(CONNECTIONS_FOR_ROOT, clients->connection_limit / 4);
	/* With few descriptors, one user still gets only part of them. */
	size_t share = MIN(USER_CONNECTIONS_MAX, clients->connection_limit * 2 / 3);

	if (!user)
		return "the server is out of memory; try again later";
	if (user->connection_count >= share)
		return "this user has too many connections; close some, or send many requests over one";
	if (clients->connection_count >= clients->connection_limit - (user->admin ? 0 : reserved))
		return "the server has too many connections; try again later";
	return NULL;
}

static void admit(struct server *server, int *fd, bool container)
{
	AUTO_FREE struct connection *connection = calloc(1, sizeof(*connection));
	struct clients *clients = &server->clients;
	const char *objection;
	struct user *user;

	if (!connection || identity_read(*fd, container, &connection->identity) < 0)
		return;
	user = find_user(server, &connection->identity);
	objection = find_objection(clients, user);
	connection->server = server;
	connection->user = user;
	connection->fd = *fd;
	if (objection || connection_start(connection) < 0) {
		refuse(server, *fd, objection ?: "the server cannot watch more connections; try again later");
		log_warning("a connection of uid %u was refused: %s", connection->identity.uid,
		            objection ?: "no resources");
		free(connection->identity.groups);
		if (user)
			release_user(clients, user);
		return;
	}
	take_fd(fd);
	user->connection_count++;
	clients->connection_count++;
	LIST_INSERT_HEAD(&clients->all, connection, all);
	TAKE(connection);
}

/* A connection that cannot be accepted would stay in the backlog, and wake the loop without end. */
static void refuse_without_descriptors(struct listening_socket *socket, int listen_fd)
{
	struct clients *clients = &socket->server->clients;
	int fd;

	close_fd(&clients->spare_fd);
	fd = accept4(listen_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	if (fd >= 0)
		refuse(socket->server, fd, "the server is out of descriptors; try again later");
	else if (errno != EAGAIN)
		sd_event_source_set_enabled(socket->io, SD_EVENT_OFF); /* until the next tick */
	close_fd(&fd);
	clients->spare_fd = fcntl(listen_fd, F_DUPFD_CLOEXEC, 0);
	log_warning("the server is out of descriptors, and turns clients away");
}

static int on_connect(sd_event_source *source, int listen_fd, uint32_t events, void *data)
{
	AUTO_CLOSE int fd = accept4(listen_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	struct listening_socket *socket = data;

	if (fd >= 0)
		admit(socket->server, &fd, socket->container);
	else if (errno == EMFILE || errno == ENFILE)
		refuse_without_descriptors(socket, listen_fd);
	return 0;
}

static int add_owned_io(struct server *server, sd_event_source **ret, int fd, sd_event_io_handler_t handler,
                        void *data)
{
	int r = fd < 0 ? -errno : sd_event_add_io(server->event, ret, fd, EPOLLIN, handler, data);

	return r < 0 ? r : sd_event_source_set_io_fd_own(*ret, true);
}

int clients_start(struct server *server, int main_fd, int container_fd)
{
	const int fds[] = { main_fd, container_fd };
	struct clients *clients = &server->clients;
	struct rlimit limit = { 1024 };
	int r = add_owned_io(server, &clients->turn_signal, eventfd(1, EFD_CLOEXEC), on_turn, clients);

	TAILQ_INIT(&clients->turns);
	getrlimit(RLIMIT_NOFILE, &limit);
	clients->connection_limit = MIN(
		MAX(limit.rlim_cur, 2 * DESCRIPTORS_FOR_WORKERS) - DESCRIPTORS_FOR_WORKERS, CONNECTIONS_MAX);
	clients->spare_fd = eventfd(0, EFD_CLOEXEC);
	clients->tokener = json_tokener_new_ex(REQUEST_DEPTH_MAX + 1);
	/* json-c seeds its hash on first use, and may open a file for that. */
	json_object_put(json_tokener_parse("{\"\":0}"));
	for (size_t i = 0; r >= 0 && i < ARRAY_SIZE(fds); i++) {
		clients->sockets[i] = (struct listening_socket){ server, .container = i == 1 };
		if (fds[i] < 0)
			continue;
		fcntl(fds[i], F_SETFL, O_NONBLOCK);
		r = add_owned_io(server, &clients->sockets[i].io, fds[i], on_connect, &clients->sockets[i]);
	}
	return r >= 0 && !clients->tokener ? -ENOMEM : r;
}

void clients_stop(struct server *server)
{
	static const char farewell[] = "{\"jsonrpc\":\"2.0\",\"method\":\"shutdown\",\"params\":{}}\n";
	struct clients *clients = &server->clients;
	struct connection *connection;

	for (size_t i = 0; i < ARRAY_SIZE(clients->sockets); i++)
		clients->sockets[i].io = sd_event_source_disable_unref(clients->sockets[i].io);
	close_fd(&clients->spare_fd);
	while ((connection = LIST_FIRST(&clients->all))) {
		if (connection->output_size == 0)
			connection_send(connection, farewell, sizeof(farewell) - 1);
		connection_close(connection);
	}
	clients->turn_signal = sd_event_source_disable_unref(clients->turn_signal);
	map_clear(&clients->users, NULL);
	json_out_free(&clients->scratch);
	if (clients->tokener)
		json_tokener_free(TAKE(clients->tokener));
}
