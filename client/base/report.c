#include "base/report.h"

#include <hwmond/utf8.h>
#include <stdarg.h>
#include <string.h>

int report(int status, const char *format, ...)
{
	char line[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	utf8_make_printable(line, strlen(line));
	fflush(stdout);
	fprintf(stderr, "hwmonctl: %s\n", line);
	return status;
}

void report_out_of_memory(void)
{
	exit(report(EXIT_FAILURE, "out of memory"));
}
