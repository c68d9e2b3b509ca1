/* Parses a client's text, refusing what json-c would let through even in its strict mode. */
#pragma once

#include <json-c/json.h>

#define REQUEST_DEPTH_MAX 8

/*
 * Returns 0 and a reference, which is NULL for `null`. Else -EINVAL, or -E2BIG past a limit, with
 * *ret_problem naming the cause. `tokener` was made for REQUEST_DEPTH_MAX + 1, and is reused between calls.
 */
int json_in_parse(struct json_tokener *tokener, const char *text, size_t size, struct json_object **ret,
                  const char **ret_problem);
