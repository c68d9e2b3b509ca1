#include "base/array.h"
#include "base/clock.h"
#include "base/log.h"
#include "server/state.h"

#include <string.h>
#include <sys/socket.h>

void link_init(struct link *link, struct server *server, const struct role *role)
{
	link->server = server;
	link->role = role;
	link->fd = -1;
	for (; link->feed_count < ROLE_SAMPLERS_MAX && role->samplers[link->feed_count]; link->feed_count++) {
		struct feed *feed = &link->feeds[link->feed_count];

		feed->source = role->samplers[link->feed_count]->source;
		feed->source_index = registry_source_index(feed->source);
	}
}

static void close_socket(struct link *link)
{
	link->io = sd_event_source_disable_unref(link->io);
	close_fd(&link->fd);
	free(TAKE(link->batch));
	link->batch_size = link->batch_capacity = 0;
}

void link_destroy(struct link *link)
{
	close_socket(link);
	FOREACH_FEED(feed, link) {
		free(feed->series);
		free(feed->topology_text);
		json_object_put(feed->topology);
	}
}

static void detach(struct link *link)
{
	close_socket(link);
	link->server->tally.worker_restarts += !link->ending;
	FOREACH_FEED(feed, link) {
		feed->state = link->ending ? STATE_PENDING : STATE_FAILED;
		snprintf(feed->detail, sizeof(feed->detail), "its worker %s, and is being started again",
		         link->ending ? "was stopped" : "ended unexpectedly");
		snprintf(feed->remedy, sizeof(feed->remedy), "%s",
		         link->ending ? "" : "see journalctl -u hwmond");
		feed_close(link, feed);
	}
	clients_wake(link->server);
}

int link_receive(struct link *link, const unsigned char *message, size_t size)
{
	const struct message_header *header = (const void *)message;
	int r;

	if (size < sizeof(*header) || size > MESSAGE_MAX || size % 8 != 0)
		return -EBADMSG;
	message += sizeof(*header);
	size -= sizeof(*header);
	if (!header->more && !link->batch)
		return feeds_apply(link, message, size);

	if (link->batch_size + size > BATCH_MAX ||
	    ARRAY_RESERVE(link->batch, link->batch_capacity, link->batch_size + size + 8) < 0)
		return -EBADMSG;
	memcpy(link->batch + link->batch_size, message, size);
	link->batch_size += size;
	if (header->more)
		return 0;
	r = feeds_apply(link, link->batch, link->batch_size);
	free(TAKE(link->batch));
	link->batch_size = link->batch_capacity = 0;
	return r;
}

static int on_message(sd_event_source *source, int fd, uint32_t events, void *user)
{
	_Alignas(8) unsigned char message[MESSAGE_MAX];
	struct link *link = user;
	ssize_t size = recv(fd, message, sizeof(message), MSG_DONTWAIT | MSG_TRUNC);

	if (size < 0 && errno == EAGAIN)
		return 0;
	link->heard_ms = clock_monotonic_ms();
	if (size <= 0) {
		detach(link);
	} else if (link_receive(link, message, size) < 0) {
		log_error("the %s worker sent a malformed message, so it is cut off", link->role->name);
		detach(link);
	}
	ticker_poll(link->server);
	return 0;
}

int link_attach(struct link *link, int fd)
{
	int r;

	if (link->fd >= 0)
		detach(link);
	link->fd = fd;
	r = sd_event_add_io(link->server->event, &link->io, fd, EPOLLIN, on_message, link);
	if (r < 0) {
		close_socket(link);
		return r;
	}
	sd_event_source_set_priority(link->io, PRIORITY_WORKERS);
	link->ever_attached = true;
	link->ending = false;
	link->heard_ms = clock_monotonic_ms();
	link->cpu_ns = link->accounted_cpu_ns = 0;
	link->desired_unsent = true;
	link->desired.generation++;
	desire_update(link->server);
	return 0;
}

int64_t link_silence_ms(const struct link *link, int64_t now_ms)
{
	bool owing = link->acknowledged != link->desired.generation;

	for (size_t i = 0; i < link->feed_count; i++)
		owing |= link->feeds[i].phase == PHASE_TICKING;
	return link->fd >= 0 && owing ? now_ms - link->heard_ms : 0;
}
