#include "base/clock.h"
#include "common/nearest.h"
#include "server/rpc.h"
#include "server/state.h"

#include <fnmatch.h>
#include <json-c/json.h>
#include <stdarg.h>
#include <string.h>
#include <sys/param.h>

/* About the year 5000. It keeps arithmetic on times far from overflow. */
#define SECONDS_MAX 1e11

int call_fail(struct call *call, enum rpc_error code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(call->message, sizeof(call->message), format, args);
	va_end(args);
	return code;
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

static int check_param(struct call *call, const struct method *method, const char *name,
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

	for (const struct param *param = method->params; param->name; param++) {
		if (strcmp(param->name, name) != 0)
			continue;
		if (value && !has_type(value, param->type))
			return call_fail(call, ERROR_PARAMS, "\"%s\" is %s", name, expected[param->type]);
		if (json_object_is_type(value, json_type_array) &&
		    json_object_array_length(value) > STRINGS_MAX)
			return call_fail(call, ERROR_LIMIT,
			                 "\"%s\" can list at most %d; use patterns such as \"gpu_*\"", name,
			                 STRINGS_MAX);
		return 0;
	}
	for (const struct param *param = method->params; param->name; param++)
		nearest_offer(&nearest, param->name);
	if (!nearest.best)
		return call_fail(call, ERROR_PARAMS, "%s takes no parameters", method->name);
	return call_fail(call, ERROR_PARAMS, "%s has no parameter \"%.40s\"; did you mean \"%s\"?",
	                 method->name, name, nearest.best);
}

int params_check(struct call *call, const struct method *method)
{
	int r = 0;

	/* Some client libraries send an empty list for "no parameters". */
	if (json_object_is_type(call->params, json_type_array) && json_object_array_length(call->params) == 0)
		call->params = NULL;
	if (!call->params)
		return 0;
	if (!json_object_is_type(call->params, json_type_object))
		return call_fail(call, ERROR_PARAMS, "parameters are named, so \"params\" is an object");
	for (struct lh_entry *entry = json_object_get_object(call->params)->head; r == 0 && entry;
	     entry = entry->next)
		r = check_param(call, method, lh_entry_k(entry), lh_entry_v(entry));
	return r;
}

static struct json_object *param_get(const struct call *call, const char *name)
{
	return call->params ? json_object_object_get(call->params, name) : NULL;
}

bool param_given(const struct call *call, const char *name)
{
	return param_get(call, name);
}

bool param_bool(const struct call *call, const char *name)
{
	return json_object_get_boolean(param_get(call, name));
}

double param_number(const struct call *call, const char *name, double fallback)
{
	return param_given(call, name) ? json_object_get_double(param_get(call, name)) : fallback;
}

const char *param_string(const struct call *call, const char *name)
{
	return json_object_get_string(param_get(call, name));
}

const char *param_string_at(const struct call *call, const char *name, size_t index)
{
	struct json_object *value = param_get(call, name);

	if (json_object_is_type(value, json_type_array))
		return json_object_get_string(json_object_array_get_idx(value, index));
	return index == 0 ? json_object_get_string(value) : NULL;
}

int64_t param_time_ms(const struct call *call, const char *name, double fallback)
{
	double seconds = MIN(MAX(param_number(call, name, fallback), -SECONDS_MAX), SECONDS_MAX);
	int64_t time_ms = llround(seconds * 1000) + (seconds <= 0 ? clock_wall_ms() : 0);

	return MAX(time_ms, 0);
}

static struct selection select_matching(const struct store *store, const char *const *patterns, size_t count)
{
	struct selection selection = { 0 };
	int source = -1;

	for (size_t i = 0; i < store->family_count; i++) {
		const struct family *family = &store->families[i];
		bool matched = count == 0;

		source += i == 0 || family->source != family[-1].source;
		for (size_t p = 0; !matched && p < count; p++)
			matched = fnmatch(patterns[p], family->metric->name, 0) == 0;
		if (matched && policy_serves(family->metric)) {
			selection.families[i / 64] |= UINT64_C(1) << i % 64;
			selection.sources |= 1u << source;
		}
	}
	return selection;
}

struct selection param_selection(const struct call *call)
{
	struct selection *everything = &call->server->cache.everything;
	const char *patterns[STRINGS_MAX];
	size_t count = 0;

	while (count < STRINGS_MAX && (patterns[count] = param_string_at(call, "metrics", count)))
		count++;
	if (count > 0)
		return select_matching(call->server->store, patterns, count);
	if (everything->sources == 0)
		*everything = select_matching(call->server->store, NULL, 0);
	return *everything;
}
