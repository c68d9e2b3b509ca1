/* Exit statuses, and messages on standard error. */
#pragma once

#include <hwmond/cleanup.h>

enum {
	EXIT_USAGE = 2,
	EXIT_UNREACHABLE = 3,
	EXIT_DENIED = 4,
};

/* Prints one line, with control characters replaced, and returns `status`. */
PRINTF_LIKE(2, 3) int report(int status, const char *format, ...);

_Noreturn void report_out_of_memory(void);

/* Passes a new allocation on, or ends the program if there is none. */
static inline void *must(void *allocated)
{
	if (!allocated)
		report_out_of_memory();
	return allocated;
}
