/* Puts together a time or a duration that the shell has split: `--since yesterday 03:00`, `--step 5 min`. */
#pragma once

struct words_value {
	int taken; /* How many of the following words belong to the value. */
	char text[128];
};

/* `option` is the long name without its dashes. `following` ends with NULL. */
struct words_value words_join(const char *option, const char *first, char *const *following);
