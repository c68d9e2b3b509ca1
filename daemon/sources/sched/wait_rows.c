#include "sources/sched/wait_rows.h"

#include "base/clock.h"
#include "base/file.h"
#include "common/tables/waits.h"
#include "sources/sched/parties.h"
#include "sources/sched/run_log.h"

#include <sys/param.h>

/* More processes of one kind than this share a row: as one victim's culprits, or if they have ended. */
#define NAMED_MAX 8

/* A process that waits less, and is blamed on nobody, counts only towards the machine's remainder. */
#define NOTABLE_NS NS_PER_MS

/* cpu.stat does not say how many threads each throttle held. In doubt, no neighbour is blamed. */
#define QUOTA_MARGIN 1.1

struct share {
	struct party *victim, *culprit;
	bool pooled, several; /* it is of all victims, and of all culprits, of that kind */
	bool outside;         /* the culprit does not share the victim's quota */
	double wait_ns, longest_ns, count;
};

struct reckoning {
	const struct waited_second *second;
	struct output *out;
	struct quotas *quotas;
	struct parties parties;
	struct share *shares;
	size_t share_count, row_count;
	int64_t sent_ns;
};

void wait_rows_init(struct wait_rows *rows, int root_fd, const struct sched_shared *shared)
{
	*rows = (struct wait_rows){ shared,
		                    .legacy = !file_exists(root_fd, "sys/fs/cgroup/cgroup.controllers") };
	quotas_init(&rows->quotas, root_fd);
}

void wait_rows_done(struct wait_rows *rows)
{
	quotas_done(&rows->quotas);
}

static void gather(struct reckoning *reckoning)
{
	const struct activity *activity = reckoning->second->activity;
	struct parties *parties = &reckoning->parties;

	for (size_t i = 0; i < activity->blame_count; i++) {
		const struct blame *blame = &activity->blames[i];
		struct party *victim = parties_add(parties, blame->victim);
		struct party *culprit = victim ? parties_add(parties, blame->culprit) : NULL;

		if (!culprit)
			continue;
		reckoning->shares[reckoning->share_count++] = (struct share){
			.victim = victim,
			.culprit = culprit,
			.pooled = blame->victims,
			.several = blame->culprits,
			.wait_ns = (double)blame->wait_ns,
			.longest_ns = (double)blame->longest_ns,
			.count = blame->count,
		};
	}
	for (size_t i = 0; i < activity->count; i++)
		if (activity->threads[i].wait_ns >= NOTABLE_NS)
			parties_add(parties, activity->threads[i].facts);
	parties_group(parties);
	for (struct party *party = parties->first; party; party = party->next)
		party->kind->ended_count += party->ended;
}

static struct party *as_listed(struct party *party)
{
	return party && party->ended && party->kind->ended_count > NAMED_MAX ? party->kind : party;
}

static struct party *victim_of(const struct reckoning *reckoning, const struct thread_activity *thread)
{
	return thread->wait_ns > 0 ? as_listed(parties_find(&reckoning->parties, thread->facts)) : NULL;
}

static bool is_long_waiter(const struct thread_activity *thread)
{
	return thread->waits.longest_ns >= NOTABLE_NS && !thread->facts->ended;
}

static void add_up_victims(struct reckoning *reckoning)
{
	const struct activity *activity = reckoning->second->activity;

	for (size_t i = 0; i < activity->count; i++) {
		const struct thread_activity *thread = &activity->threads[i];
		struct party *victim = victim_of(reckoning, thread);

		if (!victim)
			continue;
		victim->wait_ns += thread->wait_ns;
		victim->waits += thread->waits.count;
		victim->longest_ns = MAX(victim->longest_ns, (int64_t)thread->waits.longest_ns);
		victim->long_waiters += is_long_waiter(thread);
	}
	for (struct share *share = reckoning->shares; share < reckoning->shares + reckoning->share_count;
	     share++) {
		share->victim = share->pooled ? share->victim->kind : as_listed(share->victim);
		share->culprit = share->several ? share->culprit->kind : as_listed(share->culprit);
		share->victim->pooled |= share->pooled;
		share->victim->blamed_ns += (int64_t)share->wait_ns;
	}
}

/* Where a kind is blamed as a whole, nobody knows which of its processes that covers. */
static void pool_the_unblamed(struct reckoning *reckoning)
{
	for (struct party *party = reckoning->parties.first; party; party = party->next) {
		struct party *kind = party->kind;

		if (party == kind || !kind->pooled || party->wait_ns <= party->blamed_ns)
			continue;
		kind->wait_ns += party->wait_ns - party->blamed_ns;
		kind->waits += party->waits;
		kind->longest_ns = MAX(kind->longest_ns, party->longest_ns);
		party->wait_ns = party->blamed_ns;
	}
}

static struct quota *quota_of(const struct reckoning *reckoning, const struct party *party)
{
	return quotas_find(reckoning->quotas, party->home.cgroup, party->live_pid);
}

/* Returns whether any victim was throttled. Whatever such a one waited behind nobody is the quota's doing. */
static bool find_quotas(struct reckoning *reckoning)
{
	bool any = false;

	for (struct party *party = reckoning->parties.first; party; party = party->next)
		if (party->longest_ns >= NOTABLE_NS && (party->quota = quota_of(reckoning, party))) {
			party->quota_ns = MAX(party->wait_ns - party->blamed_ns, 0);
			party->quota->use.idle_ns += party->quota_ns;
			any = true;
		}
	return any;
}

static void measure_quotas(struct reckoning *reckoning)
{
	const struct activity *activity = reckoning->second->activity;

	for (size_t i = 0; i < activity->count; i++) {
		const struct thread_activity *thread = &activity->threads[i];
		struct party *victim = victim_of(reckoning, thread);
		struct quota_use *use = victim && victim->quota ? &victim->quota->use : NULL;

		if (!use)
			continue;
		use->runnable_ns += thread->run_ns + thread->wait_ns;
		use->long_waiters += is_long_waiter(thread);
		for (size_t word = 0; word < activity->cpu_words; word++)
			use->cpus.words[word] |= thread->cpus[word];
	}
	for (struct share *share = reckoning->shares; share < reckoning->shares + reckoning->share_count;
	     share++) {
		struct quota *quota = share->victim->quota;

		share->outside =
			quota && quota != (share->culprit->quota ?: quota_of(reckoning, share->culprit));
		if (share->outside)
			quota->use.outside_ns += (int64_t)share->wait_ns;
	}
}

/* The kernel counts a throttle once for each CPU, and every runnable thread on that CPU waits through it. */
static void settle(struct quota *quota, int64_t elapsed_ns)
{
	struct quota_use *use = &quota->use;
	double threads = fmax(use->long_waiters, (double)use->runnable_ns / (double)elapsed_ns);
	double factor = QUOTA_MARGIN * fmax(threads / MAX(cpuset_count(&use->cpus), 1), 1);
	double caused_ns =
		fmin((double)quota->throttled_ns * factor, (double)(use->idle_ns + use->outside_ns));

	use->share = caused_ns > (double)use->idle_ns
	                     ? (caused_ns - (double)use->idle_ns) / (double)use->outside_ns
	                     : 0;
	use->settled = true;
	quota->throttled_ns = MAX(quota->throttled_ns - (int64_t)(caused_ns * QUOTA_MARGIN / factor), 0);
}

static void charge_quotas(struct reckoning *reckoning)
{
	for (struct party *party = reckoning->parties.first; party; party = party->next)
		if (party->quota && !party->quota->use.settled)
			settle(party->quota, reckoning->second->elapsed_ns);
	for (struct share *share = reckoning->shares; share < reckoning->shares + reckoning->share_count;
	     share++) {
		double part = share->outside ? share->victim->quota->use.share : 0;

		share->victim->quota_ns += (int64_t)(share->wait_ns * part);
		share->wait_ns *= 1 - part;
		share->longest_ns *= 1 - part;
	}
}

static void send_row(struct reckoning *reckoning, const struct share *share, const char *cause,
                     bool remainder)
{
	static const struct party nobody = { .uid = NAN };
	const struct party *victim = share->victim ?: &nobody, *culprit = share->culprit ?: &nobody;
	const union field row[WAIT_COLUMN_COUNT] = {
		[WAIT_PID] = { victim->pid ?: NAN },
		[WAIT_NAME].text = share->victim ? victim->name : NULL,
		[WAIT_UID] = { victim->uid },
		[WAIT_GUARDED] = { victim->guarded },
		[WAIT_WORKLOAD_CGROUP].text = victim->home.workload_cgroup,
		[WAIT_WORKLOAD].text = victim->home.workload,
		[WAIT_CAUSE].text = cause,
		[WAIT_BY_PID] = { culprit->pid ?: NAN },
		[WAIT_BY_NAME].text = share->culprit ? culprit->name : NULL,
		[WAIT_BY_UID] = { culprit->uid },
		[WAIT_BY_GUARDED] = { culprit->guarded },
		[WAIT_BY_WORKLOAD_CGROUP].text = culprit->home.workload_cgroup,
		[WAIT_BY_WORKLOAD].text = culprit->home.workload,
		[WAIT_REMAINDER] = { remainder },
		[WAIT_SECONDS] = { share->wait_ns / NS_PER_S },
		[WAIT_LONGEST] = { remainder ? NAN : share->longest_ns / NS_PER_S },
		[WAIT_COUNT] = { remainder ? NAN : share->count },
		[WAIT_ESTIMATE] = { reckoning->second->missed || victim->quota },
		[WAIT_PLACE].text = victim->place,
		[WAIT_BY_PLACE].text = culprit->place,
	};

	/* The last row is kept for the machine's remainder. */
	if (share->victim && ++reckoning->row_count >= WAIT_ROWS_MAX)
		return;
	output_row(reckoning->out, &table_waits, row);
	reckoning->sent_ns += (int64_t)share->wait_ns;
	if (share->victim)
		share->victim->sent_ns += (int64_t)share->wait_ns;
}

static int compare_addresses(const void *a, const void *b)
{
	return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static int compare_shares(const void *first, const void *second)
{
	const struct share *a = first, *b = second;

	return compare_addresses(a->victim, b->victim)
	               ?: compare_addresses(a->culprit->kind, b->culprit->kind)
	                          ?: compare_addresses(a->culprit, b->culprit);
}

/* Sends the shares of one victim and one kind of culprit, which begin at `first`. Returns their end. */
static struct share *send_kind(struct reckoning *reckoning, struct share *first)
{
	struct share *end = first, *last = reckoning->shares + reckoning->share_count;
	size_t culprits = 0;

	for (; end < last && end->victim == first->victim && end->culprit->kind == first->culprit->kind;
	     end++)
		culprits += end == first || end->culprit != end[-1].culprit;
	for (struct share *share = first; culprits > NAMED_MAX && share < end; share++)
		share->culprit = share->culprit->kind;
	while (first < end) {
		struct share sum = *first;

		while (++first < end && first->culprit == sum.culprit) {
			sum.wait_ns += first->wait_ns;
			sum.longest_ns = fmax(sum.longest_ns, first->longest_ns);
			sum.count += first->count;
		}
		if (sum.wait_ns >= LONG_WAIT_NS)
			send_row(reckoning, &sum, "cpu", false);
	}
	return end;
}

static void send_unblamed(struct reckoning *reckoning, struct party *victim)
{
	if (victim->quota_ns >= LONG_WAIT_NS) {
		uint64_t count = MAX(victim->quota->periods, 1) * MAX(victim->long_waiters, 1);

		send_row(reckoning,
		         &(struct share){ victim, .wait_ns = (double)victim->quota_ns,
		                          .longest_ns = (double)MIN(victim->longest_ns, victim->quota_ns),
		                          .count = (double)MIN(count, victim->waits) },
		         "quota", false);
	}
	if (victim->wait_ns - victim->sent_ns >= NOTABLE_NS)
		send_row(reckoning,
		         &(struct share){ victim, .wait_ns = (double)(victim->wait_ns - victim->sent_ns) },
		         "cpu", true);
}

void wait_rows_send(struct wait_rows *rows, const struct waited_second *second, struct output *out)
{
	AUTO_FREE struct share *shares = calloc(second->activity->blame_count + 1, sizeof(*shares));
	struct reckoning reckoning = { second, out, &rows->quotas, .shares = shares };
	int64_t left_ns;

	if (!shares)
		return;
	parties_init(&reckoning.parties, rows->shared, rows->legacy);
	quotas_next_second(&rows->quotas);
	gather(&reckoning);
	add_up_victims(&reckoning);
	pool_the_unblamed(&reckoning);
	if (find_quotas(&reckoning)) {
		measure_quotas(&reckoning);
		charge_quotas(&reckoning);
	}
	qsort(shares, reckoning.share_count, sizeof(*shares), compare_shares);
	for (struct share *share = shares; share < shares + reckoning.share_count;)
		share = send_kind(&reckoning, share);
	for (struct party *party = reckoning.parties.first; party; party = party->next)
		send_unblamed(&reckoning, party);
	left_ns = MAX(second->wait_ns - reckoning.sent_ns, 0);
	if (left_ns > 0 || second->missed)
		send_row(&reckoning, &(struct share){ .wait_ns = (double)left_ns }, "cpu", true);
	parties_done(&reckoning.parties);
}
