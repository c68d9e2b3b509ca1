/* Has libbpf load the embedded BPF program. The library is in memory only for that moment. */
#pragma once

#include "sources/sched/hook_maps.h"

#include <stddef.h>

enum loaded_map {
	MAP_EPOCH,
	MAP_CPUS,
	MAP_THREADS,
	MAP_BLAMES,
	MAP_TOUCHED,
	MAP_LEFT_CPUS,
	MAP_SLEPT,
	MAP_RING,
	MAP_COUNT,
};

struct loaded {
	int program_fds[HOOK_PROGRAMS], map_fds[MAP_COUNT];
	size_t map_bytes[MAP_COUNT];
};

/* Returns 0, -ELIBACC without the library, or the kernel's error. */
int loader_load(const struct hook_sizes *sizes, unsigned cpu_count, struct loaded *ret);
void loader_close(struct loaded *loaded);
