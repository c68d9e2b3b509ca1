#include "server/join/coarse_shares.h"
#include "sources/registry.h"
#include "unit/unit.h"

#include <json-c/json.h>

enum {
	REST,
	FIRST,
	SECOND,
	THIRD,
	PARTIES
};

struct bench {
	struct hardware hardware;
	struct claims claims;
	union field rows[PARTIES][WORKLOAD_COLUMN_COUNT];
};

#define PUT(metric, labels, sum, weight) put(bench, metric, labels, sizeof(labels), sum, weight)
#define SHARE(party, column) bench->rows[party][WORKLOAD_##column].number

static void put(struct bench *bench, const char *metric, const char *labels, size_t size, double sum,
                double weight)
{
	struct store *store = bench->hardware.store;

	store_series(store, store_family(store, metric), labels, size)->open[LEVEL_SECONDS] =
		(struct cell){ sum, weight, sum / weight, sum / weight, 1000, 1000, STATE_RUNNING };
}

/* CPUs 0 and 1 are in socket 0, and 2 and 3 in socket 1, which idles. */
static int set_up(void **state)
{
	AUTO(json_object_put)
	struct json_object *topology =
		json_tokener_parse("{'sockets':[{'id':0,'cpus':[0,1]},{'id':1,'cpus':[2,3]}]}");
	struct bench *bench = *state = calloc(1, sizeof(*bench));

	bench->hardware.store = store_new(&(struct ring_limits){ { 1, 1, 1, 1 }, 1 << 20 });
	for (size_t i = 0; i < SOURCES_MAX; i++)
		store_add_source(bench->hardware.store, registry_source(i));
	hardware_set_layout(&bench->hardware, topology);
	PUT("cpu_instructions_per_cycle", "0", 6e9, 2e9);
	PUT("cpu_instructions_per_cycle", "1", 1e9, 2e9);
	PUT("cpu_instructions_per_cycle", "2", 1e6, 1e6);
	PUT("cpu_instructions_per_second", "0\0uniform", 7e9, 1);
	PUT("cpu_instructions_per_second", "1\0uniform", 1e6, 1);
	PUT("cpu_cycles_per_second", "0\0uniform", 4e9, 1);
	PUT("cpu_cycles_per_second", "1\0uniform", 1e6, 1);
	PUT("cpu_busy_ratio", "0", 1, 1);
	PUT("cpu_busy_ratio", "1", 1, 1);
	PUT("cpu_busy_ratio", "2", 0, 1);
	PUT("cpu_busy_ratio", "3", 0, 1);
	PUT("dram_bytes_per_second", "0\0read", 8e9, 1);
	PUT("dram_bytes_per_second", "0\0write", 2e9, 1);
	PUT("power_watts", "0\0package", 100, 1);
	PUT("power_watts", "0\0cores", 80, 1);
	PUT("power_watts", "1\0package", 45, 1);
	return 0;
}

static int tear_down(void **state)
{
	struct bench *bench = *state;

	hardware_free(&bench->hardware);
	claims_free(&bench->claims);
	store_free(bench->hardware.store);
	free(bench);
	return 0;
}

static void divide(struct bench *bench)
{
	static const double machine[] = { 7.001e9, 4.001e9, 10e9, 145 };

	hardware_divide(&bench->hardware, LEVEL_SECONDS, &bench->claims, bench->rows, PARTIES);
	for (size_t i = 0; i < ARRAY_SIZE(machine); i++) {
		double sum = 0;

		for (size_t party = 0; party < PARTIES; party++)
			sum += bench->rows[party][WORKLOAD_INSTRUCTIONS + i].number;
		assert_near(sum / machine[i], 1, 1e-9);
	}
}

static void a_cpu_of_ones_own_is_exact_and_dram_follows_the_misses(void **state)
{
	struct bench *bench = *state;

	PUT("cpu_llc_own_misses_per_second", "0", 1e6, 1);
	PUT("cpu_llc_own_misses_per_second", "1", 99e6, 1);
	hardware_claim_cpus(&bench->hardware, &bench->claims, FIRST, 1, "0");
	hardware_claim_cpus(&bench->hardware, &bench->claims, SECOND, 0.75, "1");
	hardware_claim_cpus(&bench->hardware, &bench->claims, THIRD, 0.25, "1");
	divide(bench);
	assert_near(SHARE(FIRST, INSTRUCTIONS), 6e9, 1);
	assert_near(SHARE(FIRST, ESTIMATE), 0, 0);
	assert_near(SHARE(SECOND, INSTRUCTIONS), 0.75e9, 1);
	assert_near(SHARE(SECOND, ESTIMATE), 1, 0);
	assert_near(SHARE(FIRST, DRAM), 0.1e9, 1);
	assert_near(SHARE(FIRST, CPU_POWER), 50, 1e-6);
	assert_near(SHARE(FIRST, SOCKET_ESTIMATE), 1, 0);
	assert_near(SHARE(REST, CPU_POWER), 45, 1e-6);
	assert_true(isnan(SHARE(FIRST, GPU_POWER)));
}

static void a_socket_of_ones_own_is_exact_and_an_idle_one_is_nobodys(void **state)
{
	struct bench *bench = *state;

	hardware_claim_cpus(&bench->hardware, &bench->claims, FIRST, 2, "0-1");
	hardware_claim_cpus(&bench->hardware, &bench->claims, SECOND, 0.001, "2");
	divide(bench);
	assert_near(SHARE(FIRST, DRAM), 10e9, 1);
	assert_near(SHARE(FIRST, SOCKET_ESTIMATE), 0, 0);
	assert_near(SHARE(SECOND, CPU_POWER), 0.05, 1e-6);
	assert_near(SHARE(SECOND, SOCKET_ESTIMATE), 1, 0);
}

static void who_moved_about_was_where_the_others_leave_room(void **state)
{
	struct bench *bench = *state;

	hardware_claim_cpus(&bench->hardware, &bench->claims, FIRST, 0.8, "0");
	hardware_claim_cpus(&bench->hardware, &bench->claims, SECOND, 0.3, "1");
	hardware_claim_cpus(&bench->hardware, &bench->claims, THIRD, 0.9, "0-1");
	divide(bench);
	assert_near(SHARE(THIRD, INSTRUCTIONS), 0.2 * 6e9 + 0.7 * 1e9, 0.02e9);
}

static void busy_time_that_nobody_explains_stays_in_the_remainder(void **state)
{
	struct bench *bench = *state;

	hardware_claim_cpus(&bench->hardware, &bench->claims, FIRST, 0.1, "0");
	hardware_claim_cpus(&bench->hardware, &bench->claims, SECOND, 0.1, "8000");
	divide(bench);
	assert_near(SHARE(FIRST, INSTRUCTIONS), 0.6e9, 1);
	assert_near(SHARE(FIRST, ESTIMATE), 1, 0);
}

static void a_gpus_power_goes_to_those_that_have_it_open(void **state)
{
	struct bench *bench = *state;

	PUT("gpu_power_watts", "a", 300, 1);
	PUT("gpu_power_watts", "b", 60, 1);
	PUT("gpu_power_watts", "c", 50, 1);
	claims_use_gpu(&bench->claims, FIRST, "a", 0.6);
	claims_use_gpu(&bench->claims, SECOND, "a", 0.3);
	claims_use_gpu(&bench->claims, THIRD, "b", NAN);
	divide(bench);
	assert_near(SHARE(FIRST, GPU_POWER), 200, 0.1);
	assert_near(SHARE(FIRST, GPU_ESTIMATE), 1, 0);
	assert_near(SHARE(THIRD, GPU_POWER), 60, 1e-6);
	assert_near(SHARE(THIRD, GPU_ESTIMATE), 0, 0);
	assert_near(SHARE(REST, GPU_POWER), 50, 1e-6);
}

/* A job has a socket and a GPU to itself for one second of ten, in which they draw far more than before. */
static void a_coarse_share_owes_nothing_to_the_second_in_which_the_workload_ran(void **state)
{
	struct bench *bench = *state;
	struct store *store = bench->hardware.store;
	struct table_sums step = { .span = { 10, 10 } };
	struct coarse_shares coarse = { 0 };
	union field row[COLUMNS_MAX], *found;
	uint64_t keys[2] = { 0 };

	workload_row_init("/job", KIND_JOB, "job", 1000, true, row);
	keys[FIRST] = row_key(&table_workloads, row, table_workloads.key_count);
	table_sums_add_row(&step, &table_workloads, row);
	for (int second = 1; second <= 10; second++) {
		bool runs = second == 4;

		PUT("power_watts", "0\0package", runs ? 190 : 90, 1);
		PUT("gpu_power_watts", "a", runs ? 320 : 20, 1);
		if (second == 1)
			PUT("gpu_power_watts", "seldom read", 70, 1);
		if (runs) {
			hardware_claim_cpus(&bench->hardware, &bench->claims, FIRST, 0.9, "0");
			claims_use_gpu(&bench->claims, FIRST, "a", 1);
			claims_use_gpu(&bench->claims, FIRST, "seldom read", 1);
		}
		hardware_divide(&bench->hardware, LEVEL_SECONDS, &bench->claims, bench->rows, 2);
		assert_near(SHARE(FIRST, CPU_POWER) + SHARE(FIRST, GPU_POWER), runs ? 190 + 320 : 0, 1e-6);
		coarse_shares_add(&coarse, &bench->claims, keys);
		claims_forget(&bench->claims);
		store_close_tick(store, second * INT64_C(1000), 1000);
	}
	coarse_shares_close(&coarse, &bench->hardware, LEVEL_TENS, &step);
	found = table_sums_next(&step, &(size_t){ 0 }, &keys[0]);
	/* In joules: one second of the means. */
	assert_near(found[WORKLOAD_COARSE_CPU_POWER].number, 100, 1e-3);
	assert_near(found[WORKLOAD_COARSE_GPU_POWER].number, 50, 1e-3);
	assert_near(found[WORKLOAD_SOCKET_ESTIMATE].number, 1, 0);
	table_sums_clear(&step);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_cpu_of_ones_own_is_exact_and_dram_follows_the_misses),
		TEST(a_socket_of_ones_own_is_exact_and_an_idle_one_is_nobodys),
		TEST(who_moved_about_was_where_the_others_leave_room),
		TEST(busy_time_that_nobody_explains_stays_in_the_remainder),
		TEST(a_gpus_power_goes_to_those_that_have_it_open),
		TEST(a_coarse_share_owes_nothing_to_the_second_in_which_the_workload_ran),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
