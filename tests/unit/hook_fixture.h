/* The BPF program's maps in plain memory, for a machine of any size, and what the program would write there.
 */
#pragma once

#include "sources/sched/hook.h"

#include <linux/bpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct fake_hook {
	struct hook_maps maps;
	__u32 epoch;
	unsigned long consumed, produced;
	char *ring;
	struct cpuset cpus;
};

static inline struct fake_hook *fake_hook_new(unsigned cpu_count)
{
	struct hook_sizes sizes = hook_sizes_for(&(struct sched_settings){ 0 }, cpu_count);
	struct fake_hook *hook = calloc(1, sizeof(*hook));

	hook->epoch = HOOK_FIRST_EPOCH;
	hook->ring = calloc(2, sizes.ring_bytes);
	hook->maps = (struct hook_maps){
		.sizes = sizes,
		.cpu_count = cpu_count,
		.epoch = &hook->epoch,
		.cpus = aligned_alloc(64, cpu_count * sizeof(struct hook_cpu)),
		.threads = calloc(sizes.threads, sizeof(struct hook_thread)),
		.blames = calloc((size_t)2 * cpu_count * sizes.blames, sizeof(struct hook_blame)),
		.touched = calloc(2 * sizes.threads / 64, sizeof(__u64)),
		.slept_ns = calloc(sizes.threads, sizeof(__u64)),
		.left_cpus = calloc((size_t)sizes.threads * sizes.cpu_words, sizeof(__u64)),
		.consumed = &hook->consumed,
		.produced = &hook->produced,
		.ring = hook->ring,
	};
	memset(hook->maps.cpus, 0, cpu_count * sizeof(struct hook_cpu));
	for (unsigned cpu = 0; cpu < cpu_count; cpu++)
		cpuset_add(&hook->cpus, cpu);
	return hook;
}

static inline void fake_hook_free(struct fake_hook *hook)
{
	free(hook->maps.cpus);
	free(hook->maps.threads);
	free(hook->maps.blames);
	free(hook->maps.touched);
	free(hook->maps.left_cpus);
	free(hook->maps.slept_ns);
	free(hook->ring);
	free(hook);
}

static inline __u32 fake_slot(const struct fake_hook *hook, __u32 tid)
{
	return tid & (hook->maps.sizes.threads - 1);
}

/* A switch of that thread. Returns its slot, for the caller to count in. */
static inline struct hook_thread *fake_switch(struct fake_hook *hook, __u32 tid, unsigned cpu)
{
	__u32 slot = fake_slot(hook, tid);
	struct hook_thread *thread = &hook->maps.threads[slot];

	thread->tag = (__u64)hook->epoch << 32 | tid;
	thread->cpu = cpu;
	hook->maps.touched[((hook->epoch & 1) * hook->maps.sizes.threads + slot) / 64] |= 1ull << slot % 64;
	return thread;
}

/* A record of a process in the cgroup /system.slice/unitNUMBER.service. */
static inline void fake_tell(struct fake_hook *hook, __u32 tid, enum hook_news news, unsigned unit)
{
	struct hook_thread *thread = &hook->maps.threads[fake_slot(hook, tid)];
	struct hook_record record = {
		.thread = *thread,
		.voluntary_switches = thread->voluntary_switches,
		.cgroup_id = 100 + unit,
		.slot = fake_slot(hook, tid),
		.pid = tid,
		.name = "worker",
		.news = news,
		.process_ended = news == HOOK_END,
		.has_path = news != HOOK_END,
	};
	int length = snprintf(record.path, sizeof(record.path), "unit%u.service%csystem.slice", unit, 0) + 1;
	__u32 size = offsetof(struct hook_record, path) + (record.has_path ? length : 0);
	char *at = hook->ring + (hook->produced & (hook->maps.sizes.ring_bytes - 1));

	memcpy(at, &size, sizeof(size));
	memcpy(at + BPF_RINGBUF_HDR_SZ, &record, size);
	hook->produced += BPF_RINGBUF_HDR_SZ + (size + 7) / 8 * 8;
	if (news == HOOK_END)
		thread->tag = 0;
}

static inline void fake_blame(struct fake_hook *hook, unsigned cpu, __u32 victim, __u32 culprit,
                              __u64 wait_ns)
{
	struct hook_second *second = &hook->maps.cpus[cpu].seconds[hook->epoch & 1];
	size_t first = (size_t)(2 * cpu + (hook->epoch & 1)) * hook->maps.sizes.blames;
	__u32 index = second->epoch == hook->epoch ? second->count : 0;

	second->epoch = hook->epoch;
	second->count = index + 1;
	second->blames[index] = index;
	hook->maps.blames[first + index] = (struct hook_blame){
		.key = (__u64)victim << 32 | culprit,
		.wait_ns = wait_ns,
		.longest_ns = wait_ns,
		.epoch = hook->epoch,
		.count = 1,
		.victim_tid = victim,
		.culprit_tid = culprit,
	};
}
