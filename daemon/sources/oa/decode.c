#include "sources/oa/decode.h"
#include "sources/oa/i915_perf_file.h"

#include <hwmond/utf8.h>
#include <string.h>

int oa_decode_file(const char *path, const void *settings, int data_fd)
{
	AUTO(fclose) FILE *input = fopen(path, "re");
	char problem[OA_PROBLEM_MAX] = "";

	if (!input)
		snprintf(problem, sizeof(problem), "%s", strerror(errno));
	else if (i915_perf_file_decode(input, stdout, oa_definitions_directory(settings), data_fd, problem) ==
	         0) {
		if (fflush(stdout) == 0)
			return EXIT_SUCCESS;
		snprintf(problem, sizeof(problem), "cannot write the output: %s", strerror(errno));
	}
	utf8_make_printable(problem, strlen(problem));
	fflush(stdout);
	fprintf(stderr, "hwmond: cannot decode %s: %s\n", path, problem);
	return EXIT_FAILURE;
}
