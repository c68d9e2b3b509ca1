#include "sources/pmu/settings.h"

#include "model/metric.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* Whether an event exists depends on the machine, so `status` reports that; here only the form counts. */
int named_events_check(const char *value, char *problem, size_t problem_size)
{
	unsigned count = 0;

	for (size_t length; *(value += strspn(value, " \t")); value += length) {
		const char *slash;

		length = strcspn(value, " \t");
		slash = memchr(value, '/', length);
		if (++count > NAMED_EVENTS_MAX)
			snprintf(problem, problem_size, "more than %d events", NAMED_EVENTS_MAX);
		else if (length >= LABEL_VALUE_MAX)
			snprintf(problem, problem_size, "the event %.32s... is longer than %d bytes", value,
			         LABEL_VALUE_MAX - 1);
		else if (slash ? slash == value || value[length - 1] != '/' || slash + 2 >= value + length
		               : memchr(value, ',', length) != NULL)
			snprintf(problem, problem_size,
			         "%.*s is neither a libpfm4 name nor PMU/TERMS/; separate events with spaces",
			         (int)length, value);
		else
			continue;
		return -EINVAL;
	}
	return 0;
}
