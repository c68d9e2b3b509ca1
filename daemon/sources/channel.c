#include "sources/channel.h"

#include <assert.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

static void channel_send(struct channel *channel, bool more)
{
	size_t size = MAX(channel->used, sizeof(struct message_header));

	*(struct message_header *)channel->buffer = (struct message_header){ .more = more };
	while (!channel->error && send(channel->fd, channel->buffer, size, MSG_NOSIGNAL) < 0)
		if (errno != EINTR)
			channel->error = -errno;
	channel->begun = more;
	channel->used = 0;
	channel->values = NULL;
}

int channel_flush(struct channel *channel)
{
	if (channel->used > 0 || channel->begun)
		channel_send(channel, false);
	return channel->error;
}

void *channel_reserve(struct channel *channel, enum record_type type, unsigned sampler, size_t size)
{
	size_t total = sizeof(struct record_header) + RECORD_PADDED(size);
	struct record_header *header;

	if (channel->used + total > MESSAGE_MAX)
		channel_send(channel, true);
	channel->used = MAX(channel->used, sizeof(struct message_header));
	assert(channel->used + total <= MESSAGE_MAX);
	header = memset(channel->buffer + channel->used, 0, total);
	*header = (struct record_header){ type, sampler, size };
	channel->used += total;
	channel->values = type == RECORD_VALUES ? header : NULL;
	return header + 1;
}

void channel_put(struct channel *channel, enum record_type type, unsigned sampler, const void *body,
                 size_t size)
{
	memcpy(channel_reserve(channel, type, sampler, size), body, size);
}
