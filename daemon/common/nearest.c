#include "common/nearest.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#define COMPARED_MAX 64

/* Levenshtein's. */
static unsigned edit_distance(const char *a, const char *b)
{
	size_t a_length = strnlen(a, COMPARED_MAX), b_length = strnlen(b, COMPARED_MAX);
	unsigned row[COMPARED_MAX + 1];

	for (size_t j = 0; j <= b_length; j++)
		row[j] = j;
	for (size_t i = 0; i < a_length; i++) {
		unsigned diagonal = row[0]++;

		for (size_t j = 0; j < b_length; j++) {
			unsigned replaced =
				diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]));

			diagonal = row[j + 1];
			row[j + 1] = MIN(replaced, MIN(row[j], diagonal) + 1);
		}
	}
	return row[b_length];
}

void nearest_offer(struct nearest *nearest, const char *candidate)
{
	unsigned distance = edit_distance(nearest->word, candidate);

	/* A part of a name, such as "budget", is as near as a slip of one letter. */
	if (strlen(nearest->word) >= 3 && strcasestr(candidate, nearest->word))
		distance = MIN(distance, 1);
	if (!nearest->best || distance < nearest->distance) {
		nearest->best = candidate;
		nearest->distance = distance;
	}
}
