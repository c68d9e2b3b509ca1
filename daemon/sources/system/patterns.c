#include "sources/system/patterns.h"

#include <fnmatch.h>
#include <string.h>

/* Moves to the next pattern and returns its length, which is 0 at the end. */
static size_t next_pattern(const char **patterns)
{
	*patterns += strspn(*patterns, " ,");
	return strcspn(*patterns, " ,");
}

bool patterns_match(const char *patterns, const char *name)
{
	char pattern[PATTERNS_TEXT_MAX];

	for (size_t length; (length = next_pattern(&patterns)) > 0; patterns += length) {
		if (length >= sizeof(pattern))
			continue;
		*(char *)mempcpy(pattern, patterns, length) = '\0';
		if (fnmatch(pattern, name, 0) == 0)
			return true;
	}
	return false;
}

bool patterns_have_word(const char *patterns, const char *word)
{
	for (size_t length; (length = next_pattern(&patterns)) > 0; patterns += length)
		if (length == strlen(word) && memcmp(patterns, word, length) == 0)
			return true;
	return false;
}
