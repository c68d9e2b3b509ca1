/* The BPF program's maps, and ways into them that the verifier can follow. */
#pragma once

#include "sources/sched/hook_maps.h"
#include "sources/sched/kernel.bpf.h"

#include <linux/bpf.h>
#include <stdbool.h>

// clang-format off
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>
// clang-format on

#define GOLDEN 0x9e3779b97f4a7c15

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
ARRAY_OF(__u64) slept_ns SEC(".maps");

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

static __always_inline void add_to(void *array, __u32 index, __u64 amount)
{
	__u64 *word = at(array, index);

	if (word)
		__sync_fetch_and_add(word, amount);
}
