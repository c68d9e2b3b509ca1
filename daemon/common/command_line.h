/* /proc/PID/cmdline as text. */
#pragma once

#include <stddef.h>

/* Joins the words with blanks. A line that does not fit, which takes `room` of at least 4, ends in "...". */
void command_line_join(const char *bytes, size_t size, char *ret, size_t room);
