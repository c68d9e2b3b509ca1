/* What the server's parts share. */
#pragma once

#include "archive/saver.h"
#include "server/clients.h"
#include "server/control.h"
#include "server/desire.h"
#include "server/link.h"
#include "server/sample.h"
#include "server/server.h"
#include "server/sources.h"
#include "server/ticker.h"

/* For `status`. */
struct tally {
	uint64_t missed_ticks, dropped_samples, refused_connections, refused_series, worker_restarts;
};

struct fetched_event {
	const struct trace_event_type *type;
	struct trace_event event;
};

/* The one page of events that is being fetched from the workers. */
struct event_fetch {
	const struct connection *owner; /* NULL if none is */
	uint64_t request;
	int64_t since_ns, until_ns, wall_offset_ns;
	int64_t complete_until_ns;
	struct fetched_event *events;
	size_t count, capacity;
};

struct server {
	sd_event *event;
	struct general_settings settings;
	struct policy policy;
	char host[65], boot_id[40];
	int64_t started_ms;

	struct store *store;
	struct family *families[SOURCES_MAX]; /* each source's first */
	struct roster tasks;
	int64_t tasks_time_ms; /* of the table's second */
	bool tasks_fresh;      /* that second is not in the history yet */
	struct task_history task_history;

	struct saver saver;
	struct archive_directory history;
	unsigned files_set_aside;

	struct link links[ROLES_MAX];
	size_t link_count;
	struct ticker ticker;
	struct desire desire;
	struct event_fetch fetch;
	struct source_status public_status[SOURCES_MAX]; /* changes only at the public tier's step */

	struct clients clients;
	struct sample_cache cache;
	struct tally tally;

	int control_fd;
	sd_event_source *control, *terminate;
	struct health health;
	int64_t health_interval_ms, health_sent_ms;
};

#define FOREACH_LINK(link_, server)                                                                          \
	for (struct link * (link_) = (server)->links; (link_) < (server)->links + (server)->link_count;      \
	     (link_)++)

/* Tells the supervisor, if something changed or the watchdog is due. */
void server_report_health(struct server *server);
