/* How far a long job has come, on standard error if that is a terminal. A short job shows nothing. */
#pragma once

#include <stdbool.h>

struct progress {
	const char *what; /* NULL shows nothing. */
	double due;
	bool on_screen;
};

struct progress progress_start(const char *what);
void progress_show(struct progress *progress, double share);
void progress_clear(struct progress *progress);
