/* The files of /proc/PID, as proc(5) describes them. Each takes terminated text and returns 0 or -EINVAL. */
#pragma once

#include "model/place.h"

#include <stddef.h>

#define PROC_NAME_MAX 64 /* kernel threads have names longer than TASK_COMM_LEN */

#define PROC_UNKNOWN UINT64_MAX /* a figure that is missing, or cannot be true */

struct proc_stat {
	bool kernel_thread;
	uint64_t cpu_ticks;    /* user and system time */
	uint64_t child_faults; /* the minor page faults of the children that it has reaped */
	int8_t nice;
	uint64_t start_ticks;
	int last_cpu;
};

struct proc_status {
	char name[PROC_NAME_MAX];
	char state;
	int32_t pid, parent_pid; /* both are processes, also for a thread */
	uint32_t uid;            /* the real one */
	bool mixed_ids;          /* its four uids, or its four gids, are not all the same */
	bool has_memory;         /* false for kernel threads, and once it exits */
	uint64_t rss_bytes;      /* or PROC_UNKNOWN */
	uint32_t threads;
	char affinity[FIELD_TEXT_MAX];
	uint64_t voluntary_switches, preempted_switches; /* or PROC_UNKNOWN */
	size_t depth;                       /* the number of its pid namespaces below that of this /proc */
	int32_t inner_ids[PLACE_DEPTH_MAX]; /* the thread's id in each, the outermost first */
};

struct proc_io {
	uint64_t read_bytes, write_bytes; /* from and to storage */
};

struct proc_schedstat {
	uint64_t run_ns, wait_ns;
};

/* One line of mountinfo, for a mount of procfs. */
struct proc_mount {
	unsigned major, minor;
	bool at_proc;        /* it is mounted on /proc */
	bool hidden;         /* hidepid */
	uint32_t exempt_gid; /* (uint32_t)-1 for none */
};

int proc_parse_stat(const char *text, struct proc_stat *ret);
int proc_parse_status(const char *text, struct proc_status *ret);
int proc_parse_io(const char *text, struct proc_io *ret);

/* -ENODATA for the three zeros of a kernel that keeps no such account, or of a thread that has never run. */
int proc_parse_schedstat(const char *text, struct proc_schedstat *ret);

/* A line for another file system is -EINVAL. */
int proc_parse_mount(const char *line, struct proc_mount *ret);

/* The path that tells most: that of the unified hierarchy, unless only an older one is used. */
int proc_parse_cgroup(const char *text, char ret[static FIELD_TEXT_MAX]);
