/* Finds the parts of checked JSON in place, without building a tree. check.h does the checking. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* A piece of someone else's text. An absent one has the size 0. */
struct span {
	const char *text;
	size_t size;
};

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
/* Takes the first character off such an inside, which is not empty. A lone surrogate gives U+FFFD. */
uint32_t scan_character(struct span *inside);
/* Copies a string without its escapes, cut to fit, and returns the length. NUL becomes '?'. */
size_t scan_copy(struct span string, char *buffer, size_t size);
/* The same, with '?' for control characters. */
void scan_copy_printable(struct span string, char *buffer, size_t size);
/* A finite number, or NAN. The value is part of an object or array, whose punctuation ends it. */
double scan_number(struct span value);

static inline bool span_is(struct span span, const char *text)
{
	return span.size == strlen(text) && (span.size == 0 || memcmp(span.text, text, span.size) == 0);
}

struct span span_of(const char *text);
