#include "fuzz/fuzz.h"
#include "unit/oa_fixture.h"

static int use_set(void *userdata, struct oa_set **set)
{
	struct oa_device device = fixture_device(SKYLAKE);
	struct oa_sums sums = { .fields = { 120000, 9000000, 5000000 } };
	struct oa_value values[OA_COUNTERS_MAX];
	struct oa_program program;

	oa_set_program(*set, &device, &program);
	oa_set_evaluate(*set, &device, &sums, values);
	for (size_t i = 0; i < (*set)->counter_count; i++)
		oa_counter_unit(&(*set)->counters[i]);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char problem[OA_PROBLEM_MAX] = "";

	if (fixture_read(data, size, use_set, NULL, problem) < 0 && !strstr(problem, "test.xml, line "))
		abort();
	return 0;
}
