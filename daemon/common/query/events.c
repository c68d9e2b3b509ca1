#include "common/query/events.h"

/* Two of them can be added. */
#define FIELD_MAX (INT64_MAX / 2)

const struct param events_params[] = {
	{ "since", PARAM_NUMBER },
	{ "until", PARAM_NUMBER },
	{ "cursor", PARAM_STRING },
	{ 0 },
};

int events_refuse_cursor(struct request *request)
{
	return request_fail(request, ERROR_PARAMS, "\"cursor\" is the one from the previous page");
}

int events_parse(struct request *request, struct events_cursor *ret)
{
	const char *text = param_string(request, "cursor");
	int64_t *fields[] = { &ret->since, &ret->until, &ret->context };

	*ret = (struct events_cursor){ 0 };
	if (!text)
		return param_window(request, -10, &ret->since, &ret->until);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		char *end;

		*fields[i] = strtoll(text, &end, 10);
		if (end == text || *end != (i < 2 ? ':' : '\0') || *fields[i] > FIELD_MAX ||
		    *fields[i] < (i < 2 ? 0 : -FIELD_MAX))
			return events_refuse_cursor(request);
		text = end + 1;
	}
	return 0;
}

void events_write_cursor(struct json_out *out, const struct events_cursor *cursor)
{
	char text[72];

	if (cursor)
		snprintf(text, sizeof(text), "%lld:%lld:%lld", (long long)cursor->since,
		         (long long)cursor->until, (long long)cursor->context);
	json_string(out, "cursor", cursor ? text : NULL);
}
