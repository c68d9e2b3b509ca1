/* The settings and the cap that the sources core, uncore and power have in common. */
#pragma once

#include "sources/isolation.h"

#include <stdbool.h>

#define NAMED_EVENTS_TEXT_MAX 4096
#define NAMED_EVENTS_MAX 64

struct counters_settings {
	int64_t max_interrupts;
	bool isolated_sockets;
	char exclude_cpus[EXCLUDE_CPUS_TEXT_MAX];
};

/* A source's own struct begins with `struct counters_settings`, so these fields lie at the same offsets. */
#define MAX_INTERRUPTS_SETTING(default_text)                                                                 \
	{                                                                                                    \
		.key = "max_interrupts", .type = SETTING_INTEGER,                                            \
		SETTING_FIELD(struct counters_settings, max_interrupts), .fallback = (default_text),         \
		.min = 200, .max = 1000000,                                                                  \
		.help = "The most interrupts a second that this source sends to all CPUs together. If that " \
			"is too few to read every counter at each tick, a value is repeated until its next " \
			"reading.",                                                                          \
	}

#define ISOLATED_SOCKETS_SETTING                                                                             \
	{                                                                                                    \
		.key = "isolated_sockets", .type = SETTING_BOOL,                                             \
		SETTING_FIELD(struct counters_settings, isolated_sockets), .fallback = "no",                 \
		.help = "Keeps the counters of a socket whose first CPU is isolated, where another CPU can " \
			"read them. The kernel then interrupts the isolated CPU to open and close them, "    \
			"and with a slow overflow timer.",                                                   \
	}

/* The first cap of each of these sources: counters for which there was no file descriptor. */
#define DESCRIPTORS_CAP(glob)                                                                                \
	{                                                                                                    \
		.what = "counters", .affects = (glob)                                                        \
	}

int named_events_check(const char *value, char *problem, size_t problem_size);
