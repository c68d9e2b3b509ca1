/* What a method works with, and how one is declared. */
#pragma once

#include "archive/directory.h"
#include "server/ingest/steering.h"
#include "server/methods/bites.h"
#include "server/methods/sample.h"
#include "server/transport/transport.h"

/* The history files, as `status` describes them. */
struct archive_status {
	struct archive_directory directory;
	bool was_read;
	unsigned files_set_aside;
	const int *save_error; /* the errno of the last save */
};

struct service {
	const struct now *now; /* the time of the event being handled */
	const struct general_settings *settings;
	const struct policy *policy;
	struct store *store;
	struct ingest *ingest;
	struct transport *transport;
	const struct table *const *tables;

	char host[65], boot_id[40];
	int64_t started_ms;
	struct archive_status archive;

	struct leases leases;
	struct lease polling; /* monitors' snapshots, and requests for details, last for a while */
	LIST_HEAD(, lessee) lessees;
	uint64_t dropped_samples;
	struct sample_cache cache;
	struct bites bites;
};

struct call {
	struct service *service;
	struct connection *connection;
	struct caller caller;
	struct request *request; /* its parameters have passed the method's list */
	struct json_out *out;    /* the request's */
	int64_t waited_ms;
};

struct method {
	const char *name;
	enum right needs;
	/* Writes the result's members and returns 0, or returns CALL_WAIT or request_fail(). */
	int (*run)(struct call *call);
	const struct param *params; /* PARAMS(...), or NULL */
};

/* Tells the workers what the leases now come to. */
void service_steer(struct service *service);

/* Logs what the caller did, with their uid as a field of the journal. */
void call_log(const struct call *call, int priority, const char *format, ...) PRINTF_LIKE(3, 4);
