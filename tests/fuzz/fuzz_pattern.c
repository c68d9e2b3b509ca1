/* Patterns and their regular expressions. The input is a pattern, a NUL and a label's value. */
#include "fuzz/fuzz.h"

#include <assert.h>
#include <string.h>

#include "common/query/pattern.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = calloc(1, size + 2);
	AUTO(pattern_free) struct pattern *pattern = NULL;
	struct labels labels = { 1, (const char *const[]){ "cpu" } };
	struct pattern_problem problem;
	uint64_t steps = 0;

	if (!text || pattern_parse(memcpy(text, data, size), &pattern, &problem) < 0)
		return 0;
	labels.values[0] = text + strlen(text) + 1;
	pattern_names(pattern, "cpu_busy_ratio", &labels, NULL);
	pattern_matches(pattern, &labels, &steps);
	assert(steps <= (strlen(labels.values[0]) + 1) * 8 * 520);
	return 0;
}
