#include "base/words.h"

#include <stdio.h>

#include "common/typed/moment.h"
#include "common/typed/quantity.h"
#include "common/typed/take.h"

#define TIME_OPTIONS "at since time until"
#define DURATION_OPTIONS "after before delay duration interval step window"

/* A time that could mean two things counts, so that it is refused whole and not read in part. */
static bool is_time(const char *text)
{
	return moment_parse(text).form != MOMENT_UNREADABLE;
}

static bool is_duration(const char *text)
{
	double seconds;

	return quantity_parse_duration(text, &seconds);
}

struct words_value words_join(const char *option, const char *first, char *const *following)
{
	bool (*reads)(const char *) = take_word(&option, TIME_OPTIONS)       ? is_time
	                              : take_word(&option, DURATION_OPTIONS) ? is_duration
	                                                                     : NULL;
	struct words_value longest = { 0 }, next = { 0 };
	size_t used = (size_t)snprintf(next.text, sizeof(next.text), "%s", first);

	for (; reads && *following && **following && used + 1 + strlen(*following) < sizeof(next.text);
	     following++) {
		used += (size_t)snprintf(next.text + used, sizeof(next.text) - used, " %s", *following);
		next.taken++;
		if (reads(next.text))
			longest = next;
	}
	return longest;
}
