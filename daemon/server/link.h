/* The server's end of a worker's socket, and what it knows of that worker's samplers. */
#pragma once

#include "model/record.h"
#include "sources/registry.h"
#include "store/store.h"

struct server;

/* One sampler, as seen from here. */
struct feed {
	const struct source *source; /* NULL for one that only publishes topology */
	int source_index;
	enum state state;
	enum phase phase;
	char detail[STATE_TEXT_MAX], remedy[STATE_TEXT_MAX];
	uint32_t left_out[SOURCE_CAPS_MAX + 1]; /* as in struct record_left_out */
	uint8_t gap_reason;                     /* its live series point here */

	struct series **series; /* by the worker's ids */
	size_t series_capacity;

	struct record_tick tick; /* the one being taken in; length_ms is 0 between ticks */
	int64_t committed_ms;    /* the last tick that it is done with */
	bool delivered;          /* it has sent values */
	bool heard;              /* it has committed since the last tick was closed */

	struct json_object *topology;
	char *topology_text; /* the pieces so far */
	size_t topology_size, topology_capacity;
};

struct link {
	struct server *server;
	const struct role *role;
	struct feed feeds[ROLE_SAMPLERS_MAX];
	size_t feed_count;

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

#define FOREACH_FEED(feed_, link)                                                                            \
	for (struct feed * (feed_) = (link)->feeds; (feed_) < (link)->feeds + (link)->feed_count; (feed_)++)

void link_init(struct link *link, struct server *server, const struct role *role);
void link_destroy(struct link *link);

/* Takes ownership of the socket to a new worker. */
int link_attach(struct link *link, int fd);

/* Takes in one message, aligned to 8 bytes. -EBADMSG means that the worker cannot be trusted any more. */
int link_receive(struct link *link, const unsigned char *message, size_t size);

/* For how long the worker has owed a tick or an answer; 0 if it owes nothing. */
int64_t link_silence_ms(const struct link *link, int64_t now_ms);

/* feed.c: applies a batch of records. */
int feeds_apply(struct link *link, const unsigned char *records, size_t size);

/* Forgets the ids and rows of a closed sampler. If nothing is expected of it any more, its series retire. */
void feed_close(struct link *link, struct feed *feed);

/* Its source was switched off. */
void feed_disable(struct link *link, struct feed *feed);
