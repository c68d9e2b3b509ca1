#include "sources/sched/parties.h"

#include "common/workload.h"
#include "model/place.h"

#include <stdlib.h>
#include <string.h>

#define obstack_chunk_alloc malloc
#define obstack_chunk_free free
/* glibc's own aligns by adding to a null pointer, which is undefined. Chunks are aligned as malloc's are. */
#undef __PTR_ALIGN
#define __PTR_ALIGN(base, at, mask) ((at) + (-(uintptr_t)(at) & (mask))) // NOLINT: it is glibc's name

/* In a second. Each takes about 30 us. */
#define LOOKUPS_MAX 256

#define PID_BITS 22

/* What /proc said of a thread. A pid of 0 means that it is gone. */
struct answer {
	int32_t pid;
	uint32_t uid;
	bool guarded;
	char name[THREAD_NAME_SIZE];
	struct home home;
};

void parties_init(struct parties *parties, const struct sched_shared *shared, bool legacy)
{
	*parties = (struct parties){ shared, legacy, LOOKUPS_MAX };
	obstack_init(&parties->memory);
}

void parties_done(struct parties *parties)
{
	map_clear(&parties->by_process, NULL);
	map_clear(&parties->kinds, NULL);
	map_clear(&parties->homes, NULL);
	map_clear(&parties->found, NULL);
	obstack_free(&parties->memory, NULL);
}

static const char *keep_text(struct parties *parties, const char *text)
{
	return obstack_copy0(&parties->memory, text, strlen(text));
}

static struct home home_of(struct parties *parties, const char *cgroup)
{
	uint64_t key = map_hash(cgroup, strlen(cgroup));
	struct home *home = map_get(&parties->homes, key);
	struct workload workload;

	if (home && strcmp(home->cgroup, cgroup) == 0)
		return *home;
	workload_of(cgroup, &workload);
	home = obstack_alloc(&parties->memory, sizeof(*home));
	home->cgroup = keep_text(parties, cgroup);
	home->workload_cgroup = keep_text(parties, workload.cgroup);
	home->workload = keep_text(parties, workload.name);
	map_put(&parties->homes, key, home);
	return *home;
}

/* Returns NULL if this second's lookups are spent. */
static const struct answer *ask(struct parties *parties, int32_t tid)
{
	static const struct answer gone;
	struct answer *answer = map_get(&parties->found, (uint32_t)tid);
	struct found_thread found;

	if (tid <= 0 || !parties->shared->lookup.find)
		return &gone;
	if (answer || parties->lookups_left == 0)
		return answer;
	parties->lookups_left--;
	answer = obstack_copy(&parties->memory, &gone, sizeof(gone));
	if (parties->shared->lookup.find(parties->shared->lookup.user, tid, &found) == 0) {
		*answer = (struct answer){ found.pid, found.uid, found.guarded };
		memcpy(answer->name, found.name, sizeof(answer->name));
		if (found.cgroup[0])
			answer->home = home_of(parties, found.cgroup);
	}
	map_put(&parties->found, (uint32_t)tid, answer);
	return answer;
}

static void take_home(struct party *party, const struct answer *answer)
{
	if (answer && answer->pid) {
		party->live_pid = answer->pid;
		party->home = answer->home;
	}
}

/* A process that has ended was most likely in the cgroups of its parent. */
static void describe_counted(struct parties *parties, struct party *party, const struct thread_facts *facts)
{
	party->uid = facts->uid;
	party->guarded = facts->guarded;
	memcpy(party->name, facts->name, sizeof(party->name));
	if (parties->shared->lookup.find)
		party->live_pid = facts->process_ended ? facts->parent_pid : facts->pid;
	if (facts->cgroup)
		party->home = home_of(parties, facts->cgroup->path);
	if (!facts->cgroup || (parties->legacy && !facts->cgroup->path[1] && !facts->kernel_thread))
		take_home(party, ask(parties, party->live_pid));
}

static bool describe_traced(struct parties *parties, struct party *party, const struct thread_facts *facts)
{
	const struct answer *answer = ask(parties, party->ended ? facts->parent_pid : party->pid);

	if (!answer && !party->ended)
		return false;
	take_home(party, answer);
	if (!party->ended && answer->pid == party->pid) {
		party->uid = answer->uid;
		party->guarded = answer->guarded;
		memcpy(party->name, answer->name, sizeof(party->name));
	} else {
		party->uid = NAN;
		party->guarded = true;
		memcpy(party->name, facts->thread_name, sizeof(party->name) - 1);
	}
	return true;
}

/* A thread never changes its process, so the answer is kept. One that has ended passes for a process. */
static bool find_pid(struct parties *parties, struct thread_facts *facts)
{
	const struct answer *answer = facts->pid || facts->ended ? NULL : ask(parties, facts->tid);

	if (answer)
		facts->pid = answer->pid ?: facts->tid;
	else if (!facts->pid && facts->ended)
		facts->pid = facts->tid;
	return facts->pid != 0;
}

static uint64_t key_of(const struct thread_facts *facts)
{
	return facts->process_start_ns << PID_BITS | (uint32_t)facts->pid;
}

static struct party *add_party(struct parties *parties, const struct party *model)
{
	struct party *party = obstack_copy(&parties->memory, model, sizeof(*model));

	party->next = parties->first;
	return parties->first = party;
}

struct party *parties_find(const struct parties *parties, const struct thread_facts *facts)
{
	struct party *party = map_get(&parties->by_process, key_of(facts));

	if (party && facts->known)
		party->guarded |= facts->guarded || party->uid != facts->uid;
	return party;
}

struct party *parties_add(struct parties *parties, struct thread_facts *facts)
{
	struct party *party, model;

	if (!find_pid(parties, facts))
		return NULL;
	if ((party = parties_find(parties, facts)))
		return party;
	model = (struct party){
		.pid = facts->pid,
		.ended = facts->known ? facts->process_ended : facts->ended && facts->pid == facts->tid,
	};
	if (facts->known)
		describe_counted(parties, &model, facts);
	else if (!describe_traced(parties, &model, facts))
		return NULL;
	model.place = sched_shared_place(parties->shared, facts);
	party = add_party(parties, &model);
	return map_put(&parties->by_process, key_of(facts), party) < 0 ? NULL : party;
}

static bool is_of_kind(const struct party *party, const struct party *kind)
{
	return (party->uid == kind->uid || (isnan(party->uid) && isnan(kind->uid))) &&
	       party->guarded == kind->guarded && strcmp(party->name, kind->name) == 0 &&
	       place_outermost(party->place) == place_outermost(kind->place) &&
	       strcmp(party->home.workload_cgroup ?: "", kind->home.workload_cgroup ?: "") == 0;
}

static struct party *find_kind(struct parties *parties, const struct party *party)
{
	const char *workload = party->home.workload_cgroup ?: "";
	uint64_t key = map_hash(party->name, strlen(party->name)) + 3 * map_hash(workload, strlen(workload)) +
	               5 * map_hash(&party->uid, sizeof(party->uid));
	struct party *kind;

	while ((kind = map_get(&parties->kinds, key)) && !is_of_kind(party, kind))
		key++;
	if (kind)
		return kind;
	kind = add_party(parties, &(struct party){ .live_pid = party->live_pid,
	                                           .uid = party->uid,
	                                           .guarded = party->guarded,
	                                           .home = party->home,
	                                           .place = party->place });
	memcpy(kind->name, party->name, sizeof(kind->name));
	map_put(&parties->kinds, key, kind);
	return kind->kind = kind;
}

void parties_group(struct parties *parties)
{
	/* New kinds go in front, where this loop has been. */
	for (struct party *party = parties->first; party; party = party->next)
		party->kind = find_kind(parties, party);
}
