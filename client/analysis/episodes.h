/* Cuts a signal into the stretches of time that deserve a closer look, each as even as it can be. */
#pragma once

#include "session/window.h"

struct slice {
	struct window window;
	double step; /* the finest that is kept of it */
	double heat; /* the signal over its floor; NAN if unknown */
};

struct episode {
	struct window window;
	double onset; /* of the rise that it is a part of */
	double step;
};

struct episodes {
	struct episode *list; /* in order of time. The caller frees it */
	size_t count;
	size_t left_out; /* the mildest runs, beyond `runs_max` */
};

/* `slices` follow each other. Runs that are shorter than `seconds_min` are ignored. */
struct episodes episodes_find(const struct slice *slices, size_t count, double seconds_min, size_t runs_max);
