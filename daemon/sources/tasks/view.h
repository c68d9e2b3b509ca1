/* How the /proc that hwmond reads relates to hwmond itself, and what it hides. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Found once, while the worker still has its privileges. */
struct proc_view {
	bool global_pids;      /* they are the kernel's own, as in the trace */
	bool own_pids;         /* they are those of this process's namespace, so system calls accept them */
	bool restricted;       /* it has hidepid, so reading all of it takes CAP_SYS_PTRACE */
	bool root;             /* the daemon was started as root */
	uint32_t unmapped_uid; /* in a user namespace, the uid of everyone from outside; else (uint32_t)-1 */
	size_t spare_descriptors;
	uint32_t cpu_count; /* the most that its processes can run on */
};

void proc_view_probe(int root_fd, struct proc_view *ret);

/*
 * Follows hidepid in two places: the /proc that hwmond reads, and that of process 1. A service with a mount
 * namespace gets a /proc of its own, without the options that the administrator chose.
 */
struct hidepid {
	int own_fd, init_fd; /* the two mount tables */
	bool restricted;     /* as in struct proc_view */
	bool hidden;
	uint32_t exempt_gid; /* (uint32_t)-1 for none */
	unsigned calls;
};

void hidepid_open(struct hidepid *hidepid, int proc_fd);
void hidepid_close(struct hidepid *hidepid);

/* To be called each second. Returns true if it read the tables again. */
bool hidepid_update(struct hidepid *hidepid, int proc_fd);
