/* A method's parameters, its result and its errors: what the daemon and a replay have in common. */
#pragma once

#include "common/json/write.h"
#include "common/rpc_error.h"

#include <hwmond/cleanup.h>
#include <json-c/json_object.h>

struct request {
	const char *method;
	struct json_object *params; /* may be NULL */
	struct json_out *out;       /* the result's object is open */
	int64_t now_ms;             /* the wall time from which negative times count back */
	char message[400];
};

enum param_type {
	PARAM_BOOL,
	PARAM_NUMBER,
	PARAM_INTEGER, /* from 0 to 2^53 */
	PARAM_STRING,
	PARAM_STRINGS, /* one string, or a list */
};

struct param {
	const char *name;
	enum param_type type;
};

/* A list of parameters, with its end. */
#define PARAMS(...) ((const struct param[]){ __VA_ARGS__, { 0 } })

#define STRINGS_MAX 64
#define STRING_MAX 200

/* Returns `code`. The message names the cause and the remedy. */
int request_fail(struct request *request, enum rpc_error code, const char *format, ...) PRINTF_LIKE(3, 4);

/* For a method that does not exist. */
int request_fail_method(struct request *request, const char *nearest);

/* `params` is NULL for a method without any. The functions below rely on this check. */
int params_check(struct request *request, const struct param *params);

/* A parameter that is null counts as missing. */
bool param_given(const struct request *request, const char *name);
bool param_bool(const struct request *request, const char *name);
double param_number(const struct request *request, const char *name, double fallback);
const char *param_string(const struct request *request, const char *name);

/* One of a PARAM_STRINGS, or NULL past the last. */
const char *param_string_at(const struct request *request, const char *name, size_t index);

/* Wall time. Zero and negative times count back from now. */
int64_t param_time_ms(const struct request *request, const char *name, double fallback);
/* `since` and `until`, which is now by default. Returns 0 or request_fail(). */
int param_window(struct request *request, double default_since, int64_t *ret_since_ms, int64_t *ret_until_ms);
