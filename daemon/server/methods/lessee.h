/* A connection that has asked for something that outlasts a request: subscriptions or pauses. */
#pragma once

#include "server/methods/service.h"

struct subscription {
	uint64_t id;
	struct metric_selection selection;
	uint32_t sources; /* one bit for each that has a selected metric */
	int64_t interval_ms;
	bool totals;
	bool due;
	int64_t window_end_ms; /* of the newest that came due */
	uint64_t dropped;
};

struct lessee {
	struct connection *connection;
	LIST_ENTRY(lessee) entry;
	struct subscription *subscriptions; /* the connection counts them */
	size_t subscription_capacity;
	uint64_t last_subscription_id;
	struct lease lease;
};

/* Makes the connection a lessee, unless it is one. NULL without memory. */
struct lessee *lessee_of(const struct call *call);
void lessee_free(struct lessee *lessee);

/* Fits the lease to the subscriptions, and puts it in force if the caller has the right. */
void lessee_review(struct service *service, struct lessee *lessee);
