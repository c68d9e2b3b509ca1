/* Which set each chip runs, and the built-in sets held against Intel's. */
#include "base/file.h"
#include "sources/oa/catalog.h"
#include "sources/oa/series.h"
#include "unit/oa_fixture.h"
#include "unit/unit.h"

#include <fcntl.h>
#include <limits.h>

#define NAMED_SET(name)                                                                                      \
	"<set symbol_name='" name "' hw_config_guid='01234567-89ab-cdef-0123-456789abcdef'>"                 \
	"<register_config type='FLEX'><register address='0xe458' value='0'/></register_config></set>"

/* `fd` is closed. */
static struct oa_catalog load(const struct oa_chip *chip, int fd, const char *wanted)
{
	AUTO_CLOSE int data_fd = open("conf", O_PATH);
	struct oa_catalog catalog = { 0 };

	oa_catalog_load(&catalog, chip, fd, data_fd, wanted);
	close_fd(&fd);
	assert_string_equal(catalog.problem, "");
	return catalog;
}

static struct oa_catalog load_intels(const struct oa_chip *chip)
{
	char directory[PATH_MAX];

	snprintf(directory, sizeof(directory), "%s/oa-metrics",
	         getenv("HWMOND_TEST_DATA") ?: "../shared/data");
	if (!file_exists(AT_FDCWD, "%s", directory)) {
		print_message("needs oa-metrics in HWMOND_TEST_DATA\n");
		skip();
	}
	return load(chip, oa_definitions_open(directory, chip), "");
}

static void refused_set_gives_way_to_the_built_in_one(void **state)
{
	static const char xml[] =
		"<metrics>" NAMED_SET("Mine") NAMED_SET("RenderBasic") NAMED_SET("Mine") "</metrics>";
	struct oa_device skylake = fixture_device(SKYLAKE), haswell = fixture_device(HASWELL);
	struct oa_catalog catalog = load(skylake.chip, fixture_file(xml, strlen(xml)), "Mine");

	assert_int_equal(catalog.count, 3);
	assert_string_equal(oa_catalog_choose(&catalog, &skylake)->name, "Mine");
	assert_true(oa_catalog_refuse(&catalog, oa_catalog_choose(&catalog, &skylake)));
	assert_string_equal(oa_catalog_choose(&catalog, &skylake)->name, "Builtin");
	assert_false(oa_catalog_refuse(&catalog, oa_catalog_choose(&catalog, &skylake)));
	oa_catalog_clear(&catalog);

	catalog = load(haswell.chip, fixture_file(xml, strlen(xml)), "");
	assert_false(oa_catalog_refuse(&catalog, oa_catalog_choose(&catalog, &haswell)));
	assert_string_equal(oa_catalog_choose(&catalog, &haswell)->name, "RenderBasic");
	oa_catalog_clear(&catalog);
}

/* Each raw counter has a value of its own, so that a wrong one shows. NAN if the set lacks the headline. */
static double headline_of(const struct oa_set *set, const struct oa_device *device, enum oa_headline which)
{
	struct oa_sums sums = { .fields = { 12000000, 1000000000 } };
	struct oa_value values[OA_COUNTERS_MAX];
	int counter = oa_headline_find(set, which);

	for (size_t i = OA_FIELD_A; i < OA_FIELD_COUNT; i++)
		sums.fields[i] = i * i * 48000;
	oa_set_evaluate(set, device, &sums, values);
	return counter < 0 ? NAN : oa_value_double(values[counter]);
}

static void assert_yields_active_and_stall(const struct oa_set *set, const struct oa_device *device)
{
	if (!(headline_of(set, device, OA_HEADLINE_ACTIVE) > 0 &&
	      headline_of(set, device, OA_HEADLINE_STALL) > 0))
		fail_msg("%s on %s", set->name, device->chip->name);
}

static void every_chip_after_haswell_has_a_built_in_set(void **state)
{
	for (size_t i = 0; oa_chip_at(i); i++) {
		struct oa_device device = fixture_device(oa_chip_at(i)->device_ids[0]);
		struct oa_catalog catalog = load(device.chip, -ENOENT, "");

		assert_ptr_equal(device.chip, oa_chip_at(i));
		assert_int_equal(catalog.count, device.chip->version >= OA_GEN8);
		if (catalog.count > 0)
			assert_yields_active_and_stall(oa_catalog_choose(&catalog, &device), &device);
		oa_catalog_clear(&catalog);
	}
}

static void every_default_among_intels_sets_yields_active_and_stall(void **state)
{
	for (size_t i = 0; oa_chip_at(i); i++) {
		struct oa_device device = fixture_device(oa_chip_at(i)->device_ids[0]);
		struct oa_catalog catalog = load_intels(device.chip);
		const struct oa_set *set = oa_catalog_choose(&catalog, &device);

		assert_string_equal(set->name, !device.chip->chipset               ? "Builtin"
		                               : device.chip->version == OA_XE_HPC ? "ComputeBasic"
		                                                                   : "RenderBasic");
		assert_yields_active_and_stall(set, &device);
		oa_catalog_clear(&catalog);
	}
}

/* Gen12's RenderBasic has further bits in these registers, for its custom counters. */
static bool block_writes(const struct oa_block *block, struct oa_register wanted, const struct oa_chip *chip)
{
	uint32_t mask = chip->version == OA_GEN12 ? wanted.value : UINT32_MAX;

	for (size_t i = 0; block && i < block->count; i++)
		if (block->registers[i].address == wanted.address &&
		    (block->registers[i].value & mask) == wanted.value)
			return true;
	return false;
}

static void assert_registers_are_among(const struct oa_program *ours, const struct oa_program *intels,
                                       const struct oa_chip *chip)
{
	for (enum oa_block_type type = 0; type < OA_BLOCK_FLEX; type++)
		for (size_t i = 0; ours->blocks[type] && i < ours->blocks[type]->count; i++)
			if (!block_writes(intels->blocks[type], ours->blocks[type]->registers[i], chip))
				fail_msg("%s: %#x", chip->name, ours->blocks[type]->registers[i].address);
}

static void built_in_sets_agree_with_intels(void **state)
{
	for (size_t i = 0; oa_chip_at(i); i++) {
		struct oa_device device = fixture_device(oa_chip_at(i)->device_ids[0]);
		struct oa_catalog catalog = load_intels(device.chip);
		const struct oa_set *intels = oa_catalog_choose(&catalog, &device),
				    *ours = catalog.kept[OA_KEPT_BUILTIN];
		struct oa_program our_program, intels_program;

		if (ours) {
			assert_true(oa_set_program(ours, &device, &our_program));
			assert_true(oa_set_program(intels, &device, &intels_program));
			assert_registers_are_among(&our_program, &intels_program, device.chip);
		}
		for (enum oa_headline which = 0; ours && which < OA_HEADLINE_COUNT; which++) {
			double value = headline_of(ours, &device, which),
			       expected = headline_of(intels, &device, which);

			if (!isnan(value) && !(fabs(value - expected) <= expected * 1e-6))
				fail_msg("%s: headline %d is %g, not %g", device.chip->name, which, value,
				         expected);
		}
		oa_catalog_clear(&catalog);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(refused_set_gives_way_to_the_built_in_one),
		cmocka_unit_test(every_chip_after_haswell_has_a_built_in_set),
		cmocka_unit_test(every_default_among_intels_sets_yields_active_and_stall),
		cmocka_unit_test(built_in_sets_agree_with_intels),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
