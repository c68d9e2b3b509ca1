/* Whatever the daemon answers, each line of the exposition is a comment or a sample of ours. */
#include "fuzz/fuzz.h"
#include "prometheus/exposition.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *json = strndup((const char *)data, size), *text = NULL;
	AUTO_JSON struct json_object *all = json_tokener_parse(json);
	size_t length;
	FILE *out = open_memstream(&text, &length);

	exposition_write(out, &(struct exposition_input){ all, field_get(all, "describe"), all, all,
	                                                  field_get(all, "history"), all });
	fclose(out);
	for (const char *line = text; *line; line = strchr(line, '\n') + 1)
		assert(strncmp(line, "hwmond_", 7) == 0 || strncmp(line, "# HELP hwmond_", 14) == 0 ||
		       strncmp(line, "# TYPE hwmond_", 14) == 0);
	return 0;
}
