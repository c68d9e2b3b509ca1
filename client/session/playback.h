#pragma once

#include <stdbool.h>

/* The extent of what is played: a recording, or under --at the daemon's history. */
struct playback {
	double start, end;
	double step;    /* Of the last sample. */
	bool simulated; /* The data is made up, and a screen must say so. */
	double speed;
	bool from_daemon;
	double left_ratio; /* The share of the samples that was left unread, for speed. */
	const char *flaw;  /* Why only a part could be read, such as "is cut short at line 9"; or NULL. */
};
