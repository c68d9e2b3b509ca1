/* The bounds on what tracing costs, on machines of any size. */
#include "base/clock.h"
#include "sources/sched/budget.h"
#include "unit/unit.h"

#include <hwmond/cleanup.h>

#define HOOK_NS 335           /* what the budget charges a CPU for each event */
#define READ_SWITCH_NS 127    /* measured, with the switch's wake-up */
#define PAGE_DATA_BYTES 4080U /* of a page of 4096 */

static const struct sched_settings defaults = { .overhead_budget = 0.03,
	                                        .reader_budget = 0.2,
	                                        .event_cost_ns = 300 };

struct spent {
	double cpu, reader; /* shares of the time */
	double interrupted; /* CPUs a second, each counted once for a rest that disables the tracepoints */
};

/* Ten seconds of a load that makes this many switches a second on each CPU, each with a wake-up. */
static struct spent simulate(const struct sched_settings *settings, size_t cpu_count, uint64_t per_second)
{
	AUTO_FREE struct budget *budget = budget_new(settings, cpu_count, cpu_count, 0);
	AUTO_FREE struct cpu_counts *counts = calloc(cpu_count, sizeof(*counts));
	int64_t now_ns = 0, reader_ns = 0;
	uint64_t step = per_second / 200, interrupted = 0;
	struct rest rest;

	while (now_ns < 10 * NS_PER_S) {
		for (size_t cpu = 0; cpu < cpu_count; cpu++) {
			counts[cpu].switches[SWITCH_VOLUNTARY] += step;
			counts[cpu].wakeups += step;
			reader_ns += (int64_t)step * READ_SWITCH_NS;
		}
		now_ns += 5 * NS_PER_MS;
		rest = budget_charge(budget, now_ns, counts, reader_ns);
		now_ns += rest.length_ns;
		interrupted += rest.disables ? cpu_count : 0;
		assert_int_equal(budget_charge(budget, now_ns, counts, reader_ns).length_ns, 0);
	}
	return (struct spent){ 2.0 * (double)counts[0].wakeups * HOOK_NS / (double)now_ns,
		               (double)reader_ns / (double)now_ns,
		               (double)interrupted * NS_PER_S / (double)now_ns };
}

static void the_budget_limits_only_what_exceeds_it(void **state)
{
	assert_near(simulate(&defaults, 2, 44000).cpu, 44000 * 2e-9 * HOOK_NS, 1e-6);
	assert_near(simulate(&defaults, 2, 60000).cpu, 0.02, 0.01);
	assert_near(simulate(&defaults, 2, 450000).cpu, 0.02, 0.01);
}

static void many_cpus_within_their_budgets_cannot_swamp_the_reader(void **state)
{
	struct sched_settings unbounded = defaults;

	unbounded.reader_budget = 0;
	assert_near(simulate(&unbounded, 384, 40000).reader, 1.95, 0.01);
	assert_near(simulate(&defaults, 384, 40000).reader, 0.15, 0.05);
	assert_near(simulate(&defaults, 384, 4000).reader, 0.195, 0.001);
}

static void rests_interrupt_no_more_on_a_larger_machine(void **state)
{
	struct sched_settings unbounded = defaults;

	unbounded.reader_budget = 0;
	for (size_t cpu_count = 96; cpu_count <= 1536; cpu_count *= 4)
		assert_near(simulate(&unbounded, cpu_count, 450000).interrupted, 350, 50);
	assert_near(simulate(&defaults, 384, 40000).interrupted, 0, 0);
}

static void without_a_budget_nothing_rests(void **state)
{
	struct sched_settings off = defaults;

	off.overhead_budget = 0;
	assert_near(simulate(&off, 384, 450000).cpu, 450000 * 2e-9 * HOOK_NS, 1e-6);
}

/* As the kernel allocates them: whole pages, and one more for the reader. */
static size_t buffers_bytes(const struct sched_settings *settings, size_t cpu_count)
{
	size_t kib = (budget_buffer_size(settings, cpu_count, 4096).bytes + 1023) / 1024;

	return ((kib * 1024 + PAGE_DATA_BYTES - 1) / PAGE_DATA_BYTES + 1) * 4096 * cpu_count;
}

static void the_buffers_of_all_cpus_have_one_bound(void **state)
{
	struct sched_settings off = { 0 }, chosen = defaults;

	for (size_t cpu_count = 1; cpu_count <= 2048; cpu_count++) {
		assert_true(buffers_bytes(&defaults, cpu_count) <= BUFFERS_BYTES_MAX);
		assert_true(buffers_bytes(&off, cpu_count) <= BUFFERS_UNBUDGETED_BYTES_MAX);
	}
	assert_int_equal(budget_buffer_size(&defaults, 32, 4096).bytes, 1 << 20);
	assert_int_equal(budget_buffer_size(&defaults, 384, 4096).bytes >> 10, 161);
	chosen.buffer_bytes = 4 << 20;
	assert_int_equal(budget_buffer_size(&chosen, 384, 4096).bytes, 4 << 20);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_budget_limits_only_what_exceeds_it),
		cmocka_unit_test(many_cpus_within_their_budgets_cannot_swamp_the_reader),
		cmocka_unit_test(rests_interrupt_no_more_on_a_larger_machine),
		cmocka_unit_test(without_a_budget_nothing_rests),
		cmocka_unit_test(the_buffers_of_all_cpus_have_one_bound),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
