/*
 * Counts switches and waits inside the kernel. The scheduler has noted in sched_info when the next thread
 * became runnable, and has just set its queue's clock, so a switch needs no wake-up hook and reads no clock.
 *
 * A storm is made of switches that count_briskly() can handle. count_switch() handles any, and calls the
 * rest: for a new thread or second, for a long wait, or once for each quantum of the run log. All of it runs
 * with interrupts off and with the lock of the run queue whose struct hook_cpu it changes. Functions that are
 * not static are verified once, and not again for each path that leads to them.
 */
#include "sources/sched/blames.bpf.h"
#include "sources/sched/threads.bpf.h"

#define OWED_SHIFT 20
#define OWED_NS_MASK ((1 << OWED_SHIFT) - 1)
#define MOVE_US 1000 /* the most that a move between queues takes */

/* The kernel lets only programs under the GPL read its structures. */
char LICENSE[] SEC("license") = "Dual MIT/GPL";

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

/*
 * From Linux 6.12, a thread can stay on its queue as it sleeps. If it is moved then, many kernels start its
 * next wait at the move. Nothing tells when the wake-up came, so all of such a wait is taken for sleep.
 */
static __always_inline bool began_asleep(__u32 moved_us, __u64 start_ns)
{
	return moved_us & HOOK_MOVED_ASLEEP &&
	       ((start_ns / 1000 - moved_us + MOVE_US) & (HOOK_MOVED_ASLEEP - 1)) < 2 * MOVE_US;
}

/* For a long wait, or for the short one that makes the thread's debt long enough. */
static __noinline void blame_wait(struct hook_cpu *cpu, const struct task_struct *previous,
                                  const struct task_struct *next, __u32 slot, __u64 wait_ns)
{
	const struct rq *rq = next->se.cfs_rq->rq;
	struct hook_thread *thread = at(&threads, slot);
	struct charge charge = { run_of(cpu, next, slot, rq->clock) };

	if (!thread)
		return;
	if (wait_ns >= LONG_WAIT_NS) {
		blame_long_wait(rq->cpu, &charge.victim, wait_ns);
		return;
	}
	charge.culprit = run_of(cpu, previous, cpu->running, rq->clock);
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
		log_run(cpu, task, now_ns);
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
	__u32 moved_us;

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
	moved_us = thread->moved_us;
	if (moved_us || thread->wait_ns != task->sched_info.run_delay || thread->cpu != cpu_number)
		whole_ns += arrive_from_elsewhere(cpu, task, thread, slot, cpu_number);
	cpu->counts.wakeups += thread->asleep;
	thread->waits++;
	thread->wait_ns += wait_ns;
	if (began_asleep(moved_us, now_ns - whole_ns)) {
		add_to(&slept_ns, slot, whole_ns);
		return slot;
	}
	count_wait(cpu, cpu_number, slot, whole_ns);
	if (whole_ns > thread->longest_ns)
		thread->longest_ns = whole_ns;
	if (wait_ns < LONG_WAIT_NS && previous->pid)
		thread->owed += wait_ns + (1 << OWED_SHIFT);
	if (wait_ns >= LONG_WAIT_NS || (thread->owed & OWED_NS_MASK) >= LONG_WAIT_NS)
		blame_wait(cpu, previous, task, slot, wait_ns);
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
	          arriving->moved_us | (state & TASK_DEAD) | wait_ns / HOOK_SHORT_NS;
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
	bool asleep = bpf_core_field_exists(task->se.sched_delayed) && task->se.sched_delayed;
	__u32 epoch = current_epoch, slot;
	struct hook_thread *thread;
	struct hook_cpu *cpu;
	const struct rq *rq;
	struct run victim;
	__s64 wait_ns;

	if (task->__state != TASK_RUNNING && !asleep)
		return 0;
	rq = task->se.cfs_rq->rq;
	cpu = at(&cpus, rq->cpu);
	if (!cpu || (cpu->epoch != epoch && !begin_second(cpu, epoch, rq->clock)))
		return 0;
	slot = follow(cpu, task);
	thread = at(&threads, slot);
	if (!thread || thread->waits != (__u32)task->sched_info.pcount)
		return 0;
	wait_ns = task->sched_info.run_delay - thread->wait_ns;
	if (began_asleep(thread->moved_us, rq->clock - wait_ns))
		return 0;
	if (asleep) {
		thread->moved_us = HOOK_MOVED_ASLEEP | rq->clock / 1000;
		return 0;
	}
	if (thread->moved_us & HOOK_MOVED_ASLEEP)
		thread->moved_us = 0;
	wait_ns -= thread->moved_us * 1000ll;
	if (wait_ns < LONG_WAIT_NS)
		return 0;
	thread->moved_us += (__u64)wait_ns / 1000;
	victim = run_of(cpu, task, slot, rq->clock);
	log_run(cpu, rq->curr, victim.end_ns);
	blame_long_wait(rq->cpu, &victim, wait_ns);
	return 0;
}
