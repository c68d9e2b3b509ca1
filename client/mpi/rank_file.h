/* What the preloaded library leaves for hwmonctl: one file for each rank, in a folder that a variable names.
 */
#pragma once

#include <sched.h>
#include <stdint.h>

#define RANK_FOLDER_VARIABLE "HWMOND_MPI_DIR"
#define RANK_FILE_MAGIC UINT64_C(0x31304b4e41525748) /* "HWRANK01"; it changes with this file or calls.h */

enum call_id {
#define CALL(name, ...) CALL_##name,
#define DATA CALL
#include "mpi/calls.h"
#undef CALL
#undef DATA
	CALL_COUNT,
};

enum rank_flag {
	RANK_FINISHED = 1,      /* it reached MPI_Finalize */
	RANK_OTHER_THREADS = 2, /* a thread other than the one that initialised MPI made calls */
};

/* Everything counts from the return of MPI_Init until the file was last written. */
struct rank_file {
	uint64_t magic;
	int32_t rank, size; /* -1 unless the launcher tells them */
	int32_t pid;
	uint32_t flags;
	char host[72];
	int64_t start_ns;       /* CLOCK_REALTIME */
	int64_t elapsed_ns;     /* CLOCK_MONOTONIC */
	uint64_t elapsed_ticks; /* the same time on the clock of `calls` */
	int64_t cpu_ns;         /* of the process */
	int64_t wait_ns;        /* of the thread that initialised MPI; -1 if unknown */
	cpu_set_t cpus;         /* where that thread may run; empty if unknown */
	struct {
		uint64_t count, ticks;
	} calls[CALL_COUNT];
};
