/*
 * The memory that the BPF program (hook.bpf.c) shares with its reader. Each second has a number, its epoch,
 * which the reader raises. What belongs to one second is kept twice, for odd and even epochs, so the reader
 * never writes where the program counts, and neither waits for the other.
 */
#pragma once

#include "sources/sched/run_log.h"

#define HOOK_PROGRAMS 2
#define HOOK_FIRST_EPOCH 2
#define HOOK_NO_SLOT 0xffffffffu

/* Short waits are counted in even steps, which needs no logarithm. Longer ones are binned as in spread.h. */
#define HOOK_SHORT_SHIFT 7
#define HOOK_SHORT_BINS 128
#define HOOK_SHORT_NS (HOOK_SHORT_BINS << HOOK_SHORT_SHIFT)
#define HOOK_LONG_BINS 35
#define HOOK_THREAD_BINS 32

#define HOOK_BLAMES_MAX 1024 /* on one CPU in one second */
#define HOOK_PATH_MAX 512
#define HOOK_NAME_MAX 256 /* of one folder */

/* Set once, before the program is loaded. */
struct hook_sizes {
	__u32 threads, blames; /* slots in all, and for each CPU and epoch: powers of two */
	__u32 cpu_words;       /* of a set of CPUs */
	__u32 ring_bytes;
	__u64 seed;
};

/* In `moved_us`: the rest is the time at which the thread was moved as it slept. */
#define HOOK_MOVED_ASLEEP 0x80000000u

/* Only the CPU that has the thread on its queue writes here. The counts wrap, and are never reset. */
struct hook_thread {
	__u64 tag; /* its tid, and above that the epoch of its last switch; 0 if the slot is free */
	__u64 run_ns, wait_ns;
	__u64 longest_ns; /* the reader takes this, and leaves 0 */
	__u32 voluntary_switches, preempted_switches, waits;
	__u32 cgroup; /* the lower half of its id */
	__u32 kind;   /* a hash of what the reader was last told about it; the lowest bit is `guarded` */
	__u32 owed;   /* short waits that nobody is blamed for yet: their time, and above that their number */
	__u32 moved_us; /* what has been blamed of the current wait, on queues that it has left */
	__u16 cpu;
	__u8 asleep, exec_id;
	__u16 bins[HOOK_THREAD_BINS];
};

enum hook_news {
	HOOK_BEGIN, /* it has got a slot */
	HOOK_CHANGE,
	HOOK_END, /* its slot is free again */
};

/* What goes through the ring buffer. It ends with the used part of `path`. */
struct hook_record {
	struct hook_thread thread;
	__u64 voluntary_switches, preempted_switches;
	__u64 read_bytes, write_bytes;
	__u64 cgroup_id, process_start_ns;
	__u32 slot; /* HOOK_NO_SLOT for the end of a thread that had none */
	__u32 pid, parent_pid, uid;
	char name[16], thread_name[16];
	__u8 news, kernel_thread, process_ended;
	__u8 has_path;                            /* if the thread is new to its cgroup */
	char path[HOOK_PATH_MAX + HOOK_NAME_MAX]; /* terminated names, from the cgroup up to the root */
};

/* In each half of a blame's key: it is a `kind`, and not a pid. */
#define HOOK_KEY_KIND 0x80000000u

struct hook_blame {
	__u64 key; /* the victim, and below it the culprit */
	__u64 wait_ns, longest_ns;
	__u64 share_ns; /* of the wait numbered `serial` */
	__u32 epoch, serial, count;
	__u32 victim_tid, culprit_tid;
};

/* Which of a CPU's blames are in use. */
struct hook_second {
	__u32 epoch, count;
	__u16 blames[HOOK_BLAMES_MAX];
};

enum hook_overflow {
	HOOK_OVERFLOW_THREADS,
	HOOK_OVERFLOW_RECORDS,
	HOOK_OVERFLOW_BLAMES,
	HOOK_OVERFLOW_COUNT,
};

/* These wrap, and are never reset. */
struct hook_counts {
	__u64 wait_ns;
	__u32 voluntary_switches, preempted_switches, idle_switches, wakeups, migrations;
	__u32 overflows[HOOK_OVERFLOW_COUNT];
	__u32 short_waits[HOOK_SHORT_BINS], long_waits[HOOK_LONG_BINS];
};

/* What every switch touches comes first, in one cache line. */
struct hook_cpu {
	__u64 longest_ns; /* the reader takes this, and leaves 0 */
	__u64 since_ns;   /* its last switch. Like all times here, on the clock of its run queue */
	__u64 due_ns;     /* when the run log next wants an entry */
	__u32 running;    /* the slot of the thread that it then took */
	__u32 serial;     /* numbers the waits that someone is blamed for */
	struct hook_counts counts;
	__u32 epoch;
	__u32 watched; /* the reader sets this, and it takes effect with the next epoch */
	__u64 to_monotonic_ns;
	struct hook_second seconds[2];
	struct run_log runs;
	struct hook_record record; /* the program's stack is too small for it */
} __attribute__((aligned(64)));

/* The maps, as the reader sees them. */
struct hook_maps {
	struct hook_sizes sizes;
	__u32 cpu_count;
	volatile __u32 *epoch;
	struct hook_cpu *cpus;
	struct hook_thread *threads;
	struct hook_blame *blames; /* by CPU, then by the epoch's lowest bit */
	__u64 *touched;            /* by the epoch's lowest bit: a bit for each slot whose thread switched */
	__u64 *left_cpus;          /* by slot: the CPUs that its thread has moved away from */
	__u64 *slept_ns;           /* by slot: what the kernel has added to `wait_ns` for a sleep */
	unsigned long *consumed;   /* the ring buffer */
	const unsigned long *produced;
	const char *ring;
};
