/* Shares and turns, with a container that has as many uids as it likes. */
#include "server/transport/turns.h"
#include "unit/unit.h"

#include <stdlib.h>

#define CROWD 100

struct rig {
	struct turns turns;
	struct connection crowd[CROWD], alice;
};

static struct user *admitted(struct pool *pool, uid_t uid)
{
	const char *objection;
	struct user *user = pool_admit(pool, uid, false, &objection);

	assert_non_null(user);
	return user;
}

static int set_up(void **state)
{
	struct rig *rig = *state = calloc(1, sizeof(*rig));

	pools_init(&rig->turns.pools[0], &rig->turns.pools[1], 65536);
	for (size_t i = 0; i < CROWD; i++)
		rig->crowd[i].user = admitted(&rig->turns.pools[1], 1000 + i);
	rig->alice.user = admitted(&rig->turns.pools[0], 1000);
	return 0;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;

	for (size_t i = 0; i < CROWD; i++)
		user_release(rig->crowd[i].user);
	user_release(rig->alice.user);
	for (size_t i = 0; i < POOL_COUNT; i++)
		pool_destroy(&rig->turns.pools[i]);
	free(rig);
	return 0;
}

static void a_crowd_fills_only_the_memory_of_its_own_socket(void **state)
{
	struct rig *rig = *state;
	size_t granted = 0;

	for (size_t i = 0; i < CROWD; i++)
		if (user_has_room(rig->crowd[i].user, USER_QUEUED_MAX)) {
			user_charge(rig->crowd[i].user, 0, USER_QUEUED_MAX);
			granted++;
		}
	assert_int_equal(granted, 2);
	assert_true(user_has_room(rig->alice.user, USER_QUEUED_MAX));
}

static void a_crowd_gets_every_other_turn(void **state)
{
	struct rig *rig = *state;

	for (size_t i = 0; i < CROWD; i++)
		turns_add(&rig->crowd[i]);
	for (size_t i = 0; i < 3; i++) {
		turns_add(&rig->alice);
		assert_ptr_equal(turns_next(&rig->turns), &rig->crowd[i]);
		assert_ptr_equal(turns_next(&rig->turns), &rig->alice);
	}
}

static void a_fresh_uid_in_a_container_jumps_no_queue(void **state)
{
	struct rig *rig = *state;

	assert_true(turns_allow_at_once(&rig->crowd[1]));
	turns_note_cost(&rig->crowd[0], 50000000);
	assert_false(turns_allow_at_once(&rig->crowd[1]));
	assert_true(turns_allow_at_once(&rig->alice));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_crowd_fills_only_the_memory_of_its_own_socket, set_up,
		                                tear_down),
		cmocka_unit_test_setup_teardown(a_crowd_gets_every_other_turn, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_fresh_uid_in_a_container_jumps_no_queue, set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
