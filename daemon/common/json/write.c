#include "common/json/write.h"

#include <float.h>
#include <hwmond/utf8.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define NUMBER_TEXT_MAX 40
#define ESCAPE_FORMAT "\\u%04x"

static const double powers_of_ten[] = { 1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
	                                1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15 };

void json_out_free(struct json_out *out)
{
	free(out->data);
	*out = (struct json_out){ 0 };
}

static void grow(struct json_out *out, size_t needed)
{
	size_t capacity = MAX(needed, 2 * out->capacity);
	char *data = realloc(out->data, capacity);

	out->overflow |= !data;
	if (data) {
		out->data = data;
		out->capacity = capacity;
	}
}

/* Returns the end of the text, with room for `size` more bytes, or NULL. */
static char *reserve(struct json_out *out, size_t size)
{
	if (out->size + out->loan.size + size > REPLY_MAX)
		out->overflow = true;
	else if (out->size + size > out->capacity)
		grow(out, out->size + size);
	return out->overflow ? NULL : out->data + out->size;
}

bool json_flush(struct json_out *out, FILE *stream)
{
	bool whole = !out->overflow;

	if (whole && out->size > 0)
		fwrite(out->data, 1, out->size, stream);
	json_out_truncate(out, 0);
	return whole;
}

void json_append(struct json_out *out, const char *bytes, size_t size)
{
	char *at = size > 0 ? reserve(out, size) : NULL;

	if (at)
		out->size = (char *)mempcpy(at, bytes, size) - out->data;
}

void json_lend(struct json_out *out, const char *json, size_t size)
{
	if (out->borrows && out->loan.size == 0)
		out->loan = (struct json_loan){ json, size, out->size };
	else
		json_append(out, json, size);
}

/* Writes the comma and the key, and returns the place for a value of at most `size` bytes, or NULL. */
static char *begin_value(struct json_out *out, const char *key, size_t size)
{
	size_t key_length = key ? strlen(key) : 0;
	char *at = reserve(out, key_length + size + out->depth + 6);

	if (!at)
		return NULL;
	if (out->size > 0 && at[-1] != '[' && at[-1] != '{' && at[-1] != ':' && at[-1] != '\n') {
		*at++ = ',';
		if (out->indented)
			*at++ = '\n';
	}
	for (unsigned i = 0; i < out->depth; i++)
		*at++ = '\t';
	if (key) {
		*at++ = '"';
		at = mempcpy(at, key, key_length);
		*at++ = '"';
		*at++ = ':';
		if (out->indented)
			*at++ = ' ';
	}
	return at;
}

void json_raw(struct json_out *out, const char *key, const char *json, size_t size)
{
	char *at = begin_value(out, key, size);

	if (at)
		out->size = (char *)mempcpy(at, json, size) - out->data;
}

void json_open(struct json_out *out, const char *key, char bracket)
{
	json_raw(out, key, &bracket, 1);
	if (out->indented) {
		json_append(out, "\n", 1);
		out->depth++;
	}
}

void json_close(struct json_out *out, char bracket)
{
	if (out->indented) {
		json_append(out, "\n", 1);
		out->depth--;
		for (unsigned i = 0; i < out->depth; i++)
			json_append(out, "\t", 1);
	}
	json_append(out, &bracket, 1);
}

void json_null(struct json_out *out, const char *key)
{
	json_raw(out, key, "null", 4);
}

void json_boolean(struct json_out *out, const char *key, bool value)
{
	json_raw(out, key, value ? "true" : "false", value ? 4 : 5);
}

void json_string_sized(struct json_out *out, const char *key, const char *text, size_t size)
{
	char *at = begin_value(out, key, 6 * size + 3);

	if (!at)
		return;
	*at++ = '"';
	for (size_t i = 0, length; i < size; i += length ?: 1) {
		uint32_t code = 0;

		length = utf8_decode(text + i, size - i, &code);
		if (length == 0) {
			at = stpcpy(at, UTF8_REPLACEMENT);
		} else if (utf8_is_control(code) || (out->numeric_escapes && (code == '"' || code == '\\'))) {
			/* More than JSON asks for, because replies get printed on terminals. */
			at += sprintf(at, ESCAPE_FORMAT, code);
		} else {
			if (code == '"' || code == '\\')
				*at++ = '\\';
			for (size_t byte = 0; byte < length; byte++)
				*at++ = text[i + byte];
		}
	}
	*at++ = '"';
	out->size = at - out->data;
}

void json_string(struct json_out *out, const char *key, const char *text)
{
	if (text)
		json_string_sized(out, key, text, strlen(text));
	else
		json_null(out, key);
}

/* Writes `units` / 10^decimals backwards from `end`, without trailing zeros. Returns the start. */
static char *format_decimal(char *end, uint64_t units, int decimals)
{
	while (decimals > 0 && units % 10 == 0) {
		units /= 10;
		decimals--;
	}
	do {
		*--end = (char)('0' + units % 10);
		units /= 10;
		if (--decimals == 0)
			*--end = '.';
	} while (units > 0 || decimals >= 0);
	return end;
}

static void put_decimal(struct json_out *out, const char *key, double value, int decimals)
{
	char text[NUMBER_TEXT_MAX], *end = text + sizeof(text), *start;
	uint64_t units = (uint64_t)llrint(fabs(value) * powers_of_ten[decimals]);

	start = format_decimal(end, units, decimals);
	if (value < 0 && units > 0)
		*--start = '-';
	json_raw(out, key, start, end - start);
}

/* No program sets LC_NUMERIC, so the point is a point. With an exponent, no reader takes it for an
 * integer. */
static void put_scientific(struct json_out *out, const char *key, double value)
{
	char text[NUMBER_TEXT_MAX];

	if (isfinite(value))
		json_raw(out, key, text, snprintf(text, sizeof(text), "%.7g", value));
	else
		json_null(out, key);
}

void json_fixed(struct json_out *out, const char *key, double value, int decimals)
{
	if (!(fabs(value) <= 0x1p53)) {
		put_scientific(out, key, value);
		return;
	}
	while (decimals > 0 && fabs(value) * powers_of_ten[decimals] > 0x1p53)
		decimals--;
	put_decimal(out, key, value, decimals);
}

void json_number(struct json_out *out, const char *key, double value)
{
	double size = fabs(value);
	int decimals = 0;

	if (size != 0 && !(size >= 1e-9 && size <= 0x1p53)) {
		put_scientific(out, key, value);
		return;
	}
	while (size != 0 && decimals < 15 && size * powers_of_ten[decimals] < 1e6)
		decimals++;
	put_decimal(out, key, value, decimals);
}

void json_exact(struct json_out *out, const char *key, double value)
{
	char text[NUMBER_TEXT_MAX];
	int size;

	if (!isfinite(value) || (fabs(value) <= 0x1p53 && value == floor(value))) {
		json_integer(out, key, value);
		return;
	}
	size = snprintf(text, sizeof(text), fabs(value) > 0x1p53 ? "%.16e" : "%.15g", value);
	if (strtod(text, NULL) != value)
		size = snprintf(text, sizeof(text), "%.17g", value);
	json_raw(out, key, text, size);
}

void json_padded(struct json_out *out, const char *key, double value, int decimals)
{
	char text[DBL_MAX_10_EXP + NUMBER_TEXT_MAX];

	if (isfinite(value))
		json_raw(out, key, text, snprintf(text, sizeof(text), "%.*f", decimals, value));
	else
		json_null(out, key);
}

void json_print(FILE *stream, const char *json)
{
	while (*json) {
		size_t size = 0;
		uint32_t code = 0;

		while ((unsigned char)json[size] >= 0x20 && (unsigned char)json[size] < 0x7f)
			size++;
		fwrite(json, 1, size, stream);
		json += size;
		if (!*json)
			break;
		size = utf8_decode(json, strnlen(json, 4), &code);
		/* In checked JSON the first kind is white space, and the second is inside a string. */
		if (code < 0x20)
			fputc(' ', stream);
		else if (utf8_is_control(code))
			fprintf(stream, ESCAPE_FORMAT, code);
		else
			fwrite(json, 1, size, stream);
		json += size ?: 1;
	}
	fputc('\n', stream);
}
