/* Steps through typed text. Each take_ function moves `*at` past what it recognises, and says if it did. */
#pragma once

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Pasted text has no-break spaces, and formatted times a narrow one before "PM". */
static inline const char *after_space(const char *text)
{
	for (;;)
		if (*text == ' ' || *text == '\t')
			text++;
		else if (strncmp(text, "\u00a0", 2) == 0)
			text += 2;
		else if (strncmp(text, "\u202f", 3) == 0)
			text += 3;
		else
			return text;
}

/* One of the blank-separated `words`, in any case, and the space after it. */
static inline bool take_word(const char **at, const char *words)
{
	for (size_t length; *words; words += length + (words[length] == ' ')) {
		length = strcspn(words, " ");
		if (strncasecmp(*at, words, length) == 0 && !isalpha((unsigned char)(*at)[length])) {
			*at = after_space(*at + length);
			return true;
		}
	}
	return false;
}

static inline bool take_char(const char **at, char c)
{
	if (**at != c)
		return false;
	++*at;
	return true;
}

/* Plain decimals only: strtod() alone would take "1e3", "0x1d" and "inf". */
static inline bool take_decimal(const char **at, double *ret)
{
	size_t length = strspn(*at, "0123456789.");
	char digits[32] = "", *end;
	double value;

	if (length == 0 || length >= sizeof(digits))
		return false;
	value = strtod(memcpy(digits, *at, length), &end);
	if (*end)
		return false;
	*at = after_space(*at + length);
	*ret = value;
	return true;
}
