/*
 * Finds the processes that have a DRM device open. A process must run to get a descriptor, so only those
 * whose CPU time moved are looked into. Nothing here reaches a driver, so it wakes no GPU.
 */
#pragma once

#include "base/map.h"

#include <stdbool.h>

#define GPU_HANDLES_MAX 256 /* for each process */

struct gpu_handle {
	int fd;
	unsigned minor;
	bool fresh; /* the latest search was the first to find it */
};

struct gpu_process {
	int32_t pid;
	uint64_t start_ticks;
	struct gpu_handle *handles;
	size_t handle_count;

	uint64_t activity; /* changes when it runs; as of the last walk */
	int64_t next_walk_ns;
	uint32_t round;
};

/* Zero it, then set the first two. */
struct gpu_search {
	int root_fd;
	bool own_pids; /* the processes in proc/ are those of our pid namespace */

	struct map processes; /* every process, by pid */
	struct map holders;   /* those that have handles */
	uint32_t round;
};

/* 0 if every process can be looked into, -EACCES if only some can, or another error if none. */
int gpu_search_check(const struct gpu_search *search);

/* Call it once a second. */
void gpu_search_run(struct gpu_search *search, int64_t now_ns);

/*
 * Reads the handle's fdinfo, which may wake its GPU. -ESTALE, and nothing read, if the descriptor was closed
 * or now leads elsewhere.
 */
int gpu_search_read(const struct gpu_search *search, const struct gpu_process *process,
                    const struct gpu_handle *handle, char *ret, size_t size);

void gpu_search_clear(struct gpu_search *search);

/* Field 22 of proc/PID/stat. */
int gpu_process_start_ticks(int root_fd, int32_t pid, uint64_t *ret);
