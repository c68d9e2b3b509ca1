/* The reader of the BPF program's maps, and the arithmetic that the program shares with it. */
#include "base/clock.h"
#include "sources/sched/tally.h"
#include "unit/hook_fixture.h"
#include "unit/unit.h"

struct rig {
	struct fake_hook *hook;
	struct tally *tally;
};

static int set_up(void **state)
{
	struct rig *rig = malloc(sizeof(*rig));

	rig->hook = fake_hook_new(130);
	rig->tally = tally_new(&rig->hook->maps, &rig->hook->cpus, false, 0);
	tally_take_activity(rig->tally, 0);
	*state = rig;
	return 0;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;

	tally_free(rig->tally);
	fake_hook_free(rig->hook);
	free(rig);
	return 0;
}

static struct hook_thread *begin(struct rig *rig, __u32 tid, unsigned cpu)
{
	struct hook_thread *thread = fake_switch(rig->hook, tid, cpu);

	fake_tell(rig->hook, tid, HOOK_BEGIN, 1);
	return thread;
}

static void counts_that_wrap_give_their_true_gain(void **state)
{
	struct rig *rig = *state;
	struct hook_counts *counts = &rig->hook->maps.cpus[129].counts;
	uint64_t overflows[HOOK_OVERFLOW_COUNT];
	const struct trace_period *period;

	counts->idle_switches = counts->short_waits[3] = counts->overflows[HOOK_OVERFLOW_THREADS] =
		UINT32_MAX;
	tally_take_period(rig->tally, NS_PER_S, overflows);
	counts->idle_switches += 7;
	counts->short_waits[3] += 5;
	counts->long_waits[0]++;
	counts->overflows[HOOK_OVERFLOW_THREADS] += 2;
	period = tally_take_period(rig->tally, 2 * NS_PER_S, overflows);
	assert_int_equal(period->cpus[129].traced.switches[SWITCH_IDLE], 7);
	assert_int_equal(period->waits.bins[histogram_bin(400)], 5);
	assert_int_equal(period->waits.bins[histogram_bin(HOOK_SHORT_NS)], 1);
	assert_int_equal(period->waits.count, 6);
	assert_int_equal(overflows[HOOK_OVERFLOW_THREADS], 2);
	assert_false(tally_take_activity(rig->tally, 2 * NS_PER_S)->complete);
	assert_true(tally_take_activity(rig->tally, 3 * NS_PER_S)->complete);
}

static void a_thread_that_keeps_its_cpu_is_listed_with_its_time(void **state)
{
	struct rig *rig = *state;
	struct hook_thread *thread = begin(rig, 77, 129);
	struct hook_cpu *cpu = &rig->hook->maps.cpus[129];
	const struct activity *activity;

	cpu->running = 77;
	cpu->since_ns = 100;
	cpu->to_monotonic_ns = NS_PER_S / 2 - 100;
	assert_int_equal(tally_take_activity(rig->tally, NS_PER_S)->threads[0].run_ns, NS_PER_S / 2);
	activity = tally_take_activity(rig->tally, 2 * NS_PER_S);
	assert_int_equal(activity->count, 1);
	assert_int_equal(activity->threads[0].run_ns, NS_PER_S);
	assert_int_equal(activity->threads[0].cpus[2], 2);
	assert_string_equal(activity->threads[0].facts->cgroup->path, "/system.slice/unit1.service");

	/* Stolen time made that an overestimate. */
	cpu->running = HOOK_NO_SLOT;
	fake_switch(rig->hook, 77, 129);
	thread->run_ns = NS_PER_S;
	assert_int_equal(tally_take_activity(rig->tally, 3 * NS_PER_S)->threads[0].run_ns, 0);
	assert_int_equal(tally_take_activity(rig->tally, 4 * NS_PER_S)->count, 0);
}

static void an_id_that_is_used_again_within_a_second_is_two_threads(void **state)
{
	struct rig *rig = *state;
	const struct activity *activity;

	begin(rig, 5, 0)->wait_ns = 3000;
	fake_tell(rig->hook, 5, HOOK_END, 1);
	rig->hook->maps.threads[5].wait_ns = 0;
	begin(rig, 5, 1)->wait_ns = 40;
	activity = tally_take_activity(rig->tally, NS_PER_S);
	assert_int_equal(activity->count, 2);
	assert_false(activity->threads[0].facts->ended);
	assert_int_equal(activity->threads[0].wait_ns, 40);
	assert_true(activity->threads[1].facts->process_ended);
	assert_int_equal(activity->threads[1].totals.wait_ns, 3000);
}

static void a_culprit_can_be_named_in_the_second_after_its_end(void **state)
{
	struct rig *rig = *state;
	const struct activity *activity;

	begin(rig, 5, 0);
	begin(rig, 6, 0);
	activity = tally_take_activity(rig->tally, NS_PER_S);
	fake_tell(rig->hook, 6, HOOK_END, 1);
	tally_drain(rig->tally);
	assert_false(activity->threads[1].facts->ended);
	for (int second = 2; second <= 4; second++) {
		fake_blame(rig->hook, 129, 5, 6, NS_PER_MS);
		activity = tally_take_activity(rig->tally, second * NS_PER_S);
		assert_int_equal(activity->blame_count, second < 4);
		assert_true(second == 4 || activity->blames[0].culprit->ended);
	}
}

static void a_thread_without_its_first_record_is_introduced_again(void **state)
{
	struct rig *rig = *state;
	struct hook_thread *thread = fake_switch(rig->hook, 9, 0);
	const struct activity *activity = tally_take_activity(rig->tally, NS_PER_S);

	assert_int_equal(activity->count, 0);
	assert_false(activity->complete);
	assert_int_equal(thread->tag, 0);
}

static void records_are_whole_across_the_end_of_the_ring(void **state)
{
	struct rig *rig = *state;
	size_t ended = 0;

	for (__u32 tid = 1; rig->hook->produced < 3ul * rig->hook->maps.sizes.ring_bytes; tid++) {
		begin(rig, tid, 0);
		fake_tell(rig->hook, tid, HOOK_END, 1);
		tally_drain(rig->tally);
		ended++;
	}
	assert_int_equal(tally_take_activity(rig->tally, NS_PER_S)->count, ended);
	assert_int_equal(rig->hook->consumed, rig->hook->produced);
}

static void the_maps_of_384_cpus_stay_within_their_bound(void **state)
{
	struct hook_sizes sizes = hook_sizes_for(&(struct sched_settings){ 0 }, 384);
	size_t bytes = sizes.threads * (sizeof(struct hook_thread) + sizeof(__u64) * sizes.cpu_words) +
	               384 * (sizeof(struct hook_cpu) + 2 * sizeof(struct hook_blame) * sizes.blames) +
	               sizes.ring_bytes;

	assert_in_range(bytes, 36 << 20, 40 << 20);
	assert_int_equal(hook_sizes_for(&(struct sched_settings){ .max_threads = 1000 }, 384).threads, 1024);
}

/* What the pieces of the last `wait_ns` give to process 1. They must add up to the wait. */
static uint64_t share_of_first(struct run_log *log, uint64_t wait_ns)
{
	struct wait_cut cut = run_log_cut(log, log->end_ns - wait_ns, log->end_ns);
	uint64_t share_ns = 0, sum_ns = 0;

	assert_in_range(cut.pieces, 1, RUN_PIECES_MAX);
	for (uint64_t piece = 0; piece < cut.pieces; piece++) {
		__u64 piece_ns;

		share_ns += run_log_piece(log, &cut, piece, &piece_ns)->pid == 1 ? piece_ns : 0;
		sum_ns += piece_ns;
	}
	assert_in_range(sum_ns, wait_ns - RUN_PIECES_MAX, wait_ns);
	return share_ns;
}

static void run_for(struct run_log *log, __u32 pid, uint64_t length_ns)
{
	run_log_add(log, (struct run){ log->end_ns + length_ns, pid, pid });
}

static void a_wait_is_divided_among_those_that_ran_during_it(void **state)
{
	struct run_log log = { 0 };

	run_for(&log, 9, NS_PER_S);
	run_for(&log, 1, 30 * NS_PER_MS);
	run_for(&log, 2, 200 * NS_PER_US);
	run_for(&log, 1, 19 * NS_PER_MS);
	run_for(&log, 2, 800 * NS_PER_US);
	assert_int_equal(share_of_first(&log, 50 * NS_PER_MS), 49 * NS_PER_MS);
	assert_int_equal(share_of_first(&log, 30 * NS_PER_MS), 29 * NS_PER_MS);
	assert_int_equal(share_of_first(&log, 500 * NS_PER_US), 0);
	for (__u32 i = 0; i < 100; i++)
		run_for(&log, 2 + i % 2, 100 * NS_PER_US);
	assert_in_range(share_of_first(&log, 60 * NS_PER_MS), 42 * NS_PER_MS, 56 * NS_PER_MS);
	for (__u32 i = 0; i < 1000; i++)
		run_for(&log, 1 + i % 2, i % 2 ? 100 * NS_PER_US : 10 * NS_PER_MS);
	assert_in_range(share_of_first(&log, 4 * NS_PER_S), 3 * NS_PER_S, 4 * NS_PER_S);
}

static void the_99th_percentile_lies_in_the_bin_of_the_true_one(void **state)
{
	struct wait_spread spread = { 0 }, tiny = { 0 };

	assert_true(isnan(wait_spread_p99_seconds(&spread)));
	for (uint64_t us = 1; us <= 10000; us++)
		wait_spread_note(&spread, us * NS_PER_US);
	assert_near(wait_spread_p99_seconds(&spread), 0.0099, 0.00001);
	for (int i = 0; i < 1000000; i++)
		wait_spread_note(&tiny, 2000);
	assert_near(wait_spread_p99_seconds(&tiny), 2e-6, 1e-9);
	wait_spread_add(&spread, &tiny);
	assert_near(wait_spread_longest_seconds(&spread), 0.01, 1e-9);
	assert_true(wait_spread_p99_seconds(&spread) < 17e-6);
}

#define WITH_RIG(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_RIG(counts_that_wrap_give_their_true_gain),
		WITH_RIG(a_thread_that_keeps_its_cpu_is_listed_with_its_time),
		WITH_RIG(an_id_that_is_used_again_within_a_second_is_two_threads),
		WITH_RIG(a_culprit_can_be_named_in_the_second_after_its_end),
		WITH_RIG(a_thread_without_its_first_record_is_introduced_again),
		WITH_RIG(records_are_whole_across_the_end_of_the_ring),
		cmocka_unit_test(the_maps_of_384_cpus_stay_within_their_bound),
		cmocka_unit_test(a_wait_is_divided_among_those_that_ran_during_it),
		cmocka_unit_test(the_99th_percentile_lies_in_the_bin_of_the_true_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
