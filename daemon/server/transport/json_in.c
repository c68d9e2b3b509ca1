#include "server/transport/json_in.h"

#include "common/json/check.h"

#include <errno.h>

static const struct json_limits limits = {
	.depth = REQUEST_DEPTH_MAX,
	.containers = 128,
	.values = 1024,
	.unambiguous = true,
};

int json_in_parse(struct json_tokener *tokener, const char *text, size_t size, struct json_object **ret,
                  const char **ret_problem)
{
	struct span json = { text, size };
	struct json_object *value;
	int r = json_check(&json, &limits, ret_problem);

	if (r == -E2BIG || r == -ELOOP) {
		*ret_problem = r == -ELOOP
		                       ? "a request can be at most 8 levels deep"
		                       : "a line can have at most 128 objects and lists, and 1,024 values";
		return -E2BIG;
	}
	if (r < 0)
		return r;
	json_tokener_reset(tokener);
	value = json_tokener_parse_ex(tokener, json.text, (int)json.size);
	/* A number or a word alone ends only with the text. */
	if (json_tokener_get_error(tokener) == json_tokener_continue)
		value = json_tokener_parse_ex(tokener, "", 1);
	if (json_tokener_get_error(tokener) != json_tokener_success) {
		*ret_problem = json_tokener_error_desc(json_tokener_get_error(tokener));
		return -EINVAL;
	}
	*ret = value;
	return 0;
}
