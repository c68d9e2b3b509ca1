/* Turns readings of a link, of whatever kind, into the moments at which it got worse. */
#pragma once

#include "sources/incident.h"

/* Start with a zeroed one. */
struct link_watch {
	bool up;
	struct error_counter downs;
	bool ahead; /* the state has shown a fall that `downs` has yet to count */
	double best, level;
};

/*
 * How often the link went down since the last call. `downs` is the device's own count, read before the state,
 * or NULL if there is none. It shows the falls that were over between two readings.
 */
uint64_t link_watch_falls(struct link_watch *watch, bool up, const uint64_t *downs);

/*
 * Whether the width or speed of a link that is up has just come to lie below `best`, which is the highest
 * seen unless the caller knows a higher one. A level that is unknown (0 or NAN) changes nothing.
 */
bool link_watch_degrades(struct link_watch *watch, double level);
