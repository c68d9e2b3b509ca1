/*
 * The network interfaces that are hardware, and their speeds. Reading a speed takes the kernel's network lock
 * and asks the driver, so a lane does it, every few seconds.
 */
#pragma once

#include <net/if.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct link_speed {
	char name[IFNAMSIZ];
	double bytes_per_second; /* NAN while it is down, or if the driver does not say */
};

struct link_speed_list {
	struct link_speed *items; /* by name */
	size_t count, capacity;
};

/* Set `root_fd`, and zero the rest. It lasts as long as its process. */
struct link_speeds {
	int root_fd;
	struct link_speed_list list;
	unsigned generation; /* grows with each new list */
	int64_t due_ns;      /* set it to 0 when a link has changed */

	struct lane *lane;
	struct link_scan *scan;
	bool pending;
};

/* Takes the lane's result if there is one, and starts the next reading if it is due. */
void link_speeds_poll(struct link_speeds *speeds, int64_t now_ns);

/* NAN if it is not known. */
double link_speeds_find(const struct link_speeds *speeds, const char *name);
