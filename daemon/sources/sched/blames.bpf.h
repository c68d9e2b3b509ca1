/* How the BPF program books a wait to pairs of victim and culprit. */
#pragma once

#include "sources/sched/maps.bpf.h"

#define PROBES 8
#define GRAVE_NS 20000000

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
