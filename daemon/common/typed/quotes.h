/* Word processors, chat programs and web pages turn straight quotes into ones that quote nothing. */
#pragma once

#include <stdbool.h>

#define QUOTES_ADVICE "has curly quotes, which do not quote; use straight ones (\" or ')"

/* An apostrophe within a word does not count, nor does a quote after a '/', which is part of a file's name.
 */
bool quotes_are_curly(const char *text);
