#include "common/query/request.h"

#include "common/nearest.h"

#include <json-c/json.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <sys/param.h>

/* About the year 5000. It keeps arithmetic on times far from overflow. */
#define SECONDS_MAX 1e11

int request_fail(struct request *request, enum rpc_error code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(request->message, sizeof(request->message), format, args);
	va_end(args);
	return code;
}

int request_fail_method(struct request *request, const char *nearest)
{
	return request_fail(request, ERROR_METHOD, "there is no method \"%.40s\"; did you mean \"%s\"?",
	                    request->method, nearest);
}

static bool is_number(struct json_object *value)
{
	return (json_object_is_type(value, json_type_int) || json_object_is_type(value, json_type_double)) &&
	       isfinite(json_object_get_double(value));
}

static bool is_string(struct json_object *value)
{
	return json_object_is_type(value, json_type_string) &&
	       json_object_get_string_len(value) <= STRING_MAX;
}

static bool has_type(struct json_object *value, enum param_type type)
{
	double number = is_number(value) ? json_object_get_double(value) : NAN;

	switch (type) {
	case PARAM_BOOL:
		return json_object_is_type(value, json_type_boolean);
	case PARAM_NUMBER:
		return !isnan(number);
	case PARAM_INTEGER:
		return number >= 0 && number <= 0x1p53 && number == floor(number);
	case PARAM_STRINGS:
		if (!json_object_is_type(value, json_type_array))
			break;
		for (size_t i = 0; i < json_object_array_length(value); i++)
			if (!is_string(json_object_array_get_idx(value, i)))
				return false;
		return true;
	case PARAM_STRING:
		break;
	}
	return is_string(value);
}

static int check_param(struct request *request, const struct param *params, const char *name,
                       struct json_object *value)
{
	static const char *const expected[] = {
		[PARAM_BOOL] = "true or false",
		[PARAM_NUMBER] = "a number",
		[PARAM_INTEGER] = "a whole number, not negative",
		[PARAM_STRING] = "a string of at most 200 bytes",
		[PARAM_STRINGS] = "a list of strings of at most 200 bytes",
	};
	struct nearest nearest = { .word = name };

	for (const struct param *param = params; param && param->name; param++) {
		if (strcmp(param->name, name) != 0)
			continue;
		if (value && !has_type(value, param->type))
			return request_fail(request, ERROR_PARAMS, "\"%s\" is %s", name,
			                    expected[param->type]);
		if (json_object_is_type(value, json_type_array) &&
		    json_object_array_length(value) > STRINGS_MAX)
			return request_fail(request, ERROR_LIMIT,
			                    "\"%s\" can list at most %d; use patterns such as \"gpu_*\"",
			                    name, STRINGS_MAX);
		return 0;
	}
	for (const struct param *param = params; param && param->name; param++)
		nearest_offer(&nearest, param->name);
	if (!nearest.best)
		return request_fail(request, ERROR_PARAMS, "%s takes no parameters", request->method);
	return request_fail(request, ERROR_PARAMS, "%s has no parameter \"%.40s\"; did you mean \"%s\"?",
	                    request->method, name, nearest.best);
}

int params_check(struct request *request, const struct param *params)
{
	int r = 0;

	/* Some client libraries send an empty list for "no parameters". */
	if (json_object_is_type(request->params, json_type_array) &&
	    json_object_array_length(request->params) == 0)
		request->params = NULL;
	if (!request->params)
		return 0;
	if (!json_object_is_type(request->params, json_type_object))
		return request_fail(request, ERROR_PARAMS,
		                    "parameters are named, so \"params\" is an object");
	for (struct lh_entry *entry = json_object_get_object(request->params)->head; r == 0 && entry;
	     entry = entry->next)
		r = check_param(request, params, lh_entry_k(entry), lh_entry_v(entry));
	return r;
}

static struct json_object *param_get(const struct request *request, const char *name)
{
	return request->params ? json_object_object_get(request->params, name) : NULL;
}

bool param_given(const struct request *request, const char *name)
{
	return param_get(request, name);
}

bool param_bool(const struct request *request, const char *name)
{
	return json_object_get_boolean(param_get(request, name));
}

double param_number(const struct request *request, const char *name, double fallback)
{
	return param_given(request, name) ? json_object_get_double(param_get(request, name)) : fallback;
}

const char *param_string(const struct request *request, const char *name)
{
	return json_object_get_string(param_get(request, name));
}

const char *param_string_at(const struct request *request, const char *name, size_t index)
{
	struct json_object *value = param_get(request, name);

	if (json_object_is_type(value, json_type_array))
		return json_object_get_string(json_object_array_get_idx(value, index));
	return index == 0 ? json_object_get_string(value) : NULL;
}

int64_t param_time_ms(const struct request *request, const char *name, double fallback)
{
	double seconds = MIN(MAX(param_number(request, name, fallback), -SECONDS_MAX), SECONDS_MAX);
	int64_t time_ms = llround(seconds * 1000) + (seconds <= 0 ? request->now_ms : 0);

	return MAX(time_ms, 0);
}

int param_window(struct request *request, double default_since, int64_t *ret_since_ms, int64_t *ret_until_ms)
{
	*ret_since_ms = param_time_ms(request, "since", default_since);
	*ret_until_ms = param_time_ms(request, "until", 0);
	if (*ret_since_ms > *ret_until_ms)
		return request_fail(request, ERROR_PARAMS,
		                    "\"since\" is later than \"until\"; both are Unix seconds, or seconds "
		                    "ago if negative");
	return 0;
}
