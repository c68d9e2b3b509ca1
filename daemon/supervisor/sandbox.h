/* Takes a child process down to what its role needs. */
#pragma once

#include "sources/sampler.h"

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

/* Closes every descriptor above standard error but those in `keep`. Negative entries are ignored. */
void sandbox_close_others(const int *keep, size_t count);

/* Becomes `account` (unless NULL) with only the declared groups and capabilities, for good. */
int sandbox_drop(const struct account *account, const struct privileges *privileges);

enum file_access {
	FILES_NONE,
	FILES_READ,
	FILES_WRITE,
};

/* Allows the event loop, memory, the given file access and `syscalls`. All else fails with ENOSYS. */
int sandbox_filter(enum file_access files, const char *const *syscalls);
