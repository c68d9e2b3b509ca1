/* Looks into one process through /proc: when it started, and which of its descriptors are DRM nodes. */
#pragma once

#include "sources/gpu/fdinfo.h"

#define DESCRIPTOR_SLICE_MAX 384

/* A descriptor that leads to a DRM node. */
struct gpu_handle {
	int32_t pid;
	int fd, minor;
	uint32_t walk; /* the last one through its process that saw it */
	uint64_t start_ticks;
	uint64_t serial;  /* handles are numbered from 1 as they are found */
	uint64_t address; /* of its GPU, if the node is an alias; else FDINFO_NO_ADDRESS */
};

/* A zeroed list is empty. */
struct gpu_handles {
	size_t count, capacity;
	struct gpu_handle *items;
};

int gpu_handles_add(struct gpu_handles *handles, const struct gpu_handle *handle);

/* Reads its fdinfo, which may wake its GPU. -ESTALE, and nothing read, if the descriptor was closed or
 * replaced. */
int gpu_handle_read(int root_fd, const struct gpu_handle *handle, struct fdinfo *ret);

struct descriptor_slice {
	int64_t next_position;
	bool last;
	unsigned walked, found_count;
	struct {
		int fd, minor;
	} found[DESCRIPTOR_SLICE_MAX];
};

/* Looks at the next few hundred descriptors from `position`, which starts at 0. It reaches no driver. */
void descriptors_walk(int root_fd, int32_t pid, int64_t position, struct descriptor_slice *ret);

struct process_stat {
	uint64_t start_ticks;
	uint64_t digest; /* changes when the process has run */
	bool kernel_thread;
};

int process_stat_read(int root_fd, int32_t pid, struct process_stat *ret);
