/* Turns one second's activity, from either method, into the rows of the table `waits`. */
#pragma once

#include "sources/sched/quotas.h"
#include "sources/sched/shared.h"

struct wait_rows {
	const struct sched_shared *shared;
	struct quotas quotas;
	bool legacy;
};

struct waited_second {
	const struct activity *activity;
	int64_t elapsed_ns;
	int64_t wait_ns; /* of the whole machine. What no row explains is its remainder */
	bool missed;     /* some waits were not seen */
};

void wait_rows_init(struct wait_rows *rows, int root_fd, const struct sched_shared *shared);
void wait_rows_done(struct wait_rows *rows);

void wait_rows_send(struct wait_rows *rows, const struct waited_second *second, struct output *out);
