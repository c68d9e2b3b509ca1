/*
 * The members of the kernel's structures that hook.bpf.c uses. Their places are looked up in the running
 * kernel's BTF when the program is loaded (CO-RE), so neither their order nor what is left out matters.
 */
#pragma once

#include <linux/types.h>

#define TASK_RUNNING 0
#define TASK_DEAD 0x80
#define PF_KTHREAD 0x00200000
#define MMF_DUMPABLE_MASK 3
#define SUID_DUMP_USER 1

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct rq {
	__u64 clock;
	int cpu;
	struct task_struct *curr;
};

struct cfs_rq {
	struct rq *rq; /* CONFIG_FAIR_GROUP_SCHED */
};

struct sched_entity {
	__u64 sum_exec_runtime;
	struct cfs_rq *cfs_rq;
	unsigned char sched_delayed; /* from Linux 6.12: asleep, but still on its queue */
};

/* CONFIG_SCHED_INFO */
struct sched_info {
	unsigned long pcount;
	unsigned long long run_delay, last_queued;
};

struct kernfs_node {
	const char *name;
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	int level;
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

typedef struct {
	unsigned int val;
} kuid_t;

struct cred {
	kuid_t uid, gid, suid, sgid, euid, egid, fsuid, fsgid;
};

typedef struct {
	int counter;
} atomic_t;

struct signal_struct {
	atomic_t live;
};

/* CONFIG_TASK_IO_ACCOUNTING */
struct task_io_accounting {
	__u64 read_bytes, write_bytes;
};

/* Whether a process is dumpable has been kept in three ways. */
struct mm_struct {
	unsigned long flags;
};

struct mm_struct___bitmap {
	struct {
		unsigned long __mm_flags[1];
	} flags;
};

enum task_dumpable {
	TASK_DUMPABLE_OWNER = SUID_DUMP_USER
};

struct task_exec_state {
	enum task_dumpable dumpable;
};

struct task_struct {
	unsigned int __state, flags;
	struct sched_entity se;
	struct sched_info sched_info;
	struct mm_struct *mm;
	struct task_exec_state *exec_state;
	int pid, tgid;
	struct task_struct *real_parent, *group_leader;
	unsigned long nvcsw, nivcsw;
	__u64 start_time, start_boottime, self_exec_id;
	const struct cred *real_cred;
	char comm[16];
	struct signal_struct *signal;
	struct task_io_accounting ioac;
	struct css_set *cgroups;
};

#pragma clang attribute pop
