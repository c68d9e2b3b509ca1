#include "unit/oa_fixture.h"
#include "unit/unit.h"

static struct oa_value evaluate_on(const char *text, const struct oa_device *device,
                                   const struct oa_sums *sums)
{
	char problem[OA_PROBLEM_MAX];
	struct oa_equation equation;
	struct oa_value value;

	if (oa_equation_compile(text, NULL, NULL, &equation, problem) < 0)
		fail_msg("%s: %s", text, problem);
	value = oa_equation_evaluate(&equation, device, sums, NULL);
	oa_equation_clear(&equation);
	return value;
}

static double number_on(const char *text, const struct oa_device *device)
{
	return oa_value_double(evaluate_on(text, device, &(struct oa_sums){ 0 }));
}

static struct oa_set *parse(const char *xml)
{
	char problem[OA_PROBLEM_MAX];
	struct oa_set *set = NULL;

	if (fixture_read(xml, strlen(xml), fixture_keep, &set, problem) < 0)
		fail_msg("%s", problem);
	return set;
}

static void operators_follow_intels_tools(void **state)
{
	static const struct {
		const char *text;
		double value;
	} cases[] = {
		{ "7 2 UDIV", 3 },        { "7  2\tFDIV", 3.5 },    { "7 0 UDIV", 0 },
		{ "7 0 FDIV", 0 },        { "7 2 USUB", 5 },        { "2 7 FSUB", -5 },
		{ "2.5 3 UMUL", 7 },      { "7.9 2.9 UDIV", 3 },    { "2.5 3 FMUL", 7.5 },
		{ "1.5 1 UADD", 2 },      { "3 4 UMIN", 3 },        { "3 4.5 FMAX", 4.5 },
		{ "3 2 <<", 12 },         { "0x30 4 >>", 3 },       { "1 64 <<", 0 },
		{ "6 3 AND", 2 },         { "6 3 OR", 7 },          { "true 2 &&", 1 },
		{ "2 2 ==", 1 },          { "2 2 UGT", 0 },         { "2 2 UGTE", 1 },
		{ "1 2 ULT", 1 },         { "3 2 ULTE", 0 },        { "true $QueryMode &&", 0 },
		{ "1 2 USUB 3 UADD", 2 }, { "$EuThreadsCount", 7 },
	};
	struct oa_device device = fixture_device(SKYLAKE);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		if (number_on(cases[i].text, &device) != cases[i].value)
			fail_msg("%s is %g", cases[i].text, number_on(cases[i].text, &device));
}

static void products_of_long_sums_do_not_overflow(void **state)
{
	struct oa_device device = fixture_device(SKYLAKE);
	struct oa_sums hour = { .fields = { 3600 * UINT64_C(12000000), 3600 * UINT64_C(2400000000) } };
	const char *frequency = "GPU_CLOCK 0 READ 1000000000 UMUL "
				"GPU_TIME 0 READ 1000000000 UMUL $GpuTimestampFrequency UDIV UDIV";

	assert_near(oa_value_double(evaluate_on(frequency, &device, &hour)), 2.4e9, 0);
}

static void what_is_not_measured_is_unknown(void **state)
{
	static const char *const texts[] = { "PERFCNT 0 READ 1 UADD", "A 36 READ", "PEC 0 READ 0 UMUL",
		                             "1 $DepthPipeTotalCount UDIV", "$L3BankTotalCount" };
	struct oa_device device = fixture_device(SKYLAKE);

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_true(isnan(number_on(texts[i], &device)));
}

static void flat_i915_topology_is_grouped_into_slices(void **state)
{
	/* 16 cores of 16 EUs, of which 1, 2 and 9 exist; core 9 has half its EUs. */
	uint8_t bytes[16 + 35] = {
		[2] = 1, [4] = 16, [6] = 16,   [8] = 1, [10] = 2, [12] = 3, [14] = 2,  [16] = 1,
		0x06,    0x02,     [21] = 255, 255,     255,      255,      [37] = 255
	};
	struct oa_device device = fixture_device(DG2);

	assert_int_equal(oa_device_parse_i915_topology(&device, bytes, sizeof(bytes)), 0);
	assert_near(number_on("$EuCoresTotalCount", &device), 40, 0);
	assert_near(number_on("$SliceMask", &device), 5, 0);
	assert_near(number_on("$XeCoreMask", &device), 0x020006, 0);
	assert_near(number_on("$GtSlice2XeCore1 $GtXeCore9 && $GtSlice2 &&", &device), 1, 0);
	assert_near(number_on("$GtSlice2XeCore0 $GtXeCore0 OR $GtSlice1 OR", &device), 0, 0);
	assert_int_equal(oa_device_parse_i915_topology(&device, bytes, sizeof(bytes) - 1), -EBADMSG);
}

static void xe_topology_counts_the_first_gt(void **state)
{
	const uint8_t bytes[] = {
		0, 0, 1, 0, 1, 0, 0, 0, 0x0f, /* geometry cores */
		0, 0, 2, 0, 1, 0, 0, 0, 0x3c, /* compute cores */
		0, 0, 3, 0, 1, 0, 0, 0, 0xf3, /* L3 banks */
		0, 0, 5, 0, 1, 0, 0, 0, 0xff, /* EUs in each core */
		1, 0, 2, 0, 1, 0, 0, 0, 0xff, /* another GT */
	};
	struct oa_device device = fixture_device(LUNAR_LAKE);

	assert_int_equal(oa_device_parse_xe_topology(&device, bytes, sizeof(bytes)), 0);
	assert_near(number_on("$VectorEngineTotalCount", &device), 48, 0);
	assert_near(number_on("$SliceTotalCount", &device), 2, 0);
	assert_near(number_on("$L3BankTotalCount", &device), 6, 0);
	assert_near(number_on("$SqidiTotalCount", &device), 2, 0);
	assert_int_equal(oa_device_parse_xe_topology(&device, bytes, sizeof(bytes) - 1), -EBADMSG);
}

static void every_name_for_a_figure_gives_that_figure(void **state)
{
	static const struct {
		const char *text;
		double value;
	} cases[] = {
		{ "$EuCoresTotalCount", 24 },
		{ "$VectorEnginePerXeCoreCount", 8 },
		{ "$VectorEngineThreadsCount", 7 },
		{ "$EuSlicesTotalCount", 1 },
		{ "$EuSubslicesTotalCount", 3 },
		{ "$EuDualSubslicesTotalCount", 3 },
		{ "$XeCoreTotalCount", 3 },
		{ "$GtSliceMask", 1 },
		{ "$SubsliceMask", 7 },
		{ "$DualSubsliceMask", 7 },
		{ "$GpuMinFrequency", 300e6 },
		{ "$GpuMaxFrequency", 1150e6 },
		{ "$ComputeEngineTotalCount", 4 },
		{ "$CopyEngineTotalCount", 2 },
		{ "$SkuRevisionId", 6 },
		{ "$GraphicsVersion", 900 },
	};
	struct oa_device device = fixture_device(SKYLAKE);

	device.min_hz = 300000000;
	device.max_hz = 1150000000;
	device.compute_engines = 4;
	device.copy_engines = 2;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		if (number_on(cases[i].text, &device) != cases[i].value)
			fail_msg("%s is %g", cases[i].text, number_on(cases[i].text, &device));
}

static void hidden_counters_still_feed_others(void **state)
{
	AUTO(oa_set_free)
	struct oa_set *set = parse(FIXTURE_SET(
		"<counter symbol_name='Hidden' data_type='uint64' units='number' equation='7 2 FDIV' "
		"availability='$SliceMask 2 AND'/>" FIXTURE_COUNTER("Shown", "float", "number",
	                                                            "$Hidden 2 FDIV")));
	struct oa_device device = fixture_device(SKYLAKE);
	struct oa_value values[OA_COUNTERS_MAX];

	oa_set_evaluate(set, &device, &(struct oa_sums){ 0 }, values);
	assert_int_equal(values[0].type, OA_UNKNOWN);
	assert_near(oa_value_double(values[1]), 1.5, 0);
}

#define BLOCK(revision, value)                                                                               \
	"<register_config type='NOA' availability='$SkuRevisionId " revision " UGTE'>"                       \
	"<register address='0x9888' value='" value                                                           \
	"'/><register address='0x9888' value='0'/></register_config>"

static void last_available_block_is_programmed(void **state)
{
	AUTO(oa_set_free)
	struct oa_set *set = parse(FIXTURE_SET(BLOCK("2", "0x2") BLOCK("5", "0x5") BLOCK("9", "0x9")));
	struct oa_device device = fixture_device(SKYLAKE);
	struct oa_program program;

	assert_true(oa_set_program(set, &device, &program));
	assert_int_equal(program.blocks[OA_BLOCK_NOA]->count, 2);
	assert_int_equal(program.blocks[OA_BLOCK_NOA]->registers[0].value, 5);
	assert_null(program.blocks[OA_BLOCK_FLEX]);
	device.revision = 1;
	assert_false(oa_set_program(set, &device, &program));
}

static void media_sets_are_left_out(void **state)
{
	assert_null(parse("<metrics><set symbol_name='M' oa_format='128B_MPEC8_NOA16' "
	                  "hw_config_guid='01234567-89ab-cdef-0123-456789abcdef'/></metrics>"));
}

static void assert_refused(const char *xml, const char *expected)
{
	char problem[OA_PROBLEM_MAX] = "";
	AUTO(oa_set_free) struct oa_set *set = NULL;

	assert_int_equal(fixture_read(xml, strlen(xml), fixture_keep, &set, problem), -EBADMSG);
	if (!strstr(problem, expected))
		fail_msg("\"%s\" lacks \"%s\"", problem, expected);
}

#define EQUATION(text) FIXTURE_SET(FIXTURE_COUNTER("N", "float", "number", text))

static void broken_files_are_refused_with_their_line(void **state)
{
	static const char *const cases[][2] = {
		{ "", "test.xml, line 1: no element found" },
		{ "<html/>", "root element" },
		{ "<metrics/>", "no <set>" },
		{ "<!DOCTYPE a [<!ENTITY b 'c'>]><metrics/>", "document type" },
		{ "<metrics>\n<counter/></metrics>", "line 2: <counter> does not belong" },
		{ "<metrics><set symbol_name='S' hw_config_guid='../../x'/></metrics>", "not a UUID" },
		{ FIXTURE_SET("<counter>"), "line 3: the attribute equation is missing" },
		{ FIXTURE_SET("<register_config type='X'/>"), "NOA, OA or FLEX" },
		{ FIXTURE_SET(BLOCK("1", "0x100000000")), "32 bits" },
		{ FIXTURE_SET(FIXTURE_COUNTER("N", "text", "number", "1")), "data_type" },
		{ FIXTURE_SET(FIXTURE_COUNTER("N&#10;", "float", "number", "1")), "printable" },
		{ FIXTURE_SET(FIXTURE_COUNTER("N", "float", "a", "1")
		                      FIXTURE_COUNTER("N", "float", "a", "1")),
		  "line 4: S has two counters" },
		{ EQUATION("1 UADD"), "line 3: bad equation: UADD lacks an operand" },
		{ EQUATION("1 2"), "leaves 2 values" },
		{ EQUATION(""), "leaves 0 values" },
		{ EQUATION("$N"), "$N is neither" },
		{ EQUATION("$GtSlice1x"), "is neither" },
		{ EQUATION("B 8 READ"), "no raw counter B 8" },
		{ EQUATION("A 1"), "a number and READ" },
		{ EQUATION("nan"), "unknown word" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_refused(cases[i][0], cases[i][1]);
}

/* The file has `count` numbers, each between `before` and `after`. */
static void assert_bounded(const char *head, const char *before, const char *after, int count,
                           const char *expected)
{
	AUTO_FREE char *xml = NULL;
	size_t size;
	FILE *file = open_memstream(&xml, &size);

	fprintf(file,
	        "<metrics><set symbol_name='S' hw_config_guid='01234567-89ab-cdef-0123-456789abcdef'>%s",
	        head);
	for (int i = 0; i < count; i++)
		fprintf(file, "%s%d%s", before, i, after);
	fputs("'/>", file);
	fclose(file);
	assert_refused(xml, expected);
}

static void every_size_has_a_bound(void **state)
{
	const char *counter = "<counter symbol_name='N' data_type='float' units='a' equation='0";

	assert_bounded(counter, " ", "", OA_EQUATION_DEPTH_MAX, "operands are waiting");
	assert_bounded(counter, " ", " UADD", OA_EQUATION_WORDS_MAX / 2, "words");
	assert_bounded("", "<counter data_type='float' units='a' equation='1' symbol_name='N", "'/>",
	               OA_COUNTERS_MAX + 1, "512 counters");
	assert_bounded("", "<register_config type='OA' n='", "'/>", OA_BLOCKS_MAX + 1, "64 blocks");
	assert_bounded("<register_config type='OA'>", "<register address='1' value='", "'/>",
	               OA_REGISTERS_MAX + 1, "65536 registers");
	assert_bounded("", "</set><set hw_config_guid='01234567-89ab-cdef-0123-456789abcdef' symbol_name='",
	               "'>", OA_SETS_MAX, "8192 sets");
	assert_bounded("", "<a", ">", 20, "too deeply");
}

/* INTEL_BMG_IDS of Linux 6.12, in include/drm/intel/i915_pciids.h. */
static void every_battlemage_that_xe_drives_is_known(void **state)
{
	static const uint16_t ids[] = {
		0xe202, 0xe20b, 0xe20c, 0xe20d, 0xe210, 0xe211, 0xe212, 0xe215, 0xe216
	};

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		const struct oa_chip *chip = oa_chip_find(ids[i]);

		assert_non_null(chip);
		assert_string_equal(chip->chipset, "bmg");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(operators_follow_intels_tools),
		cmocka_unit_test(products_of_long_sums_do_not_overflow),
		cmocka_unit_test(what_is_not_measured_is_unknown),
		cmocka_unit_test(flat_i915_topology_is_grouped_into_slices),
		cmocka_unit_test(xe_topology_counts_the_first_gt),
		cmocka_unit_test(every_name_for_a_figure_gives_that_figure),
		cmocka_unit_test(hidden_counters_still_feed_others),
		cmocka_unit_test(last_available_block_is_programmed),
		cmocka_unit_test(media_sets_are_left_out),
		cmocka_unit_test(broken_files_are_refused_with_their_line),
		cmocka_unit_test(every_size_has_a_bound),
		cmocka_unit_test(every_battlemage_that_xe_drives_is_known),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
