#include "server/ingest/worker_link.h"

#include "base/array.h"

#include <string.h>
#include <sys/socket.h>

void worker_link_init(struct worker_link *link, const struct role *role)
{
	link->role = role;
	link->fd = -1;
	for (size_t i = 0; i < ROLE_SAMPLERS_MAX && role->samplers[i]; i++) {
		link->samplers[i].source = link->samplers[i].writer.source = role->samplers[i]->source;
		link->samplers[i].source_index = registry_source_index(role->samplers[i]->source);
		link->sampler_count++;
	}
}

void worker_link_drop_batch(struct worker_link *link)
{
	free(TAKE(link->batch));
	link->batch_size = link->batch_capacity = 0;
}

static void close_socket(struct worker_link *link)
{
	link->io = sd_event_source_disable_unref(link->io);
	close_fd(&link->fd);
	worker_link_drop_batch(link);
}

void worker_link_destroy(struct worker_link *link)
{
	close_socket(link);
	FOREACH_SAMPLER(sampler, link)
		remote_sampler_destroy(sampler);
}

void worker_link_attach(struct worker_link *link, int fd, sd_event_source *io, int64_t now_ms)
{
	link->fd = fd;
	link->io = io;
	link->ever_attached = true;
	link->ending = false;
	link->heard_ms = now_ms;
	link->cpu_ns = link->accounted_cpu_ns = 0;
	link->desired_unsent = true;
	link->desired.generation++;
}

void worker_link_detach(struct worker_link *link, struct intake *intake)
{
	close_socket(link);
	FOREACH_SAMPLER(sampler, link) {
		sampler->state = link->ending ? STATE_PENDING : STATE_FAILED;
		snprintf(sampler->detail, sizeof(sampler->detail),
		         "its worker %s, and is being started again",
		         link->ending ? "was stopped" : "ended unexpectedly");
		snprintf(sampler->remedy, sizeof(sampler->remedy), "%s",
		         link->ending ? "" : "see journalctl -u hwmond");
		remote_sampler_close(sampler, intake);
	}
}

int worker_link_gather(struct worker_link *link, const unsigned char *records, size_t size)
{
	if (link->batch_size + size > BATCH_MAX ||
	    ARRAY_RESERVE(link->batch, link->batch_capacity, link->batch_size + size + 8) < 0)
		return -EBADMSG;
	memcpy(link->batch + link->batch_size, records, size);
	link->batch_size += size;
	return 0;
}

void worker_link_send(struct worker_link *link, struct desired *desired, int64_t now_ms)
{
	desired->generation = link->desired.generation;
	if (memcmp(desired, &link->desired, sizeof(*desired)) != 0) {
		if (worker_link_silence_ms(link, now_ms) == 0)
			link->heard_ms = now_ms;
		link->desired = *desired;
		link->desired.generation++;
		link->desired_unsent = true;
	}
	if (link->desired_unsent)
		link->desired_unsent =
			send(link->fd, &link->desired, sizeof(*desired), MSG_DONTWAIT | MSG_NOSIGNAL) < 0;
}

int64_t worker_link_silence_ms(const struct worker_link *link, int64_t now_ms)
{
	bool owing = worker_link_owes_answer(link);

	FOREACH_SAMPLER(sampler, link)
		owing |= sampler->phase == PHASE_TICKING;
	return link->fd >= 0 && owing ? now_ms - link->heard_ms : 0;
}
