/* The arithmetic and the decoders behind the counter sources. */
#include "sources/pmu/event_table.h"
#include "sources/pmu/perf.h"
#include "sources/pmu/plan.h"
#include "sources/power/powercap.h"
#include "sources/uncore/pci_devices.h"
#include "sources/uncore/uncore.h"
#include "unit/unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <string.h>
#include <sys/stat.h>

static void split_field_is_filled_from_its_low_bits(void **state)
{
	uint64_t config[PMU_CONFIG_WORDS] = { 0x3800 };
	struct pmu_format format;

	assert_int_equal(pmu_format_parse("config:0-7,32-35,59-60", &format), 0);
	assert_int_equal(pmu_format_pack(&format, 0x31c7, config), 0);
	assert_int_equal(config[0], 0x18000001000038c7);
	assert_int_equal(pmu_format_pack(&format, 0x4000, config), -ERANGE);
	assert_int_equal(pmu_format_pack(&format, 1, config), 0);
	assert_int_equal(config[0], 0x3801);

	assert_int_equal(pmu_format_parse("config1:0-63", &format), 0);
	assert_int_equal(pmu_format_pack(&format, UINT64_MAX, config), 0);
	assert_int_equal(config[1], UINT64_MAX);
}

static void malformed_formats_are_refused(void **state)
{
	static const char *const texts[] = { "",           "config",    "config:", "config:64",
		                             "config:7-0", "config9:1", "config:a" };
	struct pmu_format format;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_int_equal(pmu_format_parse(texts[i], &format), -EINVAL);
}

static void box_pattern_takes_only_digits(void **state)
{
	assert_int_equal(pmu_match("uncore_imc_#", "uncore_imc_11"), 11);
	assert_int_equal(pmu_match("uncore_imc_#", "uncore_imc"), 0);
	assert_int_equal(pmu_match("uncore_imc_#", "uncore_imc_free_running_0"), -1);
	assert_int_equal(pmu_match("uncore_imc_#", "uncore_imc_"), -1);
	assert_int_equal(pmu_match("cpu", "cpu_atom"), -1);
}

static void readings_become_deltas_or_gaps(void **state)
{
	struct perf_reading before = { 2, 100, 50, { 10, 20 } }, now = { 2, 300, 100, { 15, 20 } }, delta;

	assert_int_equal(perf_subtract(&now, &before, &delta), 0);
	assert_memory_equal(&delta, (&(struct perf_reading){ 2, 200, 50, { 5, 0 } }), 5 * sizeof(uint64_t));
	assert_int_equal(perf_subtract(&now, &now, &delta), -ESTALE);
	now.values[1] = 19;
	assert_int_equal(perf_subtract(&now, &before, &delta), -EAGAIN);
}

static int resolve(void *userdata, const char *name, struct formula_meaning *ret)
{
	if (strcmp(name, "sum") == 0)
		ret->text = "1 + 2";
	else if (strcmp(name, "loop") == 0)
		ret->text = "loop";
	else if (name[1] == '\0')
		ret->variable = name[0] - 'a';
	else
		return -ENOENT;
	return 0;
}

static void formulas_follow_precedence(void **state)
{
	double number;

	assert_int_equal(
		formula_constant("20 - 2 * 2^3 - 0x10 / 4 / 2 + (1 - 3) * sum", resolve, NULL, &number), 0);
	assert_near(number, -4, 0);
}

static void bad_formulas_are_refused(void **state)
{
	static const char *const texts[] = { "", "1 +", "(1", "1)", "1 2", "* 2", "a" };
	char sum[2 * FORMULA_STEPS_MAX + 2] = "1";
	double number;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_int_equal(formula_constant(texts[i], resolve, NULL, &number), -EINVAL);
	assert_int_equal(formula_constant("unknown", resolve, NULL, &number), -ENOENT);
	assert_int_equal(formula_constant("loop", resolve, NULL, &number), -E2BIG);
	for (size_t i = 1; i + 2 < sizeof(sum); i += 2)
		memcpy(sum + i, "+1", sizeof("+1"));
	assert_int_equal(formula_constant(sum, resolve, NULL, &number), -E2BIG);
}

static struct event_table *skylake_table(void)
{
	static const struct table_word options[] = { { "fast", 1 }, { "slow", 0 }, { NULL } };
	static const struct cpu_identity identity = { CPU_VENDOR_INTEL, 6, 0x55, 4 };
	struct event_table *table = event_table_new(&source_uncore, &identity, options);

	assert_int_equal(
		event_table_parse(
			table, "models",
			"[models]\nskx = intel 6 0x55 0-4\nclx = intel 6 0x55 5-15\nzen = amd 6 0x55\n"),
		0);
	return table;
}

static void first_definition_whose_condition_holds_wins(void **state)
{
	AUTO(event_table_free) struct event_table *table = skylake_table();

	assert_int_equal(event_table_parse(
				 table, "t",
				 "[define clx zen]\nx = 1\n[define skx +slow]\nx = 2\n[define -fast]\nx = 3\n"
				 "[define clx skx +fast -slow]\nx = 4\n[define any]\nx = 5\n"),
	                 0);
	assert_string_equal(event_table_definition(table, -1, "x")->text, "4");
}

static void faults_in_a_table_name_their_line(void **state)
{
	static const char *const cases[][2] = {
		{ "x = 1", "t:1: expected [models]" },
		{ "[define skz]\nx = 1", "t:2: skz is neither" },
		{ "[define intel]\nx = event=1", "t:2: a raw code needs" },
		{ "[define clx]\nx = (1 +", "t:2: bad formula" },
		{ "[models]\nnew = intel 6", "t:2: expected VENDOR" },
		{ "[rule r]\npmu = p\ngroop = 1", "t:3: unknown key groop" },
		{ "[rule r]\nemit = power_watts: 1", "t:2: expected a metric of this source" },
		{ "[rule r]\nemit = dram_bytes_per_second: 1", "t:2: the label direction needs" },
		{ "[rule r]\nemit = numa_remote_ratio: 1", "t:2: ratios, and only" },
		{ "[rule r]\nestimate = any\nemit = pmem_bytes_per_second direction=read: 1",
		  "t:3: pmem_bytes_per_second is never" },
		{ "[rule r]\ngroup = a\nnever_still = b", "t:3: b is in no group above" },
		{ "[rule r]\nturns_if_scarce = +fats", "t:2: +fats is neither" },
		{ "[rule r]\ngroup = a b c d e f g h i j k l m n o p q", "t:2: more than 16" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(event_table_free) struct event_table *table = skylake_table();

		assert_int_equal(event_table_parse(table, "t", cases[i][0]), -EINVAL);
		table->problem[strlen(cases[i][1])] = '\0';
		assert_string_equal(table->problem, cases[i][1]);
	}
}

/* The state of a sum of two counters, each with the rate 1, and through ret its value. */
static enum state sum_of(enum state first, enum state second, double *ret)
{
	const struct metric *metric = source_metric(&source_uncore, "dram_bytes_per_second");
	const struct site site = { &(struct cpu_place){ 0 } };
	const struct machine machine = { 0 };
	struct plan_term term = { 0 };
	struct plan plan = { 0 };
	enum state result;

	assert_int_equal(plan_add_formula(&plan, "a", resolve, NULL, &term.numerator), 0);
	for (int i = 0; i < 2; i++) {
		term.counters[0] =
			plan_add_counter(&plan, &machine, &site, (struct plan_counter){ .rate = 1 });
		term.series = plan_add_series(&plan, metric, LABELS(NULL, "read"), &site, NULL);
		assert_int_equal(plan_add_term(&plan, &term), i);
		plan.counters[i].state = i ? second : first;
	}
	plan_evaluate(&plan);
	assert_int_equal(plan.series_count, 1);
	result = plan.series[0].state;
	*ret = plan.series[0].numerator;
	plan_clear(&plan);
	return result;
}

static void one_unknown_part_makes_a_sum_unknown(void **state)
{
	static const struct {
		enum state one, other, sum;
		double value;
	} cases[] = {
		{ STATE_RUNNING, STATE_RUNNING, STATE_RUNNING, 2 },
		{ STATE_RUNNING, STATE_ABSENT, STATE_RUNNING, 1 },
		{ STATE_RUNNING, STATE_DISABLED, STATE_RUNNING, 1 },
		{ STATE_RUNNING, STATE_BUSY, STATE_BUSY, 1 },
		{ STATE_DISABLED, STATE_ABSENT, STATE_DISABLED, 0 },
		{ STATE_DISABLED, STATE_RESET, STATE_RESET, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		double value;

		assert_int_equal(sum_of(cases[i].one, cases[i].other, &value), cases[i].sum);
		assert_int_equal(sum_of(cases[i].other, cases[i].one, &value), cases[i].sum);
		assert_near(value, cases[i].value, 0);
	}
}

static void powercap_wraps_but_does_not_spike(void **state)
{
	struct powercap_zone zone = { .domain = "package",
		                      .range_uj = 262143328850,
		                      .energy_uj = 262140000000 };
	double watts;

	assert_int_equal(powercap_watts(&zone, 46671150, 0.5, &watts), 0);
	assert_near(watts, 100, 1e-9);
	zone.energy_uj = 257000000000; /* taken for a wrap, this restart would be 5 kW */
	assert_int_equal(powercap_watts(&zone, 5, 1, &watts), -ERANGE);
	zone.range_uj = 0;
	assert_int_equal(powercap_watts(&zone, zone.energy_uj - 1, 1, &watts), -ERANGE);
}

static void write_at(int dir_fd, const char *name, const char *text)
{
	AUTO_CLOSE int fd = openat(dir_fd, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

/* A CPU that goes offline and returns at once has handed its socket's counters to another. */
static void a_moved_mask_outdates_the_machine(void **state)
{
	static const char *const folders[] = { "sys",
		                               "sys/bus",
		                               "sys/bus/event_source",
		                               PMU_DIRECTORY,
		                               (PMU_DIRECTORY "/power"),
		                               "sys/devices",
		                               "sys/devices/system",
		                               "sys/devices/system/cpu" };
	char root[] = "/tmp/hwmond-test-XXXXXX";
	AUTO_CLOSE int fd = open(mkdtemp(root), O_PATH | O_CLOEXEC);
	struct machine machine;

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		assert_int_equal(mkdirat(fd, folders[i], 0700), 0);
	write_at(fd, PMU_DIRECTORY "/power/type", "9\n");
	write_at(fd, PMU_DIRECTORY "/power/cpumask", "0\n");
	write_at(fd, "sys/devices/system/cpu/online", "0-1\n");
	assert_int_equal(
		machine_read(&machine, fd, NULL, &(struct cpuset){ 0 }, &(struct counters_settings){ 0 }), 0);
	assert_false(machine_pmus_changed(&machine));
	write_at(fd, PMU_DIRECTORY "/power/cpumask", "1\n");
	assert_true(machine_pmus_changed(&machine));
	machine_clear(&machine);
	assert_int_equal(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

static void vmd_devices_belong_to_the_real_root_bus(void **state)
{
	struct pci_place place;

	assert_int_equal(
		pci_place_parse("../../../devices/pci0000:3a/0000:3a:05.5/pci10000:00/10000:00:02.0", &place),
		0);
	assert_string_equal(place.id, "10000:00:02.0");
	assert_string_equal(place.parent, "0000:3a:05.5");
	assert_string_equal(place.root_bus, "0000:3a");
	assert_int_equal(place.root_slot, 5);
	assert_int_equal(pci_place_parse("../0000:3a:05.5/driver", &place), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(split_field_is_filled_from_its_low_bits),
		cmocka_unit_test(malformed_formats_are_refused),
		cmocka_unit_test(box_pattern_takes_only_digits),
		cmocka_unit_test(readings_become_deltas_or_gaps),
		cmocka_unit_test(formulas_follow_precedence),
		cmocka_unit_test(bad_formulas_are_refused),
		cmocka_unit_test(first_definition_whose_condition_holds_wins),
		cmocka_unit_test(faults_in_a_table_name_their_line),
		cmocka_unit_test(one_unknown_part_makes_a_sum_unknown),
		cmocka_unit_test(powercap_wraps_but_does_not_spike),
		cmocka_unit_test(a_moved_mask_outdates_the_machine),
		cmocka_unit_test(vmd_devices_belong_to_the_real_root_bus),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
