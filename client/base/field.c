#include "base/field.h"

#include <hwmond/utf8.h>
#include <math.h>
#include <string.h>

#include "base/report.h"
#include "base/units.h"

struct json_object *field_get(struct json_object *object, const char *key)
{
	struct json_object *value = NULL;

	json_object_object_get_ex(object, key, &value);
	return value;
}

static struct json_object *get_typed(struct json_object *object, const char *key, enum json_type type)
{
	struct json_object *value = field_get(object, key);

	return json_object_is_type(value, type) ? value : NULL;
}

struct json_object *field_object(struct json_object *object, const char *key)
{
	return get_typed(object, key, json_type_object);
}

struct json_object *field_array(struct json_object *object, const char *key)
{
	return get_typed(object, key, json_type_array);
}

double field_as_number(struct json_object *value)
{
	bool numeric =
		json_object_is_type(value, json_type_double) || json_object_is_type(value, json_type_int);
	double number = numeric ? json_object_get_double(value) : NAN;

	return isfinite(number) ? number : NAN;
}

double field_number(struct json_object *object, const char *key)
{
	return field_as_number(field_get(object, key));
}

int64_t field_integer(struct json_object *object, const char *key, int64_t fallback)
{
	double number = field_number(object, key);

	return fabs(number) <= 0x1p53 ? (int64_t)number : fallback;
}

const char *field_string(struct json_object *object, const char *key, const char *fallback)
{
	struct json_object *value = get_typed(object, key, json_type_string);

	return value ? json_object_get_string(value) : fallback;
}

bool field_is_true(struct json_object *object, const char *key)
{
	return json_object_get_boolean(get_typed(object, key, json_type_boolean));
}

size_t field_count(struct json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

struct json_object *field_at(struct json_object *array, size_t index)
{
	return index < field_count(array) ? json_object_array_get_idx(array, index) : NULL;
}

struct json_object *field_entries(struct json_object *result, const char *metric)
{
	return field_array(field_object(result, "metrics"), metric);
}

bool field_is_label(const char *key, struct json_object *value)
{
	return json_object_is_type(value, json_type_string) && strcmp(key, "reason") != 0;
}

bool field_next(struct json_object *object, struct member *member)
{
	if (!json_object_is_type(object, json_type_object))
		return false;
	member->entry = member->entry ? member->entry->next : json_object_get_object(object)->head;
	if (!member->entry)
		return false;
	member->key = lh_entry_k(member->entry);
	member->value = lh_entry_v(member->entry);
	return true;
}

struct json_object *field_set(struct json_object *object, const char *key, struct json_object *taken_value)
{
	if (!object)
		object = must(json_object_new_object());
	if (json_object_object_add(object, key, taken_value) < 0)
		report_out_of_memory();
	return object;
}

struct json_object *field_set_number(struct json_object *object, const char *key, double value)
{
	if (!isfinite(value))
		return field_set(object, key, NULL);
	return field_set(object, key, must(json_object_new_double_s(value, units_exact(value).text)));
}

static struct json_object *new_string(const char *value)
{
	AUTO_FREE char *copy = must(strdup(value));
	size_t size = strlen(copy);

	for (size_t at = 0; at < size;) {
		uint32_t code;
		size_t length = utf8_decode(copy + at, size - at, &code);

		if (length == 0)
			copy[at++] = '?';
		at += length;
	}
	return must(json_object_new_string(copy));
}

struct json_object *field_set_string(struct json_object *object, const char *key, const char *value)
{
	return field_set(object, key, new_string(value));
}

struct json_object *field_set_bool(struct json_object *object, const char *key, bool value)
{
	return field_set(object, key, must(json_object_new_boolean(value)));
}

struct json_object *field_append(struct json_object *object, const char *key, struct json_object *taken_value)
{
	if (!field_array(object, key))
		object = field_set(object, key, must(json_object_new_array()));
	if (json_object_array_add(field_array(object, key), taken_value) < 0)
		report_out_of_memory();
	return object;
}

struct json_object *field_append_string(struct json_object *object, const char *key, const char *value)
{
	return field_append(object, key, new_string(value));
}

const char *field_encode(struct json_object *value)
{
	const char *text = json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN |
	                                                                 JSON_C_TO_STRING_NOSLASHESCAPE);

	if (!text)
		report_out_of_memory();
	return text;
}
