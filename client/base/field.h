/* Reads replies without trusting their shape, and builds parameters. Any object here may be NULL. */
#pragma once

#include <hwmond/cleanup.h>
#include <json.h>
#include <stdbool.h>

DEFINE_CLEANUP(struct json_object *, json_object_put)
#define AUTO_JSON AUTO(json_object_put)

/* A missing member, or one of another type, gives NULL, NAN, `fallback` or false. Numbers are finite. */
struct json_object *field_get(struct json_object *object, const char *key);
struct json_object *field_object(struct json_object *object, const char *key);
struct json_object *field_array(struct json_object *object, const char *key);
double field_number(struct json_object *object, const char *key);
int64_t field_integer(struct json_object *object, const char *key, int64_t fallback);
const char *field_string(struct json_object *object, const char *key, const char *fallback);
bool field_is_true(struct json_object *object, const char *key);

double field_as_number(struct json_object *value);
/* json-c aborts when these are asked of anything but an array; here that is an empty one. */
size_t field_count(struct json_object *array);
struct json_object *field_at(struct json_object *array, size_t index);

/* The entries of a metric in a snapshot or history. */
struct json_object *field_entries(struct json_object *result, const char *metric);
/* True for the members of such an entry that are labels. */
bool field_is_label(const char *key, struct json_object *value);

/* Walks an object's members: `for (struct member m = { 0 }; field_next(object, &m);)`. */
struct member {
	const char *key;
	struct json_object *value;
	const struct lh_entry *entry;
};

bool field_next(struct json_object *object, struct member *member);

/* The setters create the object if it is NULL, and return it. They end the program without memory. */
struct json_object *field_set(struct json_object *object, const char *key, struct json_object *taken_value);
/* NAN and infinities become null. */
struct json_object *field_set_number(struct json_object *object, const char *key, double value);
/* Malformed UTF-8 is replaced. */
struct json_object *field_set_string(struct json_object *object, const char *key, const char *value);
struct json_object *field_set_bool(struct json_object *object, const char *key, bool value);
/* These add to the list under `key`. */
struct json_object *field_append(struct json_object *object, const char *key,
                                 struct json_object *taken_value);
struct json_object *field_append_string(struct json_object *object, const char *key, const char *value);

/* Compact JSON, which lives as long as the value. */
const char *field_encode(struct json_object *value);
