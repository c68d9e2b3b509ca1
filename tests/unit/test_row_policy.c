/* Who sees what of the real tables' rows. */
#include "common/tables/incidents.h"
#include "common/tables/tasks.h"
#include "common/tables/waits.h"
#include "common/tables/workloads.h"
#include "server/access/row_policy.h"
#include "server/ingest/lookups.h"
#include "unit/unit.h"

#define ALICE 1000
#define BOB 1001
#define HEX "0123456789abcdef"
#define BOX "/machine.slice/libpod-" HEX HEX HEX HEX ".scope"
#define SERVICE "/system.slice/backup.service"
#define BOBS_SESSION "/user.slice/user-1001.slice/session-3.scope"
#define JOB "/system.slice/slurmstepd.scope/job_7"
#define TEXT(string)                                                                                         \
	{                                                                                                    \
		.text = (string)                                                                             \
	}

static const struct general_settings settings = {
	.public_open = true, .public_step_ms = 1000, .sensitive_step_ms = 10000, .monitor_gid = (gid_t)-1
};
static const struct policy policy = { &settings, 0, (uid_t)-1, false, (gid_t)-1 };
static const struct caller alice = { ALICE, .rows = SEES_OWN };

struct visitor {
	struct identity identity;
	struct caller caller;
};

/* Root connects to the container socket at 50 ns, and a worker answers. */
static void visit(struct visitor *visitor, struct found_caller found, const char *cgroup)
{
	struct lookups lookups = { 0 };

	visitor->identity = (struct identity){ 0, true, .pid = 4711, .accepted_ns = 50 };
	assert_true(lookups_ask(&lookups, &visitor->identity));
	assert_false(lookups_ask(&lookups, &visitor->identity));
	found.serial = lookups.last_serial;
	lookups_answer(&lookups, &found, cgroup);
	visitor->identity.search = SEARCH_SETTLED;
	visitor->caller = policy_caller(&policy, &visitor->identity);
}

static const char *culprit_for(const struct caller *caller, double uid, const char *cgroup)
{
	union field row[WAIT_COLUMN_COUNT] = { [WAIT_UID] = { caller->uid },
		                               [WAIT_PLACE] = TEXT("a:2:1 "),
		                               [WAIT_BY_PID] = { 9 },
		                               [WAIT_BY_NAME] = TEXT("gzip"),
		                               [WAIT_BY_UID] = { uid },
		                               [WAIT_BY_WORKLOAD_CGROUP] = TEXT(cgroup),
		                               [WAIT_BY_WORKLOAD] = TEXT("named") };

	assert_int_equal(policy_row(caller, &table_waits, row), ROW_MASKED);
	assert_true(isnan(row[WAIT_BY_PID].number) && isnan(row[WAIT_BY_UID].number) &&
	            !row[WAIT_BY_NAME].text);
	assert_near(row[WAIT_BY_ANOTHER_USER].number, 1, 0);
	return row[WAIT_BY_WORKLOAD].text;
}

static void a_system_service_is_named_as_a_culprit_and_another_users_work_is_not(void **state)
{
	assert_non_null(culprit_for(&alice, 0, SERVICE));
	assert_non_null(culprit_for(&alice, 0, BOX));
	assert_null(culprit_for(&alice, BOB, BOBS_SESSION));
	assert_null(culprit_for(&alice, 0, BOBS_SESSION));
	assert_null(culprit_for(&alice, BOB, JOB));
	assert_null(culprit_for(&alice, BOB, "/bobs-thesis"));
	assert_null(culprit_for(&alice, 0, "/"));
}

static enum row_verdict workload_for(const struct caller *caller, const char *cgroup, double uid,
                                     double audience)
{
	union field row[WORKLOAD_COLUMN_COUNT] = { TEXT(cgroup), { uid }, { audience } };

	return policy_row(caller, &table_workloads, row);
}

static enum row_verdict incident_for(const struct caller *caller, const char *cgroup)
{
	union field row[INCIDENT_COLUMN_COUNT] = { [INCIDENT_WORKLOAD_CGROUP] = TEXT(cgroup),
		                                   [INCIDENT_AUDIENCE] = { UID_HOST },
		                                   [INCIDENT_UID] = { 5 } };

	return policy_row(caller, &table_incidents, row);
}

static void a_container_sees_its_own_workload_and_the_machines_incidents(void **state)
{
	struct visitor box;

	visit(&box, (struct found_caller){ .found = true, .namespace = 0xa }, BOX "/container");
	assert_int_equal(workload_for(&box.caller, BOX, 100000, UID_HOST), ROW_WHOLE);
	assert_int_equal(workload_for(&box.caller, SERVICE, 0, UID_HOST), ROW_HIDDEN);
	assert_int_equal(workload_for(&alice, SERVICE, 0, UID_HOST), ROW_MASKED);
	assert_int_equal(workload_for(&alice, JOB, BOB, BOB), ROW_HIDDEN);
	assert_int_equal(incident_for(&box.caller, BOX), ROW_WHOLE);
	assert_int_equal(incident_for(&box.caller, SERVICE), ROW_HIDDEN);
	assert_int_equal(incident_for(&box.caller, ""), ROW_MASKED);
	assert_null(culprit_for(&box.caller, 0, SERVICE));
	identity_destroy(&box.identity);

	visit(&box, (struct found_caller){ .found = true, .namespace = 0xa }, "/");
	assert_int_equal(workload_for(&box.caller, "/", 0, UID_HOST), ROW_HIDDEN);
	identity_destroy(&box.identity);
}

static void pids_are_those_of_the_callers_level(void **state)
{
	const struct place_level levels[] = { { 0xa, 30, 1, 31 }, { 0xb, 1, 0, 2 } };
	char place[FIELD_TEXT_MAX];

	place_format(levels, ARRAY_SIZE(levels), place);
	for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
		union field row[TASK_COLUMN_COUNT] = { [TASK_PID] = { 900 }, [TASK_PLACE] = TEXT(place) };
		struct visitor box;

		visit(&box, (struct found_caller){ .found = true, .namespace = levels[i].namespace }, BOX);
		assert_int_equal(policy_row(&box.caller, &table_threads, row), ROW_WHOLE);
		assert_near(row[TASK_PID].number, levels[i].pid, 0);
		assert_near(row[TASK_PARENT].number, levels[i].parent_pid, 0);
		assert_near(row[TASK_TID].number, levels[i].tid, 0);
		row[TASK_PLACE].text = "c:a:b ";
		assert_int_equal(policy_row(&box.caller, &table_threads, row), ROW_HIDDEN);
		identity_destroy(&box.identity);
	}
}

static void a_later_holder_of_the_callers_pid_gives_it_no_place(void **state)
{
	const struct found_caller doubtful[] = {
		{ .found = true, .namespace = 0xa, .start_ns = 51 },
		{ .found = true, .namespace = 0xa, .uid = ALICE },
		{ .found = false, .namespace = 0xa },
	};

	for (size_t i = 0; i < ARRAY_SIZE(doubtful); i++) {
		struct visitor box;

		visit(&box, doubtful[i], BOX);
		assert_int_equal(box.caller.rows, SEES_NONE);
		assert_int_equal(workload_for(&box.caller, BOX, 0, UID_HOST), ROW_HIDDEN);
		assert_int_equal(
			policy_row(&box.caller, &table_tasks,
		                   (union field[TASK_COLUMN_COUNT]){ [TASK_PLACE] = TEXT("a:1:0 ") }),
			ROW_HIDDEN);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_system_service_is_named_as_a_culprit_and_another_users_work_is_not),
		cmocka_unit_test(a_container_sees_its_own_workload_and_the_machines_incidents),
		cmocka_unit_test(pids_are_those_of_the_callers_level),
		cmocka_unit_test(a_later_holder_of_the_callers_pid_gives_it_no_place),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
