#include "scan.h"

#include <hwmond/utf8.h>
#include <stdlib.h>
#include <string.h>

bool span_is(struct span span, const char *text)
{
	return span.size == strlen(text) && (span.size == 0 || memcmp(span.text, text, span.size) == 0);
}

struct span span_of(const char *text)
{
	return (struct span){ text, strlen(text) };
}

static bool is_space(char c)
{
	return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static void skip_space(struct scan *scan)
{
	while (scan->at < scan->end && is_space(*scan->at))
		scan->at++;
}

static bool take(struct scan *scan, char c)
{
	if (scan->at == scan->end || *scan->at != c)
		return false;
	scan->at++;
	return true;
}

static bool take_one_of(struct scan *scan, const char *choices)
{
	return scan->at < scan->end && *scan->at && strchr(choices, *scan->at) && take(scan, *scan->at);
}

static bool take_word(struct scan *scan, const char *word)
{
	while (*word && take(scan, *word))
		word++;
	return *word == '\0';
}

static bool take_digits(struct scan *scan)
{
	const char *start = scan->at;

	while (scan->at < scan->end && *scan->at >= '0' && *scan->at <= '9')
		scan->at++;
	return scan->at > start;
}

static bool take_number(struct scan *scan)
{
	take(scan, '-');
	if (!take(scan, '0') && !take_digits(scan))
		return false;
	if (take(scan, '.') && !take_digits(scan))
		return false;
	if (!take(scan, 'e') && !take(scan, 'E'))
		return true;
	take_one_of(scan, "+-");
	return take_digits(scan);
}

static bool take_escape(struct scan *scan)
{
	if (!take(scan, 'u'))
		return take_one_of(scan, "\"\\/bfnrt");
	for (int i = 0; i < 4; i++)
		if (!take_one_of(scan, "0123456789abcdefABCDEF"))
			return false;
	return true;
}

static bool take_string(struct scan *scan)
{
	if (!take(scan, '"'))
		return false;
	while (scan->at < scan->end) {
		unsigned char c = (unsigned char)*scan->at;
		uint32_t code;
		size_t length = c < 0x80 ? 1 : utf8_decode(scan->at, (size_t)(scan->end - scan->at), &code);

		if (length == 0 || c < 0x20)
			return false;
		scan->at += length;
		if (c == '"')
			return true;
		if (c == '\\' && !take_escape(scan))
			return false;
	}
	return false;
}

static bool take_value(struct scan *scan, unsigned depth);

static bool take_container(struct scan *scan, char closer, unsigned depth)
{
	if (depth > SCAN_DEPTH_MAX)
		return false;
	scan->at++;
	skip_space(scan);
	if (take(scan, closer))
		return true;
	do {
		skip_space(scan);
		if (closer == '}') {
			if (!take_string(scan))
				return false;
			skip_space(scan);
			if (!take(scan, ':'))
				return false;
			skip_space(scan);
		}
		if (!take_value(scan, depth))
			return false;
		skip_space(scan);
	} while (take(scan, ','));
	return take(scan, closer);
}

static bool take_value(struct scan *scan, unsigned depth)
{
	if (scan->at == scan->end)
		return false;
	switch (*scan->at) {
	case '{':
		return take_container(scan, '}', depth + 1);
	case '[':
		return take_container(scan, ']', depth + 1);
	case '"':
		return take_string(scan);
	case 't':
		return take_word(scan, "true");
	case 'f':
		return take_word(scan, "false");
	case 'n':
		return take_word(scan, "null");
	default:
		return take_number(scan);
	}
}

bool scan_check(struct span *json)
{
	struct scan scan;
	struct span value;

	if (json->size == 0)
		return false;
	scan = (struct scan){ json->text, json->text + json->size };
	skip_space(&scan);
	value.text = scan.at;
	if (!take_value(&scan, 0))
		return false;
	value.size = (size_t)(scan.at - value.text);
	skip_space(&scan);
	if (scan.at != scan.end)
		return false;
	*json = value;
	return true;
}

static struct scan enter(struct span container, char opener)
{
	if (container.size < 2 || container.text[0] != opener)
		return (struct scan){ 0 };
	return (struct scan){ container.text + 1, container.text + container.size - 1 };
}

struct scan scan_object(struct span object)
{
	return enter(object, '{');
}

struct scan scan_array(struct span array)
{
	return enter(array, '[');
}

/* In checked text, brackets and quotes are enough to find where a value ends. */
static const char *end_of_value(const char *at, const char *end)
{
	for (unsigned depth = 0; at < end; at++) {
		if (*at == '"') {
			for (at++; *at != '"'; at++)
				if (*at == '\\')
					at++;
		} else if (*at == '{' || *at == '[') {
			depth++;
		} else if (*at == '}' || *at == ']') {
			depth--;
		} else if (depth == 0 && (*at == ',' || *at == ':' || is_space(*at))) {
			break;
		}
	}
	return at;
}

bool scan_element(struct scan *scan, struct span *ret_value)
{
	const char *start;

	while (scan->at != scan->end && (*scan->at == ',' || *scan->at == ':' || is_space(*scan->at)))
		scan->at++;
	if (scan->at == scan->end)
		return false;
	start = scan->at;
	scan->at = end_of_value(start, scan->end);
	*ret_value = (struct span){ start, (size_t)(scan->at - start) };
	return true;
}

bool scan_member(struct scan *scan, struct span *ret_key, struct span *ret_value)
{
	struct span key;

	if (!scan_element(scan, &key) || !scan_element(scan, ret_value))
		return false;
	*ret_key = scan_inside(key);
	return true;
}

struct span scan_find(struct span object, const char *key)
{
	struct scan scan = scan_object(object);
	struct span name, value;

	while (scan_member(&scan, &name, &value))
		if (span_is(name, key))
			return value;
	return (struct span){ "", 0 };
}

struct span scan_inside(struct span string)
{
	if (string.size < 2 || string.text[0] != '"')
		return (struct span){ "", 0 };
	return (struct span){ string.text + 1, string.size - 2 };
}

void scan_copy_printable(struct span string, char *buffer, size_t size)
{
	struct span inside = scan_inside(string);
	size_t used = 0;

	for (size_t at = 0; at < inside.size && used + 1 < size; at++) {
		char c = inside.text[at];

		if (c == '\\' && inside.text[++at] == 'u') {
			char digits[5] = { 0 };
			unsigned long code = strtoul(memcpy(digits, inside.text + at + 1, 4), NULL, 16);

			c = code < 0x80 ? (char)code : '?';
			at += 4;
		} else if (c == '\\') {
			c = strchr("\"\\/", inside.text[at]) ? inside.text[at] : '?';
		}
		buffer[used++] = c;
	}
	utf8_make_printable(buffer, used);
	buffer[used] = '\0';
}
