#include "fuzz/fuzz.h"

#include <string.h>

#include "base/report.h"
#include "recorder/trigger.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = must(strndup((const char *)data, size));
	AUTO(trigger_free) struct trigger *trigger = NULL;
	AUTO_JSON struct json_object *sample = NULL;
	struct parse_error error;

	if (trigger_parse(text, &trigger, &error) < 0)
		return 0;
	sample = json_tokener_parse(
		"{\"time\":1,\"interval\":1,\"metrics\":{\"a_ratio\":[{\"cpu\":\"0\",\"value\":1},"
		"{\"value\":null}],\"b_bytes\":{\"labels\":[\"cpu\"]}}}");
	trigger_check(trigger, sample, &error);
	trigger_unmatched(trigger, sample);
	trigger_feed(trigger, sample);
	return 0;
}
