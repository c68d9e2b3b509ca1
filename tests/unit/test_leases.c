#include "server/access/leases.h"
#include "unit/unit.h"

static void a_pause_ends_by_itself(void **state)
{
	struct leases leases = { 0 };
	struct lease lease = { 0 };

	leases_hold(&leases, &lease);
	assert_int_equal(lease_renew(lease.paused_until_ms, 0x6, 5000, 1000), 0);
	assert_int_equal(leases_merge(&leases, 1000, 4999).paused, 0x6);
	assert_int_equal(leases_merge(&leases, 1000, 5000).paused, 0);
}

static void renewing_tells_what_was_still_held(void **state)
{
	struct lease lease = { 0 };

	lease_renew(lease.paused_until_ms, 0x1, 2000, 0);
	lease_renew(lease.paused_until_ms, 0x6, 5000, 0);
	assert_int_equal(lease_renew(lease.paused_until_ms, 0xb, 9000, 3000), 0x2);
}

static void a_source_stays_paused_until_the_last_holder_lets_go(void **state)
{
	struct lease first = { 0 }, second = { 0 };
	struct leases leases = { 0 };

	lease_renew(first.paused_until_ms, 0x3, LEASE_FOREVER, 0);
	lease_renew(second.paused_until_ms, 0x2, LEASE_FOREVER, 0);
	leases_hold(&leases, &first);
	leases_hold(&leases, &first);
	leases_hold(&leases, &second);
	assert_int_equal(leases_merge(&leases, 1000, 1).paused, 0x3);
	leases_drop(&first);
	leases_drop(&first);
	assert_int_equal(leases_merge(&leases, 1000, 1).paused, 0x2);
	leases_drop(&second);
	assert_int_equal(leases_merge(&leases, 1000, 1).paused, 0);
}

static void the_shortest_period_wins_and_none_slows_sampling(void **state)
{
	struct lease slow = { .period_ms = 1000 }, fast = { .period_ms = 200 }, indifferent = { 0 };
	struct leases leases = { 0 };

	leases_hold(&leases, &slow);
	leases_hold(&leases, &indifferent);
	assert_int_equal(leases_merge(&leases, 500, 0).period_ms, 500);
	leases_hold(&leases, &fast);
	assert_int_equal(leases_merge(&leases, 500, 0).period_ms, 200);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_pause_ends_by_itself),
		cmocka_unit_test(renewing_tells_what_was_still_held),
		cmocka_unit_test(a_source_stays_paused_until_the_last_holder_lets_go),
		cmocka_unit_test(the_shortest_period_wins_and_none_slows_sampling),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
