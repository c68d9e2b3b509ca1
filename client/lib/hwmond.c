#include <hwmond/hwmond.h>

#include <hwmond/cleanup.h>
#include <hwmond/utf8.h>
#include <poll.h>
#include <stdarg.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>

#include "common/json/check.h"
#include "common/rpc_error.h"
#include "peer.h"

#define DEFAULT_TIMEOUT_MS 30000
#define REQUEST_BYTES_MAX (64u << 10)
#define INPUT_BYTES_MIN (64u << 10)
#define REPLY_BYTES_MAX (64u << 20)
#define QUEUED_BYTES_MAX (64u << 20)
#define NEVER INT64_MAX

struct notification {
	struct notification *next;
	size_t size;
	const char *params;
	char method[]; /* Followed by the parameters. */
};

struct hwmond {
	int fd, timeout_ms;
	uid_t trusted_uid;
	unsigned last_id;

	/* input[start..end) is unread, and input[start..searched) holds no newline. */
	char *input;
	size_t capacity, start, searched, end;

	/* Notifications that came during a call, and the one last handed out. */
	struct notification *first, *last, *current;
	size_t queued_bytes;

	int error_code;
	char error[512];
};

struct message {
	struct span id, result, error, method, params;
};

static int64_t now_ms(void)
{
	struct timespec now = { 0 };

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int64_t deadline_after(int timeout_ms)
{
	return timeout_ms < 0 ? NEVER : now_ms() + timeout_ms;
}

static PRINTF_LIKE(3, 4) int fail(struct hwmond *client, int error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(client->error, sizeof(client->error), format, arguments);
	va_end(arguments);
	utf8_make_printable(client->error, strlen(client->error));
	client->error_code = 0;
	return error;
}

static int hang_up(struct hwmond *client, int error, const char *why)
{
	close_fd(&client->fd);
	return fail(client, error, "%s", why);
}

static struct notification *dequeue(struct hwmond *client)
{
	free(client->current);
	client->current = client->first;
	if (client->first) {
		client->queued_bytes -= client->first->size;
		client->first = client->first->next;
	}
	return client->current;
}

static int enqueue(struct hwmond *client, const struct message *message)
{
	struct span method = scan_inside(message->method);
	struct span params = message->params.size ? message->params : span_of("{}");
	size_t size = sizeof(struct notification) + method.size + params.size + 2;
	struct notification *added;

	if (client->queued_bytes + size > QUEUED_BYTES_MAX)
		return hang_up(client, -EPROTO, "more than 64 MiB of notifications are waiting to be read");
	added = calloc(1, size);
	if (!added)
		return hang_up(client, -ENOMEM, "out of memory");
	added->size = size;
	memcpy(added->method, method.text, method.size);
	added->params = memcpy(added->method + method.size + 1, params.text, params.size);
	*(client->first ? &client->last->next : &client->first) = added;
	client->last = added;
	client->queued_bytes += size;
	return 0;
}

static void disconnect(struct hwmond *client)
{
	close_fd(&client->fd);
	while (dequeue(client))
		;
	client->start = client->searched = client->end = 0;
}

struct hwmond *hwmond_new(void)
{
	struct hwmond *client = calloc(1, sizeof(*client));

	if (client) {
		client->fd = -1;
		client->timeout_ms = DEFAULT_TIMEOUT_MS;
	}
	return client;
}

void hwmond_free(struct hwmond *client)
{
	if (!client)
		return;
	disconnect(client);
	free(client->input);
	free(client);
}

void hwmond_set_timeout(struct hwmond *client, int timeout_ms)
{
	client->timeout_ms = timeout_ms;
}

void hwmond_trust_uid(struct hwmond *client, uid_t uid)
{
	client->trusted_uid = uid;
}

int hwmond_fd(const struct hwmond *client)
{
	return client->fd;
}

const char *hwmond_error(const struct hwmond *client)
{
	return client->error;
}

int hwmond_error_code(const struct hwmond *client)
{
	return client->error_code;
}

static int connect_to(const char *path, int timeout_ms, struct ucred *ret_peer)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	/* This bounds the wait for room in a full backlog. */
	struct timeval timeout = { timeout_ms / 1000, timeout_ms % 1000 * 1000 + 1 };
	socklen_t size = sizeof(*ret_peer);
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	if (!*path)
		return -ENOENT;
	if (strlen(path) >= sizeof(address.sun_path))
		return -ENAMETOOLONG;
	memcpy(address.sun_path, path, strlen(path) + 1);
	if (timeout_ms >= 0 && setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) < 0)
		return -errno;
	while (connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
		if (errno != EINTR)
			return errno == EAGAIN ? -ETIMEDOUT : -errno;
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, ret_peer, &size) < 0)
		return -errno;
	return take_fd(&fd);
}

int hwmond_connect(struct hwmond *client, const char *path)
{
	const char *from_environment = secure_getenv("HWMOND_SOCKET");
	struct ucred peer = { .uid = (uid_t)-1 };
	AUTO_CLOSE int fd = -1;

	if (!path)
		path = from_environment && *from_environment ? from_environment : HWMOND_DEFAULT_SOCKET;
	disconnect(client);
	fd = connect_to(path, client->timeout_ms, &peer);
	if (fd < 0)
		return fail(client, fd, "cannot connect to %s: %s", path, strerror(-fd));
	if (peer.uid != client->trusted_uid && !peer_is_trusted(peer.uid))
		return fail(client, -EPERM, "%s is served by uid %u, which is neither root nor you", path,
		            peer.uid);
	client->fd = take_fd(&fd);
	return 0;
}

/* Returns 1 when ready, 0 at the deadline, or -EINTR. */
static int await(const struct hwmond *client, short events, int64_t deadline_ms)
{
	struct pollfd polled = { .fd = client->fd, .events = events };
	int64_t left_ms = deadline_ms - now_ms();
	int r = poll(&polled, 1, deadline_ms == NEVER ? -1 : left_ms < 0 ? 0 : (int)left_ms);

	return r < 0 ? -EINTR : r;
}

static int make_room(struct hwmond *client)
{
	size_t wanted = client->capacity ? client->capacity * 2 : INPUT_BYTES_MIN;
	char *grown;

	if (client->start > 0) {
		memmove(client->input, client->input + client->start, client->end - client->start);
		client->end -= client->start;
		client->searched -= client->start;
		client->start = 0;
	}
	if (client->end < client->capacity)
		return 0;
	if (wanted > REPLY_BYTES_MAX)
		return hang_up(client, -EPROTO, "the daemon sent a line of more than 64 MiB");
	grown = realloc(client->input, wanted);
	if (!grown)
		return hang_up(client, -ENOMEM, "out of memory");
	client->input = grown;
	client->capacity = wanted;
	return 0;
}

static bool take_line(struct hwmond *client, struct span *ret)
{
	size_t unsearched = client->end - client->searched;
	const char *newline = unsearched ? memchr(client->input + client->searched, '\n', unsearched) : NULL;

	client->searched = newline ? (size_t)(newline + 1 - client->input) : client->end;
	if (!newline)
		return false;
	*ret = (struct span){ client->input + client->start, client->searched - client->start };
	client->start = client->searched;
	return true;
}

/* Returns 1 with a line, 0 at the deadline, or an error. */
static int read_line(struct hwmond *client, int64_t deadline_ms, struct span *ret)
{
	while (!take_line(client, ret)) {
		ssize_t got;
		int r = make_room(client);

		if (r < 0 || (r = await(client, POLLIN, deadline_ms)) <= 0)
			return r;
		got = recv(client->fd, client->input + client->end, client->capacity - client->end,
		           MSG_DONTWAIT);
		if (got > 0)
			client->end += (size_t)got;
		else if (got == 0 || (errno != EAGAIN && errno != EINTR))
			return hang_up(client, -ENOTCONN, "the daemon closed the connection");
	}
	return 1;
}

static int read_message(struct hwmond *client, int64_t deadline_ms, struct message *ret)
{
	struct span line, key, value;
	int r = read_line(client, deadline_ms, &line);

	if (r <= 0)
		return r;
	if (!json_is_valid(&line))
		return hang_up(client, -EPROTO, "the daemon sent malformed JSON");
	*ret = (struct message){ 0 };
	for (struct scan scan = scan_object(line); scan_member(&scan, &key, &value);) {
		if (span_is(key, "id"))
			ret->id = value;
		else if (span_is(key, "result"))
			ret->result = value;
		else if (span_is(key, "error"))
			ret->error = value;
		else if (span_is(key, "method"))
			ret->method = value;
		else if (span_is(key, "params"))
			ret->params = value;
	}
	if ((ret->result.size > 0) + (ret->error.size > 0) + (scan_inside(ret->method).size > 0) != 1)
		return hang_up(client, -EPROTO, "the daemon sent something other than JSON-RPC");
	return 1;
}

static int take_refusal(struct hwmond *client, const struct message *message)
{
	scan_copy_printable(scan_find(message->error, "message"), client->error, sizeof(client->error));
	if (!*client->error)
		fail(client, 0, "the daemon refused without saying why");
	client->error_code = (int)strtol(scan_find(message->error, "code").text, NULL, 10);
	if (span_is(message->id, "null"))
		close_fd(&client->fd);
	return rpc_error_to_errno(client->error_code);
}

/* A send that fails is left for the reader to notice: the daemon may have said why it hung up. */
static void send_all(struct hwmond *client, const char *text, size_t size, int64_t deadline_ms)
{
	while (size > 0) {
		ssize_t sent = send(client->fd, text, size, MSG_NOSIGNAL | MSG_DONTWAIT);

		if (sent >= 0) {
			text += sent;
			size -= (size_t)sent;
		} else if (errno != EAGAIN || await(client, POLLOUT, deadline_ms) == 0) {
			return;
		}
	}
}

static int send_request(struct hwmond *client, const char *method, const char *params, int64_t deadline_ms)
{
	static const char name_characters[] = "abcdefghijklmnopqrstuvwxyz0123456789_.-";
	struct span object = span_of(params ? params : "{}");
	AUTO_FREE char *request = NULL;
	int size;

	if (!*method || method[strspn(method, name_characters)])
		return fail(client, -EINVAL, "'%s' is not the name of a method", method);
	if (object.size > REQUEST_BYTES_MAX)
		return fail(client, -E2BIG, "the parameters are longer than 64 KiB");
	if (!json_is_valid(&object) || object.text[0] != '{')
		return fail(client, -EINVAL, "the parameters are not a JSON object");
	size = asprintf(&request, "{\"jsonrpc\":\"2.0\",\"id\":%u,\"method\":\"%s\",\"params\":%.*s}\n",
	                ++client->last_id, method, (int)object.size, object.text);
	if (size < 0) {
		request = NULL;
		return fail(client, -ENOMEM, "out of memory");
	}
	for (int i = 0; i < size - 1; i++)
		if (request[i] == '\n')
			request[i] = ' ';
	send_all(client, request, (size_t)size, deadline_ms);
	return 0;
}

static int await_answer(struct hwmond *client, int64_t deadline_ms, struct message *ret)
{
	do {
		int r = read_message(client, deadline_ms, ret);

		if (r > 0 && ret->method.size == 0)
			return 0;
		if (r > 0)
			r = enqueue(client, ret);
		if (r < 0 && r != -EINTR)
			return r;
	} while (now_ms() < deadline_ms);
	return hang_up(client, -ETIMEDOUT, "the daemon did not answer in time");
}

int hwmond_call(struct hwmond *client, const char *method, const char *params, const char **ret_result)
{
	int64_t deadline_ms = deadline_after(client->timeout_ms);
	struct message answer = { 0 };
	char id[16];
	int r;

	if (client->fd < 0)
		return fail(client, -ENOTCONN, "not connected to the daemon");
	r = send_request(client, method, params, deadline_ms);
	if (r < 0 || (r = await_answer(client, deadline_ms, &answer)) < 0)
		return r;
	snprintf(id, sizeof(id), "%u", client->last_id);
	if (answer.error.size && (span_is(answer.id, id) || span_is(answer.id, "null")))
		return take_refusal(client, &answer);
	if (!span_is(answer.id, id))
		return hang_up(client, -EPROTO, "the daemon answered a request that was not made");
	client->input[answer.result.text + answer.result.size - client->input] = '\0';
	if (ret_result)
		*ret_result = answer.result.text;
	return 0;
}

static int receive_notification(struct hwmond *client, int timeout_ms)
{
	struct message message = { 0 };
	int r;

	if (client->fd < 0)
		return fail(client, -ENOTCONN, "not connected to the daemon");
	r = read_message(client, deadline_after(timeout_ms), &message);
	if (r <= 0)
		return r == -EINTR ? fail(client, r, "interrupted by a signal") : r;
	if (message.method.size)
		return enqueue(client, &message);
	if (message.error.size && span_is(message.id, "null"))
		return take_refusal(client, &message);
	return hang_up(client, -EPROTO, "the daemon answered a request that was not made");
}

int hwmond_next(struct hwmond *client, int timeout_ms, const char **ret_method, const char **ret_params)
{
	int r = client->first ? 0 : receive_notification(client, timeout_ms);

	if (r < 0 || !dequeue(client))
		return r;
	*ret_method = client->current->method;
	*ret_params = client->current->params;
	return 1;
}
