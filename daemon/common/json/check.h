/*
 * The one validator, for requests, replies and recordings. json-c cannot do the job: even its strict mode
 * accepts NaN, single quotes and overlong UTF-8.
 */
#pragma once

#include "common/json/scan.h"

/* What json-c reads by default, less the levels of a reply around a result. */
#define JSON_DEPTH_MAX 30
#define JSON_UNIQUE_KEYS_MAX 1152

struct json_limits {
	unsigned depth;
	/* json-c takes 800 bytes for "{}", so the size of a text alone would not bound the memory of its
	 * tree. */
	size_t containers, values; /* 0 for no limit. Values are counted by their commas */
	/* No NUL in a string, and no key twice. The two limits above must add up to JSON_UNIQUE_KEYS_MAX or
	 * less. */
	bool unambiguous;
};

/*
 * Returns 0 if `*json` is one value by RFC 8259 in valid UTF-8, and trims the white space around it. Else
 * -EINVAL with the cause in *ret_problem, -E2BIG for too many containers or values, or -ELOOP for the depth.
 */
int json_check(struct span *json, const struct json_limits *limits, const char **ret_problem);

static inline bool json_is_valid(struct span *json)
{
	const char *problem;

	return json_check(json, &(struct json_limits){ JSON_DEPTH_MAX }, &problem) == 0;
}
