#include "fuzz/fuzz.h"
#include "settings/settings.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct settings settings;
	struct settings_problem problem = { "" };

	settings_set_defaults(&settings);
	if (settings_parse(&settings, "f", (const char *)data, size, &problem) < 0 &&
	    strncmp(problem.text, "f:", 2) != 0)
		abort();
	return 0;
}
