#include "fuzz/fuzz.h"
#include "unit/oa_fixture.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint32_t chips[] = { SKYLAKE, DG2 };

	for (size_t i = 0; i < ARRAY_SIZE(chips); i++) {
		struct oa_device device = fixture_device(chips[i]);

		if (oa_device_parse_i915_topology(&device, data, size) == 0 && device.eu_count == 0)
			abort();
		if (oa_device_parse_xe_topology(&device, data, size) == 0 && device.eu_count == 0)
			abort();
	}
	return 0;
}
