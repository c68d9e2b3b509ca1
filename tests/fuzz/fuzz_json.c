/* The validator. Whatever it passes, json-c must read, and walking it must stay in bounds. */
#include "fuzz/fuzz.h"

#include <assert.h>
#include <string.h>

#include "base/field.h"
#include "base/report.h"
#include "common/json/check.h"

static void walk(struct span value)
{
	struct span key, inner, checked = value;
	char copy[16];

	assert(json_is_valid(&checked) && checked.size == value.size);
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
	const char *problem;
	int as_request = json_check(&json, &(struct json_limits){ 8, 128, 1024, true }, &problem);

	if (!json_is_valid(&json)) {
		assert(as_request < 0);
		return 0;
	}
	walk(json);
	text = must(strndup(json.text, json.size));
	parsed = json_tokener_parse_verbose(text, &error);
	assert(error == json_tokener_success);
	return 0;
}
