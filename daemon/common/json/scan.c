#include "common/json/scan.h"

#include <hwmond/utf8.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct span span_of(const char *text)
{
	return (struct span){ text, strlen(text) };
}

static bool is_space(char c)
{
	return c == ' ' || c == '\t' || c == '\r' || c == '\n';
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

static uint32_t hex_at(const char *text)
{
	char digits[5] = { 0 };

	return (uint32_t)strtoul(memcpy(digits, text, 4), NULL, 16);
}

uint32_t scan_character(struct span *inside)
{
	static const char letters[] = "bfnrt", controls[] = "\b\f\n\r\t";
	const char *at = inside->text, *letter;
	uint32_t code = 0;
	size_t size = utf8_decode(at, inside->size, &code);

	if (code == '\\' && at[1] != 'u') {
		letter = strchr(letters, at[1]);
		code = (unsigned char)(letter ? controls[letter - letters] : at[1]);
		size = 2;
	} else if (code == '\\') {
		code = hex_at(at + 2);
		size = 6;
		if (code >> 10 == 0x36 && inside->size >= 12 && at[6] == '\\' && at[7] == 'u' &&
		    hex_at(at + 8) >> 10 == 0x37) {
			code = 0x10000 + ((code & 0x3ff) << 10 | (hex_at(at + 8) & 0x3ff));
			size = 12;
		}
	}
	*inside = (struct span){ at + size, inside->size - size };
	return code >> 11 == 0x1b ? 0xfffd : code;
}

static size_t encode(uint32_t code, char ret[static 4])
{
	size_t size = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;

	for (size_t i = size - 1; i > 0; i--, code >>= 6)
		ret[i] = (char)(0x80 | (code & 0x3f));
	ret[0] = (char)(size == 1 ? code : 0xf00 >> size | code);
	return size;
}

size_t scan_copy(struct span string, char *buffer, size_t size)
{
	size_t used = 0;

	for (struct span inside = scan_inside(string); inside.size > 0;) {
		char bytes[4];
		size_t length = encode(scan_character(&inside) ?: '?', bytes);

		if (used + length >= size)
			break;
		memcpy(buffer + used, bytes, length);
		used += length;
	}
	buffer[used] = '\0';
	return used;
}

void scan_copy_printable(struct span string, char *buffer, size_t size)
{
	utf8_make_printable(buffer, scan_copy(string, buffer, size));
}

double scan_number(struct span value)
{
	bool numeric = value.size > 0 && (*value.text == '-' || (*value.text >= '0' && *value.text <= '9'));
	double number = numeric ? strtod(value.text, NULL) : NAN;

	return isfinite(number) ? number : NAN;
}
