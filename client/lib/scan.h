/*
 * Checks JSON and finds its parts in place, without building a tree. json-c cannot do the first job: even its
 * strict mode accepts NaN, single quotes and overlong UTF-8.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define SCAN_DEPTH_MAX 30

/* A piece of someone else's text. An absent one has the size 0. */
struct span {
	const char *text;
	size_t size;
};

/* True if `*json` is one value by RFC 8259, in valid UTF-8. Trims the white space around it. */
bool scan_check(struct span *json);

/* All that follows takes checked text or an absent span, and finds nothing in a value of the wrong type. */

struct scan {
	const char *at, *end;
};

struct scan scan_object(struct span object);
struct scan scan_array(struct span array);
/* The key comes without its quotes, and with its escapes as written. */
bool scan_member(struct scan *scan, struct span *ret_key, struct span *ret_value);
bool scan_element(struct scan *scan, struct span *ret_value);

struct span scan_find(struct span object, const char *key);
/* What is between a string's quotes, with its escapes as written. */
struct span scan_inside(struct span string);
/* Copies a string, cut to fit. Escapes of anything but printable ASCII, and control characters, become '?'.
 */
void scan_copy_printable(struct span string, char *buffer, size_t size);

bool span_is(struct span span, const char *text);
struct span span_of(const char *text);
