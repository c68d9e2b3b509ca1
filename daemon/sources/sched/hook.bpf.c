/*
 * Counts switches and waits inside the kernel. The scheduler has noted in sched_info when the next thread
 * became runnable, and has just set its queue's clock, so a switch needs no wake-up hook and reads no clock.
 *
 * A storm is made of switches that count_briskly() can handle. count_switch() handles any, and calls the
 * rest: for a new thread or second, for a long wait, or once for each quantum of the run log. All of it runs
 * with interrupts off and with the lock of the run queue whose struct hook_cpu it changes. Functions that are
 * not static are verified once, and not again for each path that leads to them.
 */
#include "sources/sched/hook_maps.h"
#include "sources/sched/kernel.bpf.h"

#include <linux/bpf.h>
#include <stdbool.h>

// clang-format off
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>
// clang-format on

#define SLOT_WAYS 16
#define SLOT_IS_NEW 0x40000000
#define PROBES 8
#define YOUNG_NS 250000000
#define GRAVE_NS 20000000
#define CGROUP_DEPTH_MAX 16
#define OWED_SHIFT 20
#define OWED_NS_MASK ((1 << OWED_SHIFT) - 1)
#define NO_CPU 0xffff
#define GOLDEN 0x9e3779b97f4a7c15

/* The kernel lets only programs under the GPL read its structures. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct hook_sizes sizes;
volatile __u32 current_epoch;

/* The loader sets their lengths. */
#define ARRAY_OF(element)                                                                                    \
	struct {                                                                                             \
		__uint(type, BPF_MAP_TYPE_ARRAY);                                                            \
		__uint(map_flags, BPF_F_MMAPABLE);                                                           \
		__uint(max_entries, 1);                                                                      \
		__type(key, __u32);                                                                          \
		__type(value, element);                                                                      \
	}

ARRAY_OF(struct hook_cpu) cpus SEC(".maps");
ARRAY_OF(struct hook_thread) threads SEC(".maps");
ARRAY_OF(struct hook_blame) blames SEC(".maps");
ARRAY_OF(__u64) touched SEC(".maps");
ARRAY_OF(__u64) left_cpus SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} ring SEC(".maps");

static __always_inline void *at(void *array, __u32 index)
{
	return bpf_map_lookup_elem(array, &index);
}

/* Keeps clang from reasoning about a value. */
static __always_inline __u64 opaque(__u64 value)
{
	__asm__ volatile("" : "+r"(value));
	return value;
}

/* Clang drops a mask that it can prove needless, and the verifier of Linux 6.1 cannot follow. */
static __always_inline __u64 below(__u64 value, __u64 power_of_two)
{
	return opaque(value) & (power_of_two - 1);
}

static __always_inline __u64 mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * GOLDEN;
	return hash ^ hash >> 32;
}

static __always_inline __u64 tag_of(__u32 epoch, __u32 tid)
{
	return (__u64)epoch << 32 | tid;
}

static __always_inline struct hook_second *second_of(struct hook_cpu *cpu)
{
	return &cpu->seconds[below(cpu->epoch, 2)];
}

static __always_inline void set_bit(void *array, __u32 first_word, __u32 bit)
{
	__u64 *word = at(array, first_word + bit / 64);

	if (word)
		__sync_fetch_and_or(word, 1ull << bit % 64);
}

static __noinline bool begin_second(struct hook_cpu *cpu, __u32 epoch, __u64 now_ns)
{
	if (!cpu->watched)
		return false;
	cpu->epoch = epoch;
	cpu->to_monotonic_ns = bpf_ktime_get_ns() - now_ns;
	second_of(cpu)->count = 0;
	second_of(cpu)->epoch = epoch;
	return true;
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

static __always_inline struct hook_blame *find_blame(struct hook_cpu *cpu, __u32 cpu_number, __u64 key,
                                                     __u32 room)
{
	__u32 first = (2 * cpu_number + (cpu->epoch & 1)) * sizes.blames, hash = key * GOLDEN >> 32;
	struct hook_second *second = second_of(cpu);

	for (__u32 probe = 0; probe < PROBES; probe++) {
		__u32 index = (hash + probe * (hash >> 16 | 1)) & (sizes.blames - 1);
		struct hook_blame *blame = at(&blames, first + index);

		if (!blame || (blame->epoch == cpu->epoch && blame->key == key))
			return blame;
		if (blame->epoch == cpu->epoch)
			continue;
		if (second->count >= room)
			break;
		*blame = (struct hook_blame){ key, .epoch = cpu->epoch, .serial = cpu->serial - 1 };
		second->blames[below(second->count++, HOOK_BLAMES_MAX)] = index;
		return blame;
	}
	return NULL;
}

struct charge {
	struct run victim, culprit;
	__u64 wait_ns;
	__u32 count;
};

static __always_inline __u64 key_of(const struct run *run, bool by_kind)
{
	return by_kind ? run->kind | HOOK_KEY_KIND : run->pid;
}

/*
 * As the table fills, processes of one kind share an entry: first the young ones, of which a storm has
 * thousands, then all culprits, and at last all victims. Room for grave cases lasts longest.
 */
__noinline int blame(__u32 cpu_number, const struct charge *charge)
{
	struct hook_cpu *cpu = at(&cpus, cpu_number);
	const struct run *victim, *culprit;
	__u32 eighth = sizes.blames / 8, eighths;
	struct hook_blame *entry;

	if (!cpu || !charge || charge->culprit.tid == 0 || charge->culprit.tid == charge->victim.tid)
		return 0;
	victim = &charge->victim;
	culprit = &charge->culprit;
	eighths = charge->wait_ns >= GRAVE_NS ? 7 : victim->young || culprit->young ? 2 : 5;
	entry = find_blame(cpu, cpu_number, key_of(victim, false) << 32 | key_of(culprit, false),
	                   eighths * eighth);
	if (!entry)
		entry = find_blame(cpu, cpu_number,
		                   key_of(victim, victim->young) << 32 | key_of(culprit, culprit->young),
		                   5 * eighth);
	if (!entry)
		entry = find_blame(cpu, cpu_number,
		                   key_of(victim, victim->young) << 32 | key_of(culprit, true), 6 * eighth);
	if (!entry)
		entry = find_blame(cpu, cpu_number, key_of(victim, true) << 32 | key_of(culprit, true),
		                   sizes.blames);
	if (!entry) {
		cpu->counts.overflows[HOOK_OVERFLOW_BLAMES]++;
		return 0;
	}
	if (entry->serial != cpu->serial) {
		entry->serial = cpu->serial;
		entry->share_ns = 0;
		entry->count += charge->count;
	}
	entry->victim_tid = charge->victim.tid;
	entry->culprit_tid = charge->culprit.tid;
	entry->wait_ns += charge->wait_ns;
	entry->share_ns += charge->wait_ns / charge->count;
	if (entry->share_ns > entry->longest_ns)
		entry->longest_ns = entry->share_ns;
	return 0;
}

__noinline int blame_piece(__u32 cpu_number, struct charge *charge, const struct wait_cut *cut, __u64 piece)
{
	struct hook_cpu *cpu = at(&cpus, cpu_number);

	if (!cpu || !charge || !cut)
		return 0;
	charge->culprit = *run_log_piece(&cpu->runs, cut, piece, &charge->wait_ns);
	return blame(cpu_number, charge);
}

/* Divides a wait that ends now among those that had the CPU. */
__noinline int blame_long_wait(__u32 cpu_number, const struct run *victim, __u64 wait_ns)
{
	struct hook_cpu *cpu = at(&cpus, cpu_number);
	struct charge charge = { .count = 1 };
	struct wait_cut cut;

	if (!cpu || !victim)
		return 0;
	cpu->serial++;
	charge.victim = *victim;
	cut = run_log_cut(&cpu->runs, victim->end_ns - wait_ns, victim->end_ns);
	for (__u64 piece = 0; piece < RUN_PIECES_MAX && piece < cut.pieces; piece++)
		blame_piece(cpu_number, &charge, &cut, piece);
	return 0;
}

static __always_inline struct run run_of(const struct hook_cpu *cpu, const struct task_struct *task,
                                         const struct hook_thread *thread, __u64 now_ns)
{
	__s64 age_ns = now_ns + cpu->to_monotonic_ns - task->group_leader->start_time;

	return thread ? (struct run){ now_ns, task->pid, task->tgid, thread->kind, age_ns < YOUNG_NS }
	              : (struct run){ now_ns };
}

/* Notices what has changed about the thread, and logs its run. */
static __noinline void review(struct hook_cpu *cpu, const struct task_struct *task,
                              struct hook_thread *thread, __u64 now_ns)
{
	if (thread && kind_of(task, thread) != thread->kind)
		tell(cpu, task, thread, cpu->running, HOOK_CHANGE);
	run_log_add(&cpu->runs, run_of(cpu, task, thread, now_ns));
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

/* Two bins for each doubling, from HOOK_SHORT_NS on. */
__noinline int count_long_wait(__u32 cpu_number, __u32 slot, __u64 wait_ns)
{
	struct hook_thread *thread = at(&threads, slot);
	struct hook_cpu *cpu = at(&cpus, cpu_number);
	__u64 rest = wait_ns / (HOOK_SHORT_NS / 2), bin = 0;

	for (__u64 step = 16; step > 0; step /= 2)
		if (rest >> step >= 2) {
			rest >>= step;
			bin += 2 * step;
		}
	bin = below(bin + (rest & 1), 64);
	if (cpu)
		cpu->counts.long_waits[bin < HOOK_LONG_BINS ? bin : HOOK_LONG_BINS - 1]++;
	if (thread)
		thread->bins[bin < HOOK_THREAD_BINS ? bin : HOOK_THREAD_BINS - 1]++;
	return 0;
}

/*
 * Returns how long the thread has waited on other queues. The kernel has added that to run_delay. If it has
 * also run unseen, on a CPU that is not watched, there is no telling.
 */
static __noinline __u64 arrive_from_elsewhere(struct hook_cpu *cpu, const struct task_struct *task,
                                              struct hook_thread *thread, __u32 slot, __u32 cpu_number)
{
	__u64 moved_ns = task->sched_info.run_delay - thread->wait_ns;
	__u32 waits = task->sched_info.pcount;

	if (thread->cpu != cpu_number && thread->cpu != NO_CPU) {
		cpu->counts.migrations++;
		set_bit(&left_cpus, slot * sizes.cpu_words, thread->cpu);
	}
	if (thread->waits != waits || (__s64)moved_ns < 0)
		moved_ns = 0;
	thread->cpu = cpu_number;
	thread->waits = waits;
	thread->wait_ns = task->sched_info.run_delay;
	thread->moved_us = 0;
	return moved_ns;
}

/* For a long wait, or for the short one that makes the thread's debt long enough. */
static __noinline void blame_wait(struct hook_cpu *cpu, const struct task_struct *previous,
                                  const struct task_struct *next, struct hook_thread *thread, __u64 wait_ns)
{
	const struct rq *rq = next->se.cfs_rq->rq;
	struct charge charge = { run_of(cpu, next, thread, rq->clock) };

	if (wait_ns >= LONG_WAIT_NS) {
		blame_long_wait(rq->cpu, &charge.victim, wait_ns);
		return;
	}
	charge.culprit = run_of(cpu, previous, at(&threads, cpu->running), rq->clock);
	charge.wait_ns = thread->owed & OWED_NS_MASK;
	charge.count = thread->owed >> OWED_SHIFT ?: 1;
	thread->owed = 0;
	cpu->serial++;
	blame(rq->cpu, &charge);
}

static __always_inline void leave(struct hook_cpu *cpu, const struct task_struct *task, __u32 state,
                                  __u64 now_ns)
{
	struct hook_thread *thread = at(&threads, cpu->running);

	if (state)
		cpu->counts.voluntary_switches++;
	else
		cpu->counts.preempted_switches++;
	if (!thread || thread->tag != tag_of(cpu->epoch, task->pid)) {
		cpu->running = follow(cpu, task);
		thread = at(&threads, cpu->running);
	}
	if (run_log_is_due(&cpu->runs, now_ns))
		review(cpu, task, thread, now_ns);
	if (thread) {
		note_totals(thread, task);
		thread->asleep = state != 0;
	}
	if (state & TASK_DEAD)
		end_thread(cpu, task, cpu->running);
}

static __always_inline void count_wait(struct hook_cpu *cpu, __u32 cpu_number, __u32 slot, __u64 wait_ns)
{
	cpu->counts.wait_ns += wait_ns;
	if (wait_ns > cpu->longest_ns)
		cpu->longest_ns = wait_ns;
	if (wait_ns >= HOOK_SHORT_NS)
		count_long_wait(cpu_number, slot, wait_ns);
	else
		cpu->counts.short_waits[below(wait_ns >> HOOK_SHORT_SHIFT, HOOK_SHORT_BINS)]++;
}

/* Returns its slot. One that was preempted on its way to sleep has no `last_queued`, and no wait. */
static __always_inline __u32 arrive(struct hook_cpu *cpu, __u32 cpu_number,
                                    const struct task_struct *previous, const struct task_struct *task,
                                    __u64 now_ns)
{
	__u32 tid = task->pid, slot = tid & (sizes.threads - 1);
	struct hook_thread *thread = at(&threads, slot);
	__u64 queued_ns = task->sched_info.last_queued, wait_ns = now_ns - queued_ns, whole_ns = wait_ns;

	if (!thread || thread->tag != tag_of(cpu->epoch, tid)) {
		slot = follow(cpu, task);
		thread = at(&threads, slot);
	}
	if (queued_ns - 1 >= now_ns)
		return slot;
	if (!thread) {
		cpu->counts.wakeups++;
		count_wait(cpu, cpu_number, slot, wait_ns);
		return slot;
	}
	if (thread->wait_ns != task->sched_info.run_delay || thread->cpu != cpu_number)
		whole_ns += arrive_from_elsewhere(cpu, task, thread, slot, cpu_number);
	count_wait(cpu, cpu_number, slot, whole_ns);
	cpu->counts.wakeups += thread->asleep;
	thread->waits++;
	thread->wait_ns += wait_ns;
	if (whole_ns > thread->longest_ns)
		thread->longest_ns = whole_ns;
	if (wait_ns < LONG_WAIT_NS && previous->pid)
		thread->owed += wait_ns + (1 << OWED_SHIFT);
	if (wait_ns >= LONG_WAIT_NS || (thread->owed & OWED_NS_MASK) >= LONG_WAIT_NS)
		blame_wait(cpu, previous, task, thread, wait_ns);
	return slot;
}

static __noinline void count_switch(struct hook_cpu *cpu, const struct task_struct *previous,
                                    const struct task_struct *next, __u32 state)
{
	const struct rq *rq = next->se.cfs_rq->rq;
	__u32 epoch = current_epoch;
	__u64 now_ns = rq->clock;

	if (cpu->epoch != epoch && !begin_second(cpu, epoch, now_ns))
		return;
	if (previous->pid) {
		leave(cpu, previous, state, now_ns);
	} else {
		cpu->counts.idle_switches++;
		if (run_log_is_due(&cpu->runs, now_ns))
			run_log_add(&cpu->runs, (struct run){ now_ns });
	}
	cpu->running = next->pid ? arrive(cpu, rq->cpu, previous, next, now_ns) : HOOK_NO_SLOT;
	cpu->since_ns = now_ns;
	cpu->due_ns = cpu->runs.end_ns + RUN_LOG_QUANTUM_NS;
}

/*
 * Does what count_switch() would, for a short wait between two threads that have both had this CPU in this
 * second, if nothing else is due. Else it returns false. A switch leaves the branch predictor cold, so the
 * conditions are gathered by arithmetic: `differs` must be 0, and no part of `slack` negative.
 */
static __always_inline bool count_briskly(struct hook_cpu *cpu, __u32 cpu_number,
                                          const struct task_struct *previous, const struct task_struct *next,
                                          __u32 state)
{
	__u32 slot = next->pid & (sizes.threads - 1), epoch, owed;
	struct hook_thread *leaving = at(&threads, cpu->running), *arriving = at(&threads, slot);
	__u64 now_ns, wait_ns, differs, slack, asleep;

	if (!leaving || !arriving)
		return false;
	epoch = current_epoch;
	now_ns = next->se.cfs_rq->rq->clock;
	wait_ns = now_ns - next->sched_info.last_queued;
	owed = arriving->owed + wait_ns + (1 << OWED_SHIFT);
	differs = (leaving->tag ^ tag_of(epoch, previous->pid)) | (arriving->tag ^ tag_of(epoch, next->pid)) |
	          (arriving->wait_ns ^ next->sched_info.run_delay) | (arriving->cpu ^ cpu_number) |
	          (state & TASK_DEAD) | wait_ns / HOOK_SHORT_NS;
	slack = (cpu->due_ns - now_ns) | (cpu->longest_ns - wait_ns) | (arriving->longest_ns - wait_ns) |
	        ((__u64)LONG_WAIT_NS - 1 - (owed & OWED_NS_MASK));
	if (opaque(differs | slack >> 63))
		return false;
	asleep = opaque(-(__u64)state) >> 63;
	note_totals(leaving, previous);
	leaving->asleep = asleep;
	arriving->waits++;
	arriving->wait_ns += wait_ns;
	arriving->owed = owed;
	cpu->counts.voluntary_switches += asleep;
	cpu->counts.preempted_switches += asleep ^ 1;
	cpu->counts.wakeups += arriving->asleep;
	cpu->counts.wait_ns += wait_ns;
	cpu->counts.short_waits[below(wait_ns >> HOOK_SHORT_SHIFT, HOOK_SHORT_BINS)]++;
	cpu->running = slot;
	cpu->since_ns = now_ns;
	return true;
}

struct switch_arguments {
	__u64 preempted;
	const struct task_struct *previous, *next;
	__u64 state;
};

SEC("tp_btf/sched_switch")
int on_switch(const struct switch_arguments *arguments)
{
	__u32 cpu_number = bpf_get_smp_processor_id(), state = arguments->state & (arguments->preempted - 1);
	struct hook_cpu *cpu = at(&cpus, cpu_number);

	if (cpu && !count_briskly(cpu, cpu_number, arguments->previous, arguments->next, state))
		count_switch(cpu, arguments->previous, arguments->next, state);
	return 0;
}

/*
 * A waiting thread is about to change queues, and its wait so far is in run_delay. Those who are to blame
 * for that are known only here. A thread that is being woken is not yet TASK_RUNNING.
 */
SEC("tp_btf/sched_migrate_task")
int on_move(const struct task_struct *const *arguments)
{
	const struct task_struct *task = arguments[0];
	__u32 epoch = current_epoch;
	struct hook_thread *thread;
	struct hook_cpu *cpu;
	const struct rq *rq;
	struct run victim;
	__s64 wait_ns;

	if (task->__state != TASK_RUNNING)
		return 0;
	rq = task->se.cfs_rq->rq;
	cpu = at(&cpus, rq->cpu);
	if (!cpu || (cpu->epoch != epoch && !begin_second(cpu, epoch, rq->clock)) ||
	    !(thread = at(&threads, follow(cpu, task))) || thread->waits != (__u32)task->sched_info.pcount)
		return 0;
	wait_ns = task->sched_info.run_delay - thread->wait_ns - thread->moved_us * 1000ull;
	if (wait_ns < LONG_WAIT_NS)
		return 0;
	thread->moved_us += (__u64)wait_ns / 1000;
	victim = run_of(cpu, task, thread, rq->clock);
	run_log_add(&cpu->runs, run_of(cpu, rq->curr, at(&threads, cpu->running), victim.end_ns));
	blame_long_wait(rq->cpu, &victim, wait_ns);
	return 0;
}
