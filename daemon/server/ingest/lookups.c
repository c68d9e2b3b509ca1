#include "server/ingest/lookups.h"

#include "common/workload.h"

#include <stdlib.h>
#include <string.h>

static int find(const struct lookups *lookups, const struct identity *identity)
{
	for (int slot = 0; slot < DESIRED_CALLERS_MAX; slot++)
		if (lookups->waiting[slot] == identity)
			return slot;
	return -1;
}

bool lookups_ask(struct lookups *lookups, struct identity *identity)
{
	int slot = find(lookups, identity) < 0 ? find(lookups, NULL) : -1;

	if (slot < 0)
		return false;
	lookups->waiting[slot] = identity;
	lookups->asked[slot] = (struct desired_caller){ ++lookups->last_serial, identity->pid };
	return true;
}

void lookups_cancel(struct lookups *lookups, const struct identity *identity)
{
	int slot = find(lookups, identity);

	if (slot >= 0)
		lookups->waiting[slot] = NULL;
}

static struct caller_place *place_new(const struct identity *identity, const struct found_caller *answer,
                                      const char *cgroup)
{
	struct caller_place *place;
	struct workload workload;

	workload_of(cgroup, &workload);
	/* What belongs to no workload is the whole machine's. */
	if (strcmp(workload.cgroup, "/") == 0)
		workload.cgroup[0] = '\0';
	place = malloc(sizeof(*place) + strlen(workload.cgroup) + 1);
	if (!place)
		return NULL;
	*place = (struct caller_place){
		answer->namespace,
		.runs_namespace = identity->uid == 0 || identity->uid == answer->first_uid,
		.in_container = workload.kind == KIND_CONTAINER || workload.kind == KIND_POD,
	};
	memcpy(place->workload, workload.cgroup, strlen(workload.cgroup) + 1);
	return place;
}

void lookups_answer(struct lookups *lookups, const struct found_caller *answer, const char *cgroup)
{
	for (int slot = 0; slot < DESIRED_CALLERS_MAX; slot++) {
		struct identity *identity = lookups->waiting[slot];

		if (!identity || lookups->asked[slot].serial != answer->serial)
			continue;
		lookups->waiting[slot] = NULL;
		identity->search = SEARCH_ANSWERED;
		if (answer->found && answer->uid == identity->uid &&
		    answer->start_ns <= identity->accepted_ns)
			identity->place = place_new(identity, answer, cgroup);
	}
}
