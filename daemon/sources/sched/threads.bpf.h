/* How the BPF program gives each thread a slot, and tells the reader who is in it. */
#pragma once

#include "sources/sched/maps.bpf.h"

#define SLOT_WAYS 16
#define SLOT_IS_NEW 0x40000000
#define YOUNG_NS 250000000
#define CGROUP_DEPTH_MAX 16
#define NO_CPU 0xffff

static __always_inline __u64 mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * GOLDEN;
	return hash ^ hash >> 32;
}

static __always_inline __u64 tag_of(__u32 epoch, __u32 tid)
{
	return (__u64)epoch << 32 | tid;
}

static __always_inline bool enter_slot(struct hook_thread *thread, __u32 slot, __u64 old_tag, __u64 tag)
{
	if (__sync_val_compare_and_swap(&thread->tag, old_tag, tag) != old_tag)
		return false;
	thread->owed = 0;
	set_bit(&touched, (tag >> 32 & 1) * (sizes.threads / 64), slot);
	return true;
}

static __always_inline __u32 slot_of(__u32 tid, __u32 way)
{
	return (tid + way * (__u32)(tid * GOLDEN >> 32 | 1)) & (sizes.threads - 1);
}

/*
 * Returns the thread's slot, or -1. A new thread gets the slot that was left longest ago, unless the reader
 * has yet to see it: those of this second and of the last.
 */
__noinline int find_slot(__u32 tid, __u32 epoch)
{
	__u64 tag = tag_of(epoch, tid), oldest = ~0ull;
	struct hook_thread *thread;
	__u32 slot;

	for (__u32 way = 0; way < SLOT_WAYS; way++) {
		__u64 found;

		slot = slot_of(tid, way);
		if (!(thread = at(&threads, slot)))
			return -1;
		found = *(volatile __u64 *)&thread->tag;
		if ((__u32)found == tid)
			return found == tag || enter_slot(thread, slot, found, tag) ? (int)slot : -1;
		found = tag_of(found >> 32, way);
		oldest = found < oldest ? found : oldest;
	}
	slot = slot_of(tid, oldest);
	if (!(thread = at(&threads, slot)))
		return -1;
	oldest = *(volatile __u64 *)&thread->tag;
	return (oldest >> 32) + 1 < epoch && enter_slot(thread, slot, oldest, tag) ? (int)slot | SLOT_IS_NEW
	                                                                           : -1;
}

/* A thread that is ending has no memory left to tell. Then what was known holds, unless it has exec'd. */
static __always_inline bool is_dumpable(const struct task_struct *task, const struct hook_thread *thread)
{
	const struct mm_struct *mm = task->mm;
	const struct mm_struct___bitmap *newer = (const void *)mm;

	if (!mm)
		return !(thread->kind & 1) || thread->exec_id != (__u8)task->self_exec_id;
	if (bpf_core_field_exists(task->exec_state->dumpable))
		return task->exec_state->dumpable == TASK_DUMPABLE_OWNER;
	if (bpf_core_field_exists(newer->flags.__mm_flags))
		return (newer->flags.__mm_flags[0] & MMF_DUMPABLE_MASK) == SUID_DUMP_USER;
	return (mm->flags & MMF_DUMPABLE_MASK) == SUID_DUMP_USER;
}

static __always_inline __u64 cgroup_id_of(const struct task_struct *task)
{
	return task->cgroups->dfl_cgrp->kn->id;
}

static __noinline __u32 kind_of(const struct task_struct *task, const struct hook_thread *thread)
{
	const struct cred *cred = task->real_cred;
	const __u32 *name = (const __u32 *)task->group_leader->comm;
	__u32 uid = cred->uid.val, gid = cred->gid.val;
	__u32 mixed = (uid ^ cred->euid.val) | (uid ^ cred->suid.val) | (uid ^ cred->fsuid.val) |
	              (gid ^ cred->egid.val) | (gid ^ cred->sgid.val) | (gid ^ cred->fsgid.val);
	__u64 hash = mix(mix(sizes.seed, cgroup_id_of(task)), uid);

	hash = mix(mix(hash, (__u64)name[0] << 32 | name[1]), (__u64)name[2] << 32 | name[3]);
	return hash << 1 | (mixed || (uid != 0 && !is_dumpable(task, thread)));
}

/* Returns its length. Pointers cannot be passed to a function that is verified alone, but numbers can. */
__noinline int write_path(__u32 cpu_number, __u64 address)
{
	const struct cgroup *cgroup = (const void *)address;
	struct hook_cpu *cpu = at(&cpus, cpu_number);
	int level = BPF_CORE_READ(cgroup, level);
	__u64 length = 0;

	for (int depth = 0; cpu && depth <= CGROUP_DEPTH_MAX && length < HOOK_PATH_MAX; depth++) {
		if (depth == level) {
			cpu->record.has_path = true;
			return length;
		}
		length += bpf_probe_read_kernel_str(cpu->record.path + below(length, HOOK_PATH_MAX),
		                                    HOOK_NAME_MAX, BPF_CORE_READ(cgroup, kn, name));
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	return 0;
}

/* Waking the reader interrupts this CPU, so it is done only as the ring passes a quarter of its size. */
static __always_inline bool send_record(struct hook_cpu *cpu, __u64 size)
{
	__u64 beyond = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) - sizes.ring_bytes / 4;
	__u64 flags = beyond < 4 * sizeof(cpu->record) ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;

	if (bpf_ringbuf_output(&ring, &cpu->record, size, flags) == 0)
		return true;
	cpu->counts.overflows[HOOK_OVERFLOW_RECORDS]++;
	return false;
}

/* Tells the reader who a thread is. The slot changes only if that succeeds, so it is tried again if not. */
static __noinline bool tell(struct hook_cpu *cpu, const struct task_struct *task, struct hook_thread *thread,
                            __u32 slot, enum hook_news news)
{
	struct hook_record *record = &cpu->record;
	__u32 told_cgroup = thread->cgroup;
	__u64 length = 0;

	record->thread = *thread;
	record->thread.kind = kind_of(task, thread);
	record->thread.cgroup = record->cgroup_id = cgroup_id_of(task);
	record->voluntary_switches = task->nvcsw;
	record->preempted_switches = task->nivcsw;
	if (bpf_core_field_exists(task->ioac.read_bytes)) {
		record->read_bytes = task->ioac.read_bytes;
		record->write_bytes = task->ioac.write_bytes;
	}
	record->process_start_ns = task->group_leader->start_boottime;
	record->slot = slot;
	record->pid = task->tgid;
	record->parent_pid = task->group_leader->real_parent->tgid;
	record->uid = task->real_cred->uid.val;
	bpf_probe_read_kernel(record->name, sizeof(record->name), task->group_leader->comm);
	bpf_probe_read_kernel(record->thread_name, sizeof(record->thread_name), task->comm);
	record->news = news;
	record->kernel_thread = !!(task->flags & PF_KTHREAD);
	record->process_ended = task->signal->live.counter == 0;
	record->has_path = false;
	if (record->thread.cgroup != told_cgroup)
		length = write_path(task->se.cfs_rq->rq->cpu, (__u64)BPF_CORE_READ(task, cgroups, dfl_cgrp));
	if (!send_record(cpu, __builtin_offsetof(struct hook_record, path) + below(length, HOOK_PATH_MAX)))
		return false;
	thread->kind = record->thread.kind;
	thread->cgroup = record->thread.cgroup;
	thread->exec_id = task->self_exec_id;
	return true;
}

static __always_inline void note_totals(struct hook_thread *thread, const struct task_struct *task)
{
	thread->run_ns = task->se.sum_exec_runtime;
	thread->voluntary_switches = task->nvcsw;
	thread->preempted_switches = task->nivcsw;
}

/* All that a thread has waited before its first run is one wait, on however many queues. */
static __always_inline void start_counting(struct hook_thread *thread, const struct task_struct *task)
{
	note_totals(thread, task);
	thread->waits = task->sched_info.pcount;
	thread->wait_ns = thread->waits ? task->sched_info.run_delay : 0;
	thread->longest_ns = thread->cgroup = thread->kind = thread->moved_us = 0;
	thread->cpu = NO_CPU;
	thread->asleep = true;
}

/* Returns its slot, or HOOK_NO_SLOT. An id can be taken over unseen, as when a thread calls exec. */
static __noinline __u32 follow(struct hook_cpu *cpu, const struct task_struct *task)
{
	int found = find_slot(task->pid, cpu->epoch);
	__u32 slot = found & ~SLOT_IS_NEW;
	struct hook_thread *thread = at(&threads, slot);

	if (!thread) {
		cpu->counts.overflows[HOOK_OVERFLOW_THREADS]++;
		return HOOK_NO_SLOT;
	}
	if (!(found & SLOT_IS_NEW) && thread->run_ns <= task->se.sum_exec_runtime)
		return slot;
	start_counting(thread, task);
	if (tell(cpu, task, thread, slot, HOOK_BEGIN))
		return slot;
	thread->tag = 0;
	return HOOK_NO_SLOT;
}

/* Tells the reader if the thread has a new name, owner or cgroup. */
static __noinline void review(struct hook_cpu *cpu, const struct task_struct *task,
                              struct hook_thread *thread, __u32 slot)
{
	if ((__u32)thread->tag == (__u32)task->pid && kind_of(task, thread) != thread->kind)
		tell(cpu, task, thread, slot, HOOK_CHANGE);
}

/* Every victim and culprit comes from here, so none is named as it was before a run too brief to be logged.
 */
static __always_inline struct run run_of(struct hook_cpu *cpu, const struct task_struct *task, __u32 slot,
                                         __u64 now_ns)
{
	struct hook_thread *thread = at(&threads, slot);
	__s64 age_ns;

	if (!thread)
		return (struct run){ now_ns };
	review(cpu, task, thread, slot);
	age_ns = now_ns + cpu->to_monotonic_ns - task->group_leader->start_time;
	return (struct run){ now_ns, task->pid, task->tgid, thread->kind, age_ns < YOUNG_NS };
}

/* `task` has had the CPU until now. */
static __noinline void log_run(struct hook_cpu *cpu, const struct task_struct *task, __u64 now_ns)
{
	run_log_add(&cpu->runs, run_of(cpu, task, cpu->running, now_ns));
}

/* This is its last switch, so its figures include the work of ending. */
static __noinline void end_thread(struct hook_cpu *cpu, const struct task_struct *task, __u32 slot)
{
	struct hook_thread *thread = at(&threads, slot);

	if (!thread) {
		thread = &cpu->record.thread;
		start_counting(thread, task);
		thread->tag = tag_of(cpu->epoch, task->pid);
	}
	thread->wait_ns = task->sched_info.run_delay;
	tell(cpu, task, thread, slot, HOOK_END);
	thread->tag = 0;
}
