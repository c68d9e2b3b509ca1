#include "server/join/hardware.h"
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
	store_free(bench->hardware.store);
	free(bench);
	return 0;
}

static void divide(struct bench *bench)
{
	static const double machine[] = { 7.001e9, 4.001e9, 10e9, 145 };

	hardware_divide(&bench->hardware, bench->rows, PARTIES);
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
	hardware_claim_cpus(&bench->hardware, FIRST, 1, "0");
	hardware_claim_cpus(&bench->hardware, SECOND, 0.75, "1");
	hardware_claim_cpus(&bench->hardware, THIRD, 0.25, "1");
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

	hardware_claim_cpus(&bench->hardware, FIRST, 2, "0-1");
	hardware_claim_cpus(&bench->hardware, SECOND, 0.001, "2");
	divide(bench);
	assert_near(SHARE(FIRST, DRAM), 10e9, 1);
	assert_near(SHARE(FIRST, SOCKET_ESTIMATE), 0, 0);
	assert_near(SHARE(SECOND, CPU_POWER), 0.05, 1e-6);
	assert_near(SHARE(SECOND, SOCKET_ESTIMATE), 1, 0);
}

static void who_moved_about_was_where_the_others_leave_room(void **state)
{
	struct bench *bench = *state;

	hardware_claim_cpus(&bench->hardware, FIRST, 0.8, "0");
	hardware_claim_cpus(&bench->hardware, SECOND, 0.3, "1");
	hardware_claim_cpus(&bench->hardware, THIRD, 0.9, "0-1");
	divide(bench);
	assert_near(SHARE(THIRD, INSTRUCTIONS), 0.2 * 6e9 + 0.7 * 1e9, 0.02e9);
}

static void busy_time_that_nobody_explains_stays_in_the_remainder(void **state)
{
	struct bench *bench = *state;

	hardware_claim_cpus(&bench->hardware, FIRST, 0.1, "0");
	hardware_claim_cpus(&bench->hardware, SECOND, 0.1, "8000");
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
	hardware_claim_gpu(&bench->hardware, (struct gpu_claim){ FIRST, "a", 0.6 });
	hardware_claim_gpu(&bench->hardware, (struct gpu_claim){ SECOND, "a", 0.3 });
	hardware_claim_gpu(&bench->hardware, (struct gpu_claim){ THIRD, "b", NAN });
	divide(bench);
	assert_near(SHARE(FIRST, GPU_POWER), 200, 0.1);
	assert_near(SHARE(FIRST, GPU_ESTIMATE), 1, 0);
	assert_near(SHARE(THIRD, GPU_POWER), 60, 1e-6);
	assert_near(SHARE(THIRD, GPU_ESTIMATE), 0, 0);
	assert_near(SHARE(REST, GPU_POWER), 50, 1e-6);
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
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
