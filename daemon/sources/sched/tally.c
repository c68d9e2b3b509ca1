#include "sources/sched/tally.h"

#include "base/array.h"
#include "base/clock.h"
#include "sources/sched/roster.h"

#include <hwmond/cleanup.h>
#include <string.h>
#include <sys/param.h>

_Static_assert(sizeof(struct hook_thread) == 128, "a slot is two cache lines");
_Static_assert(HOOK_THREAD_BINS == SPREAD_BINS && SPREAD_FIRST_BIN + HOOK_LONG_BINS == HISTOGRAM_BINS,
               "the program's bins are those of the metrics");

struct tally {
	const struct hook_maps *maps;
	struct roster roster;
	bool partial;
	bool missed; /* something, since the activity was last taken */
	uint64_t dropped;
	struct hook_counts *reported; /* by CPU number */
	int64_t period_from_ns;
	struct trace_period period;
	struct activity activity;
	uint64_t *cpu_sets; /* of the activity's threads */
	size_t thread_capacity, blame_capacity;
};

/* The program looks at `watched` when it meets a new epoch. */
static void watch(const struct hook_maps *maps, const struct cpuset *cpus)
{
	for (unsigned cpu = 0; cpu < maps->cpu_count; cpu++) {
		maps->cpus[cpu].watched = cpus && cpuset_has(cpus, cpu);
		maps->cpus[cpu].running = HOOK_NO_SLOT;
	}
	__atomic_fetch_add(maps->epoch, 1, __ATOMIC_SEQ_CST);
}

struct tally *tally_new(const struct hook_maps *maps, const struct cpuset *cpus, bool partial, int64_t now_ns)
{
	struct tally *tally = malloc(sizeof(*tally));

	if (!tally)
		return NULL;
	*tally = (struct tally){
		.maps = maps,
		.partial = partial,
		.missed = true,
		.reported = calloc(maps->cpu_count, sizeof(*tally->reported)),
		.period_from_ns = now_ns,
		.period.cpus = calloc(maps->cpu_count, sizeof(*tally->period.cpus)),
	};
	if (roster_init(&tally->roster, maps) < 0 || !tally->reported || !tally->period.cpus) {
		tally_free(tally);
		return NULL;
	}
	for (unsigned cpu = 0; cpu < maps->cpu_count; cpu++) {
		tally->reported[cpu] = maps->cpus[cpu].counts;
		maps->cpus[cpu].longest_ns = 0;
	}
	for (size_t slot = 0; slot < maps->sizes.threads; slot++)
		maps->threads[slot].tag = 0;
	memset(maps->touched, 0, 2 * maps->sizes.threads / 8);
	watch(maps, cpus);
	return tally;
}

void tally_free(struct tally *tally)
{
	if (!tally)
		return;
	watch(tally->maps, NULL);
	roster_done(&tally->roster);
	free(tally->reported);
	free(tally->period.cpus);
	free(tally->activity.threads);
	free(tally->activity.blames);
	free(tally->cpu_sets);
	free(tally);
}

void tally_drain(struct tally *tally)
{
	roster_drain(&tally->roster);
}

/* A plain read comes first, so that memory which another CPU writes is not taken from it for nothing. */
static uint64_t take_word(__u64 *word)
{
	return __atomic_load_n(word, __ATOMIC_RELAXED) ? __atomic_exchange_n(word, 0, __ATOMIC_RELAXED) : 0;
}

/* Sums the gains of all CPUs, in the shape of their counts. Plain loops over arrays become vector code. */
struct wait_gains {
	uint32_t short_waits[HOOK_SHORT_BINS], long_waits[HOOK_LONG_BINS];
};

static void take_cpu(struct tally *tally, unsigned cpu, struct wait_gains *gains, uint64_t *overflows)
{
	struct hook_counts now = tally->maps->cpus[cpu].counts, *before = &tally->reported[cpu];
	struct waits *waits = &tally->period.waits;
	int64_t longest_ns = (int64_t)take_word(&tally->maps->cpus[cpu].longest_ns);

	tally->period.cpus[cpu].traced = (struct cpu_counts){
		.switches = { [SWITCH_VOLUNTARY] = now.voluntary_switches - before->voluntary_switches,
		              [SWITCH_PREEMPTED] = now.preempted_switches - before->preempted_switches,
		              [SWITCH_IDLE] = now.idle_switches - before->idle_switches },
		.migrations = now.migrations - before->migrations,
		.wakeups = now.wakeups - before->wakeups,
	};
	waits->total_ns += now.wait_ns - before->wait_ns;
	waits->max_ns = MAX(waits->max_ns, longest_ns);
	for (size_t i = 0; i < HOOK_SHORT_BINS; i++)
		gains->short_waits[i] += now.short_waits[i] - before->short_waits[i];
	for (size_t i = 0; i < HOOK_LONG_BINS; i++)
		gains->long_waits[i] += now.long_waits[i] - before->long_waits[i];
	for (size_t i = 0; i < HOOK_OVERFLOW_COUNT; i++)
		overflows[i] += now.overflows[i] - before->overflows[i];
	*before = now;
}

const struct trace_period *tally_take_period(struct tally *tally, int64_t now_ns,
                                             uint64_t ret_overflows[static HOOK_OVERFLOW_COUNT])
{
	struct trace_period *period = &tally->period;
	struct wait_gains gains = { 0 };

	period->elapsed_ns = period->traced_ns = now_ns - tally->period_from_ns;
	period->waits = (struct waits){ 0 };
	tally->period_from_ns = now_ns;
	memset(ret_overflows, 0, HOOK_OVERFLOW_COUNT * sizeof(*ret_overflows));
	for (unsigned cpu = 0; cpu < tally->maps->cpu_count; cpu++)
		if (tally->maps->cpus[cpu].watched)
			take_cpu(tally, cpu, &gains, ret_overflows);
	for (unsigned i = 0; i < HOOK_SHORT_BINS; i++)
		period->waits.bins[histogram_bin(i << HOOK_SHORT_SHIFT)] += gains.short_waits[i];
	for (unsigned i = 0; i < HOOK_LONG_BINS; i++)
		period->waits.bins[SPREAD_FIRST_BIN + i] = gains.long_waits[i];
	for (unsigned bin = 0; bin < HISTOGRAM_BINS; bin++)
		period->waits.count += period->waits.bins[bin];
	ret_overflows[HOOK_OVERFLOW_RECORDS] += tally->roster.dropped - tally->dropped;
	tally->dropped = tally->roster.dropped;
	tally->missed |= ret_overflows[HOOK_OVERFLOW_THREADS] || ret_overflows[HOOK_OVERFLOW_RECORDS];
	return period;
}

/* Returns how far a total has risen. One that was estimated too high waits for the truth to catch up. */
static int64_t raise_total(uint64_t *total, uint64_t now)
{
	uint64_t before = *total;

	*total = MAX(before, now);
	return (int64_t)(*total - before);
}

static uint32_t raise_count(uint64_t *total, uint32_t now)
{
	uint32_t gain = now - (uint32_t)*total;

	*total += gain;
	return gain;
}

static void take_spread(struct followed *followed, const struct hook_thread *thread, struct wait_spread *ret)
{
	ret->count = thread->waits - followed->waits;
	ret->longest_ns = thread->longest_ns;
	followed->waits = thread->waits;
	for (size_t bin = 0; bin < SPREAD_BINS; bin++)
		ret->bins[bin] = (uint16_t)(thread->bins[bin] - followed->bins[bin]);
	memcpy(followed->bins, thread->bins, sizeof(followed->bins));
}

static void list_thread(struct tally *tally, struct followed *followed, const struct hook_thread *thread)
{
	const struct hook_maps *maps = tally->maps;
	size_t words = maps->sizes.cpu_words;
	uint64_t *cpus = tally->cpu_sets + tally->activity.count * words;
	struct thread_activity *listed = &tally->activity.threads[tally->activity.count++];
	struct thread_totals *totals = &followed->totals;

	for (size_t i = 0; i < words; i++)
		cpus[i] = followed->slot == HOOK_NO_SLOT
		                  ? 0
		                  : take_word(&maps->left_cpus[followed->slot * words + i]);
	if (thread->cpu < maps->cpu_count)
		cpus[thread->cpu / 64] |= UINT64_C(1) << thread->cpu % 64;
	listed->tid = followed->facts.tid;
	listed->voluntary_switches = raise_count(&totals->voluntary_switches, thread->voluntary_switches);
	listed->preempted_switches = raise_count(&totals->preempted_switches, thread->preempted_switches);
	listed->slept_ns =
		followed->slot == HOOK_NO_SLOT ? 0 : (int64_t)take_word(&maps->slept_ns[followed->slot]);
	listed->wait_ns = raise_total(&totals->wait_ns, thread->wait_ns);
	listed->wait_ns -= MIN(listed->slept_ns, listed->wait_ns);
	listed->run_ns = raise_total(&totals->run_ns, thread->run_ns);
	listed->cpus = cpus;
	listed->facts = &followed->facts;
	listed->totals = *totals;
	take_spread(followed, thread, &listed->waits);
}

/* Copies a slot. If its thread has a CPU, the run so far is added, unless it ends meanwhile. */
static void read_slot(const struct hook_maps *maps, uint32_t slot, int64_t now_ns, struct hook_thread *ret)
{
	struct hook_thread *thread = &maps->threads[slot];
	unsigned number = __atomic_load_n(&thread->cpu, __ATOMIC_RELAXED);
	const volatile struct hook_cpu *cpu = number < maps->cpu_count ? &maps->cpus[number] : NULL;
	uint64_t since_ns = cpu && cpu->running == slot ? cpu->since_ns : 0;

	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	*ret = *thread;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	ret->tag = __atomic_load_n(&thread->tag, __ATOMIC_RELAXED);
	if (since_ns && cpu->running == slot && cpu->since_ns == since_ns)
		ret->run_ns += MAX(now_ns - (int64_t)(since_ns + cpu->to_monotonic_ns), 0);
}

static void list_slot(struct tally *tally, uint32_t slot, uint32_t epoch, int64_t now_ns)
{
	struct followed *followed = tally->roster.by_slot[slot];
	struct hook_thread thread;

	read_slot(tally->maps, slot, now_ns, &thread);
	if (followed && !followed->ending && followed->facts.tid == (int32_t)thread.tag) {
		thread.longest_ns = take_word(&tally->maps->threads[slot].longest_ns);
		list_thread(tally, followed, &thread);
	} else if (thread.tag != 0 && thread.tag >> 32 <= epoch) {
		/* Its first record was dropped. Without a slot, it is introduced again. */
		__atomic_compare_exchange_n(&tally->maps->threads[slot].tag, &thread.tag, 0, false,
		                            __ATOMIC_RELAXED, __ATOMIC_RELAXED);
		tally->missed = true;
	}
}

static void list_endings(struct tally *tally)
{
	struct roster *roster = &tally->roster;

	for (const struct ending *ending = roster->endings;
	     ending && ending < roster->endings + roster->ending_count; ending++) {
		ending->followed->facts.ended = true;
		ending->followed->facts.process_ended = ending->process_ended;
		list_thread(tally, ending->followed, &ending->thread);
		tally->activity.threads[tally->activity.count - 1].totals.run_ns = ending->thread.run_ns;
		roster_forget(roster, ending->followed);
	}
	if (roster->ending_count < roster->ending_capacity / 8) {
		free(TAKE(roster->endings));
		roster->ending_capacity = 0;
	}
	roster->ending_count = 0;
}

/* The room is kept for the next second, unless it has become far too large. */
static bool make_room(struct tally *tally, size_t count)
{
	if (count <= tally->thread_capacity && tally->thread_capacity <= 4 * count + 256)
		return true;
	free(tally->activity.threads);
	free(tally->cpu_sets);
	count += count / 2 + 1;
	tally->activity.threads = reallocarray(NULL, count, sizeof(*tally->activity.threads));
	tally->cpu_sets = reallocarray(NULL, count * tally->maps->sizes.cpu_words, sizeof(*tally->cpu_sets));
	tally->thread_capacity = tally->activity.threads && tally->cpu_sets ? count : 0;
	return tally->thread_capacity > 0;
}

static void list_threads(struct tally *tally, __u64 *touched, uint32_t epoch, int64_t now_ns)
{
	size_t words = tally->maps->sizes.threads / 64, count = 0;

	for (size_t i = 0; i < words; i++)
		count += touched[i] ? __builtin_popcountll(touched[i]) : 0;
	if (!make_room(tally, count + tally->roster.ending_count)) {
		tally->missed = true;
		return;
	}
	/* A CPU that read the epoch just before it changed can still set a bit, hence the limit. */
	for (size_t i = 0; i < words; i++)
		for (uint64_t rest = take_word(&touched[i]); rest && tally->activity.count < count;
		     rest &= rest - 1)
			list_slot(tally, i * 64 + __builtin_ctzll(rest), epoch, now_ns);
	list_endings(tally);
}

static void list_blames(struct tally *tally, unsigned cpu, uint32_t epoch)
{
	const struct hook_maps *maps = tally->maps;
	const struct hook_second *second = &maps->cpus[cpu].seconds[epoch & 1];
	const struct hook_blame *entries =
		maps->blames + (size_t)(2 * cpu + (epoch & 1)) * maps->sizes.blames;
	size_t count = second->epoch == epoch ? MIN(second->count, maps->sizes.blames) : 0;
	struct activity *activity = &tally->activity;

	if (ARRAY_RESERVE(activity->blames, tally->blame_capacity, activity->blame_count + count) < 0)
		return;
	for (size_t i = 0; i < count; i++) {
		const struct hook_blame *entry = &entries[second->blames[i] & (maps->sizes.blames - 1)];
		struct followed *victim = map_get(&tally->roster.by_tid, entry->victim_tid);
		struct followed *culprit = map_get(&tally->roster.by_tid, entry->culprit_tid);

		if (victim && culprit && entry->epoch == epoch)
			activity->blames[activity->blame_count++] = (struct blame){
				.victim = &victim->facts,
				.culprit = &culprit->facts,
				.victims = entry->key >> 32 & HOOK_KEY_KIND,
				.culprits = entry->key & HOOK_KEY_KIND,
				.count = entry->count,
				.wait_ns = (int64_t)entry->wait_ns,
				.longest_ns = (int64_t)entry->longest_ns,
			};
	}
}

const struct activity *tally_take_activity(struct tally *tally, int64_t now_ns)
{
	const struct hook_maps *maps = tally->maps;
	uint32_t epoch = *maps->epoch;
	__u64 *touched = maps->touched + (epoch & 1) * (maps->sizes.threads / 64);
	struct activity *activity = &tally->activity;

	/* A thread that kept its CPU all the time made no switch. */
	for (unsigned cpu = 0; cpu < maps->cpu_count; cpu++) {
		uint32_t slot = __atomic_load_n(&maps->cpus[cpu].running, __ATOMIC_RELAXED);

		if (slot < maps->sizes.threads)
			__atomic_fetch_or(&touched[slot / 64], UINT64_C(1) << slot % 64, __ATOMIC_RELAXED);
	}
	__atomic_store_n(maps->epoch, epoch + 1, __ATOMIC_SEQ_CST);
	roster_age(&tally->roster);
	roster_drain(&tally->roster);
	activity->counted = true;
	activity->cpu_words = maps->sizes.cpu_words;
	activity->count = activity->blame_count = 0;
	list_threads(tally, touched, epoch, now_ns);
	for (unsigned cpu = 0; cpu < maps->cpu_count; cpu++)
		list_blames(tally, cpu, epoch);
	activity->complete = !tally->missed && !tally->partial;
	tally->missed = false;
	return activity;
}
