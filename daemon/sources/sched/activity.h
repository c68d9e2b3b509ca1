/* What the source `sched` tells the other samplers of its worker about the last second. */
#pragma once

#include "sources/sched/spread.h"

#include <stddef.h>

#define THREAD_NAME_SIZE 16 /* TASK_COMM_LEN */

/* A cgroup of the unified hierarchy. */
struct seen_cgroup {
	uint64_t id;    /* the inode number of its folder */
	unsigned users; /* for roster.c */
	char path[];    /* from the root of the hierarchy, with a leading slash */
};

/* Who a thread is, as of its last switch; its own name and its parent may be older. Ids are those of the
 * first pid and user namespaces. */
struct thread_facts {
	int32_t tid;
	bool ended;
	char thread_name[THREAD_NAME_SIZE];

	/* ftrace gives only the thread that started it, or 0. */
	int32_t parent_pid;

	/* ftrace gives none of the rest, though parties.c may look up the pid. */
	bool known;
	bool guarded; /* its uids or gids differ, or it is not dumpable */
	bool kernel_thread;
	bool process_ended; /* it has ended, and so have the other threads, or they are about to */
	int32_t pid;
	uint32_t uid;                /* the real one */
	char name[THREAD_NAME_SIZE]; /* of the process */
	uint64_t process_start_ns;   /* CLOCK_BOOTTIME; field 22 of /proc/PID/stat has it in ticks */
	struct seen_cgroup *cgroup;  /* NULL if it is unknown */
};

/* Since the thread started, as in its schedstat and status. They are final once it has ended. */
struct thread_totals {
	uint64_t run_ns, wait_ns, voluntary_switches, preempted_switches;
	uint64_t read_bytes, write_bytes; /* as in its io; only once it has ended */
};

/* A thread that ran or ended. With ftrace, also one that was only woken. */
struct thread_activity {
	int32_t tid;
	uint32_t voluntary_switches, preempted_switches; /* times that it left a CPU */
	int64_t wait_ns;                                 /* of the waits that ended */
	int64_t slept_ns;     /* by which the kernel's total of its waits has grown too much */
	const uint64_t *cpus; /* the first `cpu_words` words of a struct cpuset */
	int64_t run_ns;
	struct wait_spread waits;
	struct thread_facts *facts;
	struct thread_totals totals; /* with ftrace, only what was traced */
};

/* Time for which a process waited while another had the CPU. Each is named by one of its threads. */
struct blame {
	struct thread_facts *victim, *culprit;
	bool victims, culprits; /* that side stands for several processes of its name, owner and cgroup */
	uint32_t count;
	int64_t wait_ns, longest_ns;
};

struct activity {
	bool complete; /* nothing was missed, so a thread that is not listed did not run */
	bool counted;  /* by BPF: facts are `known`, and totals are the kernel's */
	size_t count, cpu_words;
	struct thread_activity *threads; /* a tid can be there twice, if the first holder has ended */
	size_t blame_count;
	struct blame *blames;
};
