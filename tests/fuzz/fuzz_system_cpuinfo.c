/* /proc/cpuinfo and CPU masks. */
#include "fuzz/fuzz.h"
#include "sources/system/topology.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = strndup((const char *)data, size);
	struct cpu_identity identity;
	struct cpuset set;

	cpu_identity_parse(text, &identity);
	assert(identity.family >= -1 && !strchr(identity.name, '\n'));
	if (cpu_mask_parse(text, &set) == 0)
		assert(cpuset_count(&set) <= 4 * size);
	return 0;
}
