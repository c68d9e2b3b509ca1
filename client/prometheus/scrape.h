/* What `hwmonctl prometheus` does for one scrape, whether it prints, writes a file or listens. */
#pragma once

#include "verb.h"

struct scrape {
	const char *textfile, *listen;
	double window; /* seconds; 0 for the latest values */
	long tasks, workloads;
	bool dcgm;
	char **patterns;
	int pattern_count;
};

/* Exits on wrong usage. */
void scrape_parse_options(struct invocation *invocation, struct scrape *ret);

/*
 * Sets *ret_text to the exposition, which the caller frees. On failure that is `hwmond_up 0`, and the
 * session's negative errno is returned.
 */
int scrape_run(const struct scrape *scrape, struct session *session, char **ret_text);
