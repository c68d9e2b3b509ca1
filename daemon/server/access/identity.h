/* What the kernel says about the other end of a connection. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Where the process that connected is, as the source `tasks` found it. */
struct caller_place {
	uint64_t namespace;  /* as in model/place.h; 0 for the pid namespace of hwmond */
	bool runs_namespace; /* it is root, or the user of that namespace's first process */
	bool in_container;   /* its workload is a container or a pod */
	char workload[];     /* the cgroup at which that begins; empty if it has none */
};

enum place_search {
	SEARCH_OPEN,
	SEARCH_ANSWERED, /* but the answer may be about a later holder of the pid */
	SEARCH_SETTLED,
};

struct identity {
	uid_t uid;
	bool container; /* it came in on the capped socket */
	size_t group_count;
	gid_t *groups;
	pid_t pid;           /* 0 if hwmond's namespace has none for it */
	int64_t accepted_ns; /* CLOCK_BOOTTIME */
	enum place_search search;
	struct caller_place *place; /* NULL if it is in doubt */
};

int identity_read(int fd, bool container, struct identity *ret);
void identity_destroy(struct identity *identity);

/* Whether the process that connected has ended. Before Linux 6.5 there is no telling, and this is false. */
bool identity_has_ended(int fd);
