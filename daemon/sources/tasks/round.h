/* One second's update of the known tasks. */
#pragma once

#include "sources/output.h"
#include "sources/tasks/known_tasks.h"

struct endings;

struct round {
	struct known_tasks *known;
	struct output *out; /* NULL for the first reading, which only sets the counters */
	int64_t elapsed_ns;
	int64_t previous_ns;    /* when the previous round began */
	size_t cpu_words;       /* as in struct activity */
	unsigned turns;         /* as in turns.h */
	bool complete, counted; /* as in struct activity */
	bool detailed;          /* someone is listing threads */
	bool crowded;           /* so many threads ran that BPF's totals stand in for reading them */
	struct endings *endings;
};
