#include "server/transport/connection.h"

#include "base/array.h"

#include <hwmond/cleanup.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/uio.h>

#define INPUT_CAPACITY_MIN 512
#define SHORT_NOTICE_MAX 1024 /* so that a refusal can always be sent */

static void set_output(struct connection *connection, char *output, size_t size)
{
	user_charge(connection->user, connection->output_size, size);
	free(connection->output);
	connection->output = output;
	connection->output_size = size;
	connection->output_sent = 0;
}

void connection_free(struct connection *connection)
{
	set_output(connection, NULL, 0);
	connection->user->subscription_count -= connection->subscription_count;
	user_release(connection->user);
	sd_event_source_disable_unref(connection->io);
	close_fd(&connection->fd);
	free(connection->input);
	identity_destroy(&connection->identity);
	free(connection);
}

static void give_up(struct connection *connection)
{
	set_output(connection, NULL, 0);
	connection->doomed = true;
}

/* Returns how much was sent. */
static size_t send_some(struct connection *connection, const struct iovec *parts, int count, size_t size)
{
	ssize_t sent = writev(connection->fd, parts, count);

	if (sent < 0 && errno != EAGAIN) {
		connection->doomed = true;
		return size;
	}
	return MAX(sent, 0);
}

bool connection_send(struct connection *connection, const struct json_out *text)
{
	const struct iovec parts[] = { { text->data, text->loan.at },
		                       { (char *)text->loan.text, text->loan.size },
		                       { text->data + text->loan.at, text->size - text->loan.at } };
	size_t size = text->size + text->loan.size, sent;
	char *rest;

	if (size > SHORT_NOTICE_MAX && !user_has_room(connection->user, size))
		return false;
	sent = send_some(connection, parts, ARRAY_SIZE(parts), size);
	if (sent == size)
		return true;
	rest = malloc(size - sent);
	if (!rest) {
		give_up(connection);
		return true;
	}
	set_output(connection, rest, size - sent);
	for (const struct iovec *part = parts; part < parts + ARRAY_SIZE(parts); part++) {
		if (sent < part->iov_len)
			rest = mempcpy(rest, (const char *)part->iov_base + sent, part->iov_len - sent);
		sent -= MIN(sent, part->iov_len);
	}
	return true;
}

void connection_flush(struct connection *connection)
{
	size_t left = connection->output_size - connection->output_sent;

	if (left == 0)
		return;
	connection->output_sent += send_some(
		connection, &(struct iovec){ connection->output + connection->output_sent, left }, 1, left);
	if (connection->output_sent == connection->output_size)
		set_output(connection, NULL, 0);
}

size_t connection_next_line(struct connection *connection)
{
	size_t unscanned = connection->input_size - connection->input_scanned;
	const char *end =
		unscanned ? memchr(connection->input + connection->input_scanned, '\n', unscanned) : NULL;

	connection->input_scanned = end ? (size_t)(end - connection->input) : connection->input_size;
	if (end)
		return connection->input_scanned + 1;
	return connection->input_ended || connection->input_size > REQUEST_MAX ? connection->input_size : 0;
}

void connection_consume(struct connection *connection, size_t size)
{
	connection->input_size -= size;
	connection->input_scanned = 0;
	memmove(connection->input, connection->input + size, connection->input_size);
	if (connection->input_size == 0 && connection->input_capacity > INPUT_CAPACITY_MIN) {
		free(TAKE(connection->input));
		connection->input_capacity = 0;
	}
}

/* With no room for ancillary data, the kernel closes any descriptor that the client passes. */
void connection_receive(struct connection *connection)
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
