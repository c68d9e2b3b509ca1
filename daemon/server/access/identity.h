/* What the kernel says about the other end of a connection. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct identity {
	uid_t uid;
	bool container; /* it came in on the capped socket */
	size_t group_count;
	gid_t *groups;
};

/* The caller frees ret->groups. */
int identity_read(int fd, bool container, struct identity *ret);
