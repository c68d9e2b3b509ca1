/* The server's end of a worker's socket, and what it knows of that worker. */
#pragma once

#include "server/ingest/remote_sampler.h"

struct worker_link {
	const struct role *role;
	struct remote_sampler samplers[ROLE_SAMPLERS_MAX];
	size_t sampler_count;

	int fd; /* negative while there is no worker */
	sd_event_source *io;
	bool ever_attached;
	bool ending;      /* the supervisor is stopping it */
	int64_t heard_ms; /* CLOCK_MONOTONIC: when it last spoke, or was asked something while idle */

	unsigned char *batch; /* the messages of an unfinished batch */
	size_t batch_size, batch_capacity;

	struct desired desired; /* the last that was sent */
	bool desired_unsent;
	uint64_t acknowledged;
	int64_t cpu_ns, accounted_cpu_ns;
	struct series *cpu_series;
};

/* `links` is an array with one for each role. */
#define FOREACH_LINK(link_, links)                                                                           \
	for (typeof (&(links)[0])(link_) = (links); (link_) < (links) + ROLES_MAX; (link_)++)
#define FOREACH_SAMPLER(sampler_, link)                                                                      \
	for (typeof (&(link)->samplers[0])(sampler_) = (link)->samplers;                                     \
	     (sampler_) < (link)->samplers + (link)->sampler_count; (sampler_)++)

void worker_link_init(struct worker_link *link, const struct role *role);
void worker_link_destroy(struct worker_link *link);

/* Takes ownership of the socket to a new worker, and of the event source that watches it. */
void worker_link_attach(struct worker_link *link, int fd, sd_event_source *io, int64_t now_ms);

/* The worker is gone, or is cut off. */
void worker_link_detach(struct worker_link *link, struct intake *intake);

/* Adds a message's records to the unfinished batch. -EBADMSG if that grows too large. */
int worker_link_gather(struct worker_link *link, const unsigned char *records, size_t size);
void worker_link_drop_batch(struct worker_link *link);

/* Sends the state if it differs from the last, or if that could not be sent. It sets the generation. */
void worker_link_send(struct worker_link *link, struct desired *desired, int64_t now_ms);

/* Whether a running worker has yet to confirm the last state that it was sent. */
static inline bool worker_link_owes_answer(const struct worker_link *link)
{
	return link->fd >= 0 && link->acknowledged != link->desired.generation;
}

/* For how long the worker has owed a tick or an answer; 0 if it owes nothing. */
int64_t worker_link_silence_ms(const struct worker_link *link, int64_t now_ms);
