#include "fuzz/fuzz.h"

#include "sources/gpu/amd_metrics.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct amd_metrics metrics;

	if (amd_metrics_decode(data, size, 0, &metrics) < 0)
		return 0;
	for (size_t i = 0; i < AMD_VALUE_COUNT; i++)
		assert(!(metrics.values[i] < 0));
	return 0;
}
