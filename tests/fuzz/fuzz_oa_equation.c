#include "fuzz/fuzz.h"
#include "unit/oa_fixture.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = strndup((const char *)data, size);
	struct oa_device device = fixture_device(DG2);
	char problem[OA_PROBLEM_MAX];
	struct oa_equation equation;
	struct oa_sums sums = { 0 };

	if (!text || oa_equation_compile(text, NULL, NULL, &equation, problem) < 0)
		return 0;
	for (size_t i = 0; i < OA_FIELD_COUNT; i++)
		sums.fields[i] = UINT64_MAX >> i % 64;
	if (isinf(oa_value_double(oa_equation_evaluate(&equation, &device, &sums, NULL))))
		abort();
	oa_equation_clear(&equation);
	return 0;
}
