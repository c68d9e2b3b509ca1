/*
 * Finds the processes that have a DRM device open. A process must run to get a descriptor, so only those
 * whose CPU time moved are looked into. Each run has a budget, and the next goes on where it stopped.
 */
#pragma once

#include "base/map.h"
#include "sources/gpu/descriptors.h"
#include "sources/gpu/drm_card.h"

#include <dirent.h>
#include <sys/queue.h>

#define GPU_HANDLES_MAX 256          /* for each process */
#define GPU_HANDLES_LISTED_MAX 16384 /* in all */

struct gpu_process {
	int32_t pid;
	uint64_t start_ticks;
	struct gpu_handles handles;
	uint32_t handles_left_out;

	uint32_t sweep;
	uint64_t activity; /* changes when it runs; as of the start of the last walk */
	int64_t next_walk_ns, queued_ns;
	uint32_t walk;
	int64_t position, walked;
	struct gpu_queue *queue; /* NULL between walks */
	TAILQ_ENTRY(gpu_process) link;
};

TAILQ_HEAD(gpu_queue, gpu_process);

struct gpu_search {
	int root_fd;
	bool own_pids; /* the processes in proc/ are those of our pid namespace */
	struct drm_aliases aliases;

	DIR *proc; /* open while a sweep over it is under way */
	uint32_t sweep;
	size_t swept;
	uint32_t refusing, refused; /* for lack of room: in this sweep so far, and in the last */
	struct map processes;       /* every process, by pid */
	struct map holders;         /* those that have handles */
	struct gpu_queue unbegun, unfinished;
	uint64_t last_serial;
};

void gpu_search_init(struct gpu_search *search, int root_fd, bool own_pids);
void gpu_search_clear(struct gpu_search *search);

/* 0 if every process can be looked into, -EACCES if only some can, or another error if none. */
int gpu_search_check(const struct gpu_search *search);

/* Call it once a second. It stops once the thread has used that much CPU time, but always makes some
 * progress. */
void gpu_search_run(struct gpu_search *search, int64_t now_ns, int64_t budget_ns);

/* How many processes have waited for some seconds to be walked to the end, or found no room. */
uint32_t gpu_search_overdue(const struct gpu_search *search, int64_t now_ns);

/*
 * Lists every process's first handle, the oldest process first, then every second one, and so on: wherever
 * the list is cut, a flood of handles or of processes pushes out no earlier client. Returns how many it left
 * out.
 */
uint32_t gpu_search_list(const struct gpu_search *search, struct gpu_handles *ret);
