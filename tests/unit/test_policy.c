#include "common/tables/list.h"
#include "common/tables/tasks.h"
#include "server/access/row_policy.h"
#include "server/methods/methods.h"
#include "sources/borrowing.h"
#include "sources/registry.h"
#include "unit/unit.h"

#include <string.h>

#define MONITORS 500
#define UNMAPPED 65534

static const struct general_settings settings = { .public_open = true,
	                                          .public_step_ms = 1000,
	                                          .sensitive_step_ms = 10000,
	                                          .monitor_step_ms = 100,
	                                          .monitor_gid = MONITORS };

static struct caller caller_of(const struct policy *policy, uid_t uid, gid_t group, bool container)
{
	return policy_caller(policy, &(struct identity){ uid, container, 2, (gid_t[]){ 100, group } });
}

/* A new method fails here until someone has written down who may call it. */
static void every_method_has_its_policy_for_every_tier(void **state)
{
	static const char *const expected[][2] = {
		/* shut out, public, monitor, admin */
		{ "hello", "yyyy" },     { "status", "nyyy" },      { "describe", "nyyy" },
		{ "topology", "nyyy" },  { "snapshot", "nyyy" },    { "history", "nyyy" },
		{ "subscribe", "nyyy" }, { "unsubscribe", "nyyy" }, { "pause", "nnyy" },
		{ "resume", "nnyy" },    { "events", "nnny" },      { "oa_select", "nnny" },
	};
	const struct caller callers[] = { { .shut_out = true },
		                          { .tier = TIER_PUBLIC },
		                          { .tier = TIER_MONITOR },
		                          { .tier = TIER_ADMIN } };
	size_t count = 0;

	for (; methods[count]; count++) {
		assert_true(count < ARRAY_SIZE(expected));
		assert_string_equal(methods[count]->name, expected[count][0]);
		for (size_t i = 0; i < ARRAY_SIZE(callers); i++)
			assert_int_equal(policy_grants(&callers[i], methods[count]->needs),
			                 expected[count][1][i] == 'y');
	}
	assert_int_equal(count, ARRAY_SIZE(expected));
	assert_false(policy_grants(&callers[3], RIGHT_UNDECLARED));
	assert_false(policy_serves(&(struct metric){ .name = "undeclared" }));
}

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static void check_metric(const struct source *source, const struct metric *metric)
{
	bool must_be_sensitive = strcmp(source->name, "oa") == 0 || strcmp(source->name, "core") == 0 ||
	                         strcmp(source->name, "gpuperf") == 0 || ends_with(metric->name, "_watts");

	if (metric->visibility == VISIBILITY_UNDECLARED)
		fail_msg("%s declares no visibility", metric->name);
	if (must_be_sensitive && metric->visibility != VISIBILITY_SENSITIVE && !metric->capacity)
		fail_msg("%s is power, OA or a core counter, and must be sensitive", metric->name);
	if (!metric->help || !metric->scope || !metric->unit)
		fail_msg("%s lacks its help, scope or unit", metric->name);
	if (metric->kind == METRIC_RATE && !ends_with(metric->name, "_per_second"))
		fail_msg("%s is a rate, so its name ends in _per_second", metric->name);
	if (metric->histogram && metric->histogram->visibility != metric->visibility)
		fail_msg("%s is as sensitive as its histogram", metric->name);
	for (const char *const *label = metric->labels; *label; label++)
		for (const char *const *field =
		             LABELS("value", "values", "reason", "coverage", "interval", "time", "total",
		                    "estimate", "min", "max", "gaps", "start", "step", NULL);
		     *field; field++)
			assert_string_not_equal(*label, *field);
}

static void every_metric_has_its_policy(void **state)
{
	struct map names = { 0 };

	for (size_t i = 0; registry_source(i); i++)
		for (size_t m = 0; m < registry_source(i)->metric_count; m++) {
			const struct metric *metric = &registry_source(i)->metrics[m];

			check_metric(registry_source(i), metric);
			assert_null(map_get(&names, map_hash(metric->name, strlen(metric->name))));
			map_put(&names, map_hash(metric->name, strlen(metric->name)), &names);
		}
	for (size_t i = 0; registry_source(i); i++)
		for (const char *const *name = registry_source(i)->borrowed; name && *name; name++)
			assert_non_null(borrowed_metric(*name));
	assert_in_range(names.count, 60, FAMILIES_MAX);
	map_clear(&names, NULL);
}

static void doubt_and_ceilings_give_the_lower_tier(void **state)
{
	struct policy policy = { &settings, 0, UNMAPPED, false, (gid_t)-1 };
	struct general_settings no_group = settings;

	assert_int_equal(caller_of(&policy, 0, 0, false).tier, TIER_ADMIN);
	assert_int_equal(caller_of(&policy, 1000, MONITORS, false).tier, TIER_MONITOR);
	assert_int_equal(caller_of(&policy, 1000, 0, false).tier, TIER_PUBLIC);
	assert_int_equal(caller_of(&policy, 0, MONITORS, true).tier, TIER_PUBLIC);
	assert_int_equal(caller_of(&policy, 0, 0, true).rows, SEES_NONE);
	assert_int_equal(caller_of(&policy, UNMAPPED, MONITORS, false).tier, TIER_PUBLIC);
	assert_int_equal(caller_of(&policy, UNMAPPED, 0, false).rows, SEES_NONE);
	no_group.monitor_gid = (gid_t)-1;
	policy.settings = &no_group;
	assert_int_equal(caller_of(&policy, 1000, (gid_t)-1, false).tier, TIER_PUBLIC);
}

static void totals_do_not_jump_when_a_reload_changes_the_public_step(void **state)
{
	static const struct metric rate = { "things_per_second", "per_second", .kind = METRIC_RATE,
		                            .visibility = VISIBILITY_NORMAL };
	struct store *store = store_new(&(struct ring_limits){ { 2, 2, 2, 2 }, 1 << 20 });
	struct family *family =
		store_add_source(store, &(struct source){ "test", .metrics = &rate, .metric_count = 1 });
	struct series *series = store_series(store, family, "", 0);
	struct general_settings changing = settings;

	for (int second = 1; second <= 40; second++) {
		changing.public_step_ms = second > 7 && second <= 26 ? 10000 : 1000;
		policy_fit_lenses(&(struct policy){ &changing }, store);
		series_add(series, 100, 1, 1, 1000);
		store_close_tick(store, INT64_C(1800000000000) + INT64_C(1000) * second, 1000);
		if (second % 10 == 0)
			assert_near(series->totals[TIER_PUBLIC], 100 * second, 1e-9);
	}
	store_free(store);
}

static bool shows_task(const struct caller *caller, uid_t uid, bool guarded)
{
	union field row[TASK_COLUMN_COUNT] = { [TASK_UID] = { uid }, [TASK_GUARDED] = { guarded } };

	return policy_row(caller, &table_tasks, row) == ROW_WHOLE;
}

static void check_table(const struct table *table)
{
	assert_in_range(table->column_count, table->key_count, COLUMNS_MAX);
	assert_true(table->key_count > 0 && table->noun && !strchr(table->name, '_'));
	assert_true(table->source ? registry_source_named(table->source) >= 0
	                          : table->lifetime != ROWS_UNTIL_GONE);
	assert_true(table->lifetime == ROWS_LOGGED ? table->time && table->last_time && table->kept > 0
	                                           : table->rows_max > 0);
	assert_true(table->kept_per_owner <= table->kept && (table->kept_per_owner > 0) == (table->kept > 0));
	for (const struct column *column = table->columns; column < table->columns + table->column_count;
	     column++) {
		if (!column->name || !column->help)
			fail_msg("a column of %s lacks its name or help", table->name);
		if (column->summed && (column->merge == MERGE_NONE || column->type == COLUMN_TEXT))
			fail_msg("%s is summed, so it is a number with a merge rule", column->name);
		if (column->type == COLUMN_TEXT && (column->merge > MERGE_LAST || column->weight > 0))
			fail_msg("%s is text, which has no mean, sum or weight", column->name);
		if (column->second_owner && !table->second_owner.uid)
			fail_msg("%s needs a second owner", column->name);
		if (column->sensitive ? column->merge != MERGE_MEAN || column->weight > 0
		                      : ends_with(column->name, "_watts") && !column->hidden)
			fail_msg("%s must be sensitive, a mean, and without a say in what history keeps",
			         column->name);
		if (column->sensitive && !(column->coarse && column->coarse->hidden))
			fail_msg("%s needs a hidden twin for ordinary users", column->name);
	}
}

static void every_table_has_its_policy(void **state)
{
	struct caller own = { .uid = 0, .rows = SEES_OWN };
	struct table ownerless = table_tasks;

	for (const struct table *const *table = tables; *table; table++) {
		assert_true((*table)->owner.uid && (*table)->sorts);
		check_table(*table);
		if ((*table)->nested)
			check_table((*table)->nested);
		if ((*table)->details)
			check_table((*table)->details);
	}
	ownerless.owner = (struct owner){ 0 };
	assert_int_equal(policy_row(&own, &ownerless, (union field[TASK_COLUMN_COUNT]){ 0 }), ROW_HIDDEN);
}

static void hidepid_and_guarded_processes_are_honoured(void **state)
{
	struct policy policy = { &settings, 0, (uid_t)-1, true, 42 };
	struct caller monitor = caller_of(&policy, 1000, MONITORS, false),
		      root = caller_of(&policy, 0, 0, false);

	assert_true(shows_task(&monitor, 1000, false));
	assert_false(shows_task(&monitor, 1000, true));
	assert_false(shows_task(&monitor, 1001, false));
	assert_true(shows_task(&root, 1001, true));
	assert_int_equal(caller_of(&policy, 1000, 42, false).rows, SEES_OWN);
	policy.hidepid_exempt_gid = MONITORS;
	assert_int_equal(caller_of(&policy, 1000, MONITORS, false).rows, SEES_ALL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_method_has_its_policy_for_every_tier),
		cmocka_unit_test(every_metric_has_its_policy),
		cmocka_unit_test(every_table_has_its_policy),
		cmocka_unit_test(totals_do_not_jump_when_a_reload_changes_the_public_step),
		cmocka_unit_test(doubt_and_ceilings_give_the_lower_tier),
		cmocka_unit_test(hidepid_and_guarded_processes_are_honoured),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
