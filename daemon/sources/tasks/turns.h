/*
 * Reading a thread costs about 20 us. When thousands run, those of large processes take turns: each is read
 * every few seconds. The trace, or else the thread's last rates, stand in for it meanwhile. A process's CPU
 * time does not depend on this, since the kernel sums it. With BPF there is no need for turns.
 */
#pragma once

#include "sources/tasks/round.h"

#define READINGS_PER_ROUND 192

/* Over how many rounds the readings are spread from now on; 1 reads all. Call it once before each round. */
unsigned turns_plan(struct known_tasks *known);

static inline bool turns_apply_to(const struct process *process)
{
	return process->thread_count > 16;
}

/* Whether a thread that ran, or may have, is left for a later round. It counts towards the next plan. */
bool turns_put_off(const struct round *round, const struct thread *thread);
