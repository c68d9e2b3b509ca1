/* The pacer, on a clock of our own. */
#include "sources/pmu/pacer.h"
#include "unit/unit.h"

#include <hwmond/cleanup.h>
#include <stdlib.h>
#include <sys/param.h>

#define GROUPS_MAX 1024

struct bed {
	struct pacer pacer;
	int64_t now_ns;
	unsigned interrupts, most_interrupts, on_count, most_on;
	struct {
		bool turns, on;
		unsigned reads;
		int64_t since_ns, on_ns, longest_ns;
		double share;
		unsigned tenths; /* a bit for each tenth of a second in which it was started */
	} groups[GROUPS_MAX];
};

static void note_read(void *user, size_t group, double share)
{
	struct bed *bed = user;

	assert_false(bed->groups[group].on);
	bed->interrupts += !bed->groups[group].turns;
	bed->groups[group].reads++;
	bed->groups[group].share = share;
}

static void note_enable(void *user, size_t index, bool on)
{
	struct bed *bed = user;
	__typeof__(bed->groups[0]) *group = &bed->groups[index];

	assert_true(group->turns && group->on != on);
	bed->interrupts++;
	bed->on_count += on ? 1 : -1;
	bed->most_on = MAX(bed->most_on, bed->on_count);
	group->on = on;
	if (on) {
		group->since_ns = bed->now_ns;
		group->tenths |= 1u << bed->now_ns % NS_PER_S / (NS_PER_S / 10);
	} else {
		group->on_ns += bed->now_ns - group->since_ns;
		group->longest_ns = MAX(group->longest_ns, bed->now_ns - group->since_ns);
	}
}

/* Each CPU gets a steady group and then `turns` others. */
static void set_up(struct bed *bed, unsigned cpus, unsigned turns, double share)
{
	size_t count = (size_t)cpus * (1 + turns);
	struct pacer_item *items = calloc(count, sizeof(*items));

	*bed = (struct bed){ .pacer = { share, 640, note_read, note_enable, bed } };
	for (size_t i = 0; i < count; i++) {
		bed->groups[i].turns = i % (1 + turns) > 0;
		items[i] = (struct pacer_item){ i, bed->groups[i].turns ? PACE_TURNS : PACE_CPU, 4,
			                        (int)(i / (1 + turns)), i };
	}
	assert_int_equal(pacer_assign(&bed->pacer, items, count), 0);
}

static void run(struct bed *bed, unsigned seconds, int64_t period_ms)
{
	for (int64_t end_ns = bed->now_ns + seconds * NS_PER_S; bed->now_ns < end_ns;) {
		int64_t next_ns = bed->now_ns + period_ms * NS_PER_MS, due_ns;

		bed->interrupts = 0;
		pacer_tick(&bed->pacer, bed->now_ns, period_ms * NS_PER_MS);
		while ((due_ns = pacer_advance(&bed->pacer, bed->now_ns)) < next_ns)
			bed->now_ns = due_ns;
		bed->now_ns = next_ns;
		pacer_finish(&bed->pacer, bed->now_ns);
		bed->most_interrupts = MAX(bed->most_interrupts, bed->interrupts);
	}
}

static void a_turn_is_short_and_keeps_its_share_at_every_period(void **state)
{
	static const int64_t periods_ms[] = { 100, 200, 500, 1000 };
	static struct bed bed;

	for (size_t i = 0; i < ARRAY_SIZE(periods_ms); i++) {
		set_up(&bed, 8, 1, 0.02);
		run(&bed, 20, periods_ms[i]);
		assert_int_equal(bed.groups[0].reads, 20000 / periods_ms[i]);
		assert_near(bed.groups[0].share, 1, 0);
		assert_int_equal(bed.groups[1].on_ns, 400 * NS_PER_MS);
		assert_int_equal(bed.groups[1].longest_ns, 20 * NS_PER_MS);
		assert_near(bed.groups[1].share, 0.02, 1e-9);
		assert_false(pacer_is_short(&bed.pacer, periods_ms[i] * NS_PER_MS));
		pacer_clear(&bed.pacer);
	}
	assert_int_equal(bed.groups[1].tenths, 0x3ff);
}

static void no_tick_exceeds_the_allowance_and_every_group_is_served(void **state)
{
	static struct bed bed;

	for (int64_t period_ms = 100; period_ms <= 1000; period_ms *= 10) {
		set_up(&bed, 384, 1, 0.02);
		run(&bed, 30, period_ms);
		assert_in_range(bed.most_interrupts, 1, 640 * period_ms / 1000);
		for (size_t i = 0; i < 768; i++)
			assert_true(bed.groups[i].reads >= (i % 2 ? 9 : 30));
		assert_near(bed.groups[0].share, (double)period_ms / 1000, 0.02);
		assert_near(bed.groups[1].share, 0.02 / 3, 0.001);
		assert_true(pacer_is_short(&bed.pacer, period_ms * NS_PER_MS));
		pacer_clear(&bed.pacer);
	}
}

static void the_turns_of_a_box_never_overlap(void **state)
{
	static struct bed bed;

	set_up(&bed, 1, 4, 1);
	run(&bed, 8, 1000);
	assert_int_equal(bed.most_on, 1);
	for (size_t i = 1; i <= 4; i++) {
		assert_int_equal(bed.groups[i].on_ns, 2 * NS_PER_S);
		assert_near(bed.groups[i].share, 0.25, 1e-9);
		assert_int_equal(__builtin_popcount(bed.groups[i].tenths), 4);
	}
	pacer_clear(&bed.pacer);
}

static void a_turn_that_a_delay_swallowed_comes_first(void **state)
{
	static struct bed bed;

	set_up(&bed, 1, 2, 1);
	pacer_tick(&bed.pacer, 0, NS_PER_S);
	assert_int_equal(pacer_advance(&bed.pacer, 0), NS_PER_S / 2);
	assert_int_equal(pacer_advance(&bed.pacer, NS_PER_S - 1), INT64_MAX);
	assert_int_equal(bed.groups[2].reads, 0);
	pacer_finish(&bed.pacer, NS_PER_S);
	pacer_tick(&bed.pacer, NS_PER_S, NS_PER_S);
	pacer_advance(&bed.pacer, NS_PER_S);
	assert_true(bed.groups[2].on);
	pacer_clear(&bed.pacer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_turn_is_short_and_keeps_its_share_at_every_period),
		cmocka_unit_test(no_tick_exceeds_the_allowance_and_every_group_is_served),
		cmocka_unit_test(the_turns_of_a_box_never_overlap),
		cmocka_unit_test(a_turn_that_a_delay_swallowed_comes_first),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
