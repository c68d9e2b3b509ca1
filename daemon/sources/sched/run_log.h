/*
 * Who had one CPU lately, so that a wait can be divided among them. The BPF program and the reader of ftrace
 * share this code. It has no loop that the verifier cannot unroll, and hardly a branch.
 */
#pragma once

#include <linux/types.h>

#define RUN_LOG_SIZE 128

/* A run is logged once this much has passed since the last, and then stands for all that time. */
#define RUN_LOG_QUANTUM_NS 100000

/*
 * A thread's shorter waits are added up. Whenever their sum reaches this, the thread that had the CPU last is
 * blamed for all of it. That is a fair sample, and keeps a storm of tiny waits away from the log.
 */
#define LONG_WAIT_NS 250000

/* A wait that spans more runs than this is sampled: once for each RUN_SAMPLE_NS, and at most this often. */
#define RUN_PIECES_MAX 8
#define RUN_SAMPLE_NS 2000000

struct run {
	__u64 end_ns;
	__u32 tid, pid; /* 0 for the idle loop */
	__u32 kind;     /* the same for processes of one name, owner and cgroup */
	__u32 young;    /* the process had only just started */
};

/* A zeroed log is empty. */
struct run_log {
	__u64 end_ns; /* of the newest run */
	__u64 newest;
	struct run runs[RUN_LOG_SIZE];
};

static inline struct run *run_log_at(struct run_log *log, __u64 age)
{
	__u64 index = log->newest - age;

	/* Without this, clang may drop the mask, which the verifier of Linux 6.1 needs. */
	__asm__ volatile("" : "+r"(index));
	return &log->runs[index & (RUN_LOG_SIZE - 1)];
}

static inline int run_log_is_due(const struct run_log *log, __u64 now_ns)
{
	return now_ns - log->end_ns >= RUN_LOG_QUANTUM_NS;
}

static inline void run_log_add(struct run_log *log, struct run run)
{
	const struct run *newest = run_log_at(log, 0);

	log->newest += newest->pid != run.pid || newest->kind != run.kind;
	log->end_ns = run.end_ns;
	*run_log_at(log, 0) = run;
}

/* The age of the run at that time: of the oldest that ended after it, or 0. */
static inline __u64 run_log_find(struct run_log *log, __u64 time_ns)
{
	__u64 age = 0;

	for (__u64 step = RUN_LOG_SIZE / 2; step > 0; step /= 2) {
		__s64 lead_ns = (__s64)(time_ns - run_log_at(log, age + step)->end_ns) >> 63;

		/* Or clang makes it a branch again, and the verifier follows every path. */
		__asm__ volatile("" : "+r"(lead_ns));
		age += step & lead_ns;
	}
	return age;
}

/* One wait, cut into pieces that add up to it. */
struct wait_cut {
	__u64 from_ns, until_ns;
	__u64 pieces;
	__u64 sampled_from_ns; /* 0 unless it is sampled. The log may not reach back to `from_ns` */
};

static inline struct wait_cut run_log_cut(struct run_log *log, __u64 from_ns, __u64 until_ns)
{
	__u64 oldest = run_log_find(log, from_ns), samples = (until_ns - from_ns) / RUN_SAMPLE_NS + 1;
	struct wait_cut cut = { from_ns, until_ns, oldest + 1, 0 };

	if (cut.pieces > RUN_PIECES_MAX) {
		cut.pieces = samples < RUN_PIECES_MAX ? samples : RUN_PIECES_MAX;
		cut.sampled_from_ns = oldest == RUN_LOG_SIZE - 1 ? run_log_at(log, oldest)->end_ns : from_ns;
	}
	return cut;
}

/* Returns the run that is to blame for one piece. The newest also stands for the time since it ended. */
static inline const struct run *run_log_piece(struct run_log *log, const struct wait_cut *cut, __u64 piece,
                                              __u64 *ret_ns)
{
	__u64 from_ns, until_ns;

	if (cut->sampled_from_ns) {
		__u64 offset_ns =
			(cut->until_ns - cut->sampled_from_ns) * (2 * piece + 1) / (2 * cut->pieces);

		*ret_ns = (cut->until_ns - cut->from_ns) / cut->pieces;
		return run_log_at(log, run_log_find(log, cut->sampled_from_ns + offset_ns));
	}
	from_ns = piece + 1 == cut->pieces ? cut->from_ns : run_log_at(log, piece + 1)->end_ns;
	until_ns = piece == 0 ? cut->until_ns : run_log_at(log, piece)->end_ns;
	*ret_ns = until_ns > from_ns ? until_ns - from_ns : 0;
	return run_log_at(log, piece);
}
