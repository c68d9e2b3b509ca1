#include "common/typed/quotes.h"

#include <ctype.h>
#include <hwmond/utf8.h>
#include <string.h>

#define APOSTROPHE 0x2019

static bool is_curly(uint32_t code)
{
	static const uint32_t others[] = { 0xab, 0xb4, 0xbb, 0x2032, 0x2033, 0x2039, 0x203a, 0xff02, 0xff07 };

	for (size_t i = 0; i < sizeof(others) / sizeof(*others); i++)
		if (code == others[i])
			return true;
	return code >= 0x2018 && code <= 0x201f;
}

bool quotes_are_curly(const char *text)
{
	size_t size = strcspn(text, "/");

	for (size_t at = 0; at < size;) {
		uint32_t code = 0;
		size_t length = utf8_decode(text + at, size - at, &code);
		bool within_word = code == APOSTROPHE && at > 0 && isalnum((unsigned char)text[at - 1]) &&
		                   isalnum((unsigned char)text[at + length]);

		if (is_curly(code) && !within_word)
			return true;
		at += length ? length : 1;
	}
	return false;
}
