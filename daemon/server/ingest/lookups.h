/* The callers that the server has asked a worker about, since it cannot look into /proc itself. */
#pragma once

#include "model/desired.h"
#include "model/place.h"
#include "server/access/identity.h"

/* A zeroed one is empty. A question stays in `asked` once it is answered, so that the worker is not woken. */
struct lookups {
	struct desired_caller asked[DESIRED_CALLERS_MAX];
	struct identity *waiting[DESIRED_CALLERS_MAX];
	uint32_t last_serial;
};

/* Returns whether that made a new question. It makes none while there is no room. */
bool lookups_ask(struct lookups *lookups, struct identity *identity);
void lookups_cancel(struct lookups *lookups, const struct identity *identity);

/* `cgroup` is the process's. */
void lookups_answer(struct lookups *lookups, const struct found_caller *answer, const char *cgroup);
