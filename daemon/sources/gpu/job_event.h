/* One step in the life of a job of the kernel's GPU scheduler. */
#pragma once

#include "sources/gpu/use.h"

enum job_step {
	JOB_SUBMITTED,
	JOB_HANDED_OVER, /* to its ring, in which earlier jobs may still be ahead of it */
	JOB_DONE,
	JOB_STEP_COUNT,
	JOB_EVENTS_LOST = JOB_STEP_COUNT,
};

struct job_event {
	int64_t time_ns; /* CLOCK_MONOTONIC */
	uint64_t
		fence; /* it names the job until that is done. It can be a kernel address: never publish it */
	enum job_step step;
	uint16_t cpu;

	/* Only for a submission. */
	int32_t tid;
	char ring[16];
	char device[GPU_ID_MAX]; /* empty before Linux 6.17 */
};
