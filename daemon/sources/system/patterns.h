/* The lists in the ignore_* settings: glob patterns, which spaces or commas separate. */
#pragma once

#include <stdbool.h>

#define PATTERNS_TEXT_MAX 512

bool patterns_match(const char *patterns, const char *name);

/* Whether one of the patterns is exactly this word. */
bool patterns_have_word(const char *patterns, const char *word);
