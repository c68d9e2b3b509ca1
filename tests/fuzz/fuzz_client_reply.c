/* The library's checker of replies. Whatever it passes, json-c must read, and walking it must stay in bounds.
 */
#include "fuzz/fuzz.h"

#include <assert.h>
#include <string.h>

#include "base/field.h"
#include "base/report.h"
#include "lib/scan.h"

static void walk(struct span value)
{
	struct span key, inner, checked = value;
	char copy[16];

	assert(scan_check(&checked) && checked.size == value.size);
	scan_copy_printable(value, copy, sizeof(copy));
	for (struct scan scan = scan_object(value); scan_member(&scan, &key, &inner);)
		walk(inner);
	for (struct scan scan = scan_array(value); scan_element(&scan, &inner);)
		walk(inner);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span json = { (const char *)data, size };
	AUTO_JSON struct json_object *parsed = NULL;
	AUTO_FREE char *text = NULL;
	enum json_tokener_error error;

	if (!scan_check(&json))
		return 0;
	walk(json);
	text = must(strndup(json.text, json.size));
	parsed = json_tokener_parse_verbose(text, &error);
	assert(error == json_tokener_success);
	return 0;
}
