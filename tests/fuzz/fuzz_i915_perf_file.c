/* Runs from the repository's root, for the built-in sets. */
#include "fuzz/fuzz.h"
#include "sources/oa/i915_perf_file.h"

#include <fcntl.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(fclose) FILE *input = size ? fmemopen((void *)data, size, "r") : NULL;
	AUTO(fclose) FILE *output = fopen("/dev/null", "we");
	AUTO_CLOSE int data_fd = open("conf", O_PATH | O_CLOEXEC);
	char problem[OA_PROBLEM_MAX] = "";

	if (input && output && i915_perf_file_decode(input, output, "/dev/null", data_fd, problem) < 0 &&
	    !problem[0])
		abort();
	return 0;
}
