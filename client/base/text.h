/* Foreign text on its way to a terminal. Widths follow LC_CTYPE; leave the other locale categories alone. */
#pragma once

#include <stddef.h>
#include <stdio.h>

/*
 * Copies as much of `text` as fits in `size` bytes and `columns` columns. Control characters, malformed UTF-8
 * and what the locale cannot show become '?'. Returns the columns used.
 */
size_t text_fit(char *buffer, size_t size, const char *text, size_t columns);

/* The same replacements without a limit: the columns that `text` takes, and the text itself. */
size_t text_columns(const char *text);
void text_print(FILE *out, const char *text);
