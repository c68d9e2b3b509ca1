/*
 * Decides when each group of counters is read, started and stopped. Each of these interrupts the group's CPU,
 * except reading a stopped group, so a tick has an allowance, and groups that do not fit wait for the next.
 *
 * The pacer makes no system call, and is told the time.
 */
#pragma once

#include "base/clock.h"

#include <stdbool.h>
#include <stddef.h>

/* Where a turn's groups do not fit together, the kernel needs several of its 4 ms rotations to run each. */
#define TURN_MIN_NS (20 * NS_PER_MS)

enum pace {
	PACE_SOCKET, /* it counts all the time, and there are few of its kind, so it is read first */
	PACE_CPU,    /* it counts all the time */
	PACE_TURNS,  /* it counts only while no other turn of its PMU and CPU does */
};

struct pacer_item {
	size_t group;
	enum pace pace;
	uint32_t pmu;
	int cpu;
	unsigned turn; /* items with the same number count together */
	uint64_t read_tick;
};

/* The turns of one PMU on one CPU. A visit gives each of them one slot, within one tick. */
struct rota {
	size_t first, end, at; /* positions in the items; `at` begins the present or next turn */
	unsigned turn_count, turns_left;
	bool counting;
	int64_t waited_ns, span_ns; /* since the last visit; between the last two */
	int64_t slot_ns, since_ns, due_ns;
};

/* Items that are served round and round. */
struct pacer_queue {
	size_t first, count, next;
};

struct pacer {
	/* Set these, and leave the rest zero. */
	double turn_share; /* of the time, for each turn, as far as they fit */
	unsigned interrupts_per_second;
	/* `share` is how much of the tick the reading stands for. */
	void (*read)(void *user, size_t group, double share);
	void (*enable)(void *user, size_t group, bool on);
	void *user;

	struct pacer_item *items;
	struct rota *rotas;
	struct pacer_queue sockets, cpus, turns;
	uint64_t tick;
	int64_t end_ns;
	double phase;
};

/* Takes over an allocated list in place of the former, while no turn is running. 0 or -ENOMEM. */
int pacer_assign(struct pacer *pacer, struct pacer_item *items, size_t count);
void pacer_clear(struct pacer *pacer);

/* Ends the turns of the last tick. */
void pacer_finish(struct pacer *pacer, int64_t now_ns);

/* Reads the groups that are due, and plans the turns of the tick that begins. */
void pacer_tick(struct pacer *pacer, int64_t now_ns, int64_t period_ns);

/* Starts and ends the turns that are due. Returns when to call it again, or INT64_MAX. */
int64_t pacer_advance(struct pacer *pacer, int64_t now_ns);

/* Whether the allowance makes groups wait at this period. */
bool pacer_is_short(const struct pacer *pacer, int64_t period_ns);
