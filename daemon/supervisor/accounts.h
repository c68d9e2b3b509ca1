/* The users that the daemon's processes become. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct account {
	uid_t uid;
	gid_t gid;
};

struct accounts {
	bool switchable; /* false: started without root, so every process stays this user */
	struct account server, worker;
	uid_t unmapped_uid; /* what users from outside our user namespace look like; (uid_t)-1 if none can */
};

/* Looks up `hwmond` and `hwmond-worker`. One that does not exist gets an id that nobody has. */
void accounts_resolve(struct accounts *ret);

/* A group's name or number; (gid_t)-1 if there is no such group. */
gid_t accounts_group(const char *name);
