/* Foreign text, shared by the daemon and the client. Not installed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UTF8_REPLACEMENT "\xef\xbf\xbd"

/*
 * Decodes the character at text[0..size), size > 0. Returns its length in bytes, or 0 if it is malformed:
 * cut short, overlong, a surrogate or beyond U+10FFFF.
 */
static inline size_t utf8_decode(const char *text, size_t size, uint32_t *ret)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	uint32_t code = (unsigned char)text[0];
	size_t length = code < 0x80   ? 1
	                : code < 0xc0 ? 0
	                : code < 0xe0 ? 2
	                : code < 0xf0 ? 3
	                : code < 0xf8 ? 4
	                              : 0;

	if (length == 0 || length > size)
		return 0;
	if (length > 1)
		code &= 0x7fu >> length;
	for (size_t i = 1; i < length; i++) {
		if (((unsigned char)text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | ((unsigned char)text[i] & 0x3f);
	}
	if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	*ret = code;
	return length;
}

/* True for what a terminal or a log would act on: C0, DEL, C1, line separators and direction overrides. */
static inline bool utf8_is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

/* Replaces each byte of a control character or a malformed sequence with '?', in place. */
static inline void utf8_make_printable(char *text, size_t size)
{
	for (size_t at = 0; at < size;) {
		uint32_t code = 0;
		size_t length = utf8_decode(text + at, size - at, &code);

		if (length > 0 && !utf8_is_control(code))
			at += length;
		else
			text[at++] = '?';
	}
}
