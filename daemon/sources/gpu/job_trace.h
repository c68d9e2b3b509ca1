/*
 * A trace instance with the events of the kernel's GPU scheduler. It is made as root, only where that
 * scheduler is loaded, and then used through open files.
 */
#pragma once

#include "sources/gpu/job_format.h"

#include <sys/types.h>

/* A zeroed one is that of a worker that traces nothing. */
struct job_trace {
	bool wanted, usable;
	int error;    /* why it is not usable although the scheduler is there, or 0 */
	ino_t module; /* of /sys/module/gpu_sched when the instance was made; 0 for none */
	int on_fd, *pages_fds;
	size_t cpu_count, buffer_pages;
	int64_t clock_offset_ns;
	struct job_format format;
	struct kbuffer *page;

	int64_t start_ns;
	size_t held_count, held_capacity;
	struct job_event *held; /* read, but newer than the last drain */
};

void job_trace_create(struct job_trace *trace, int root_fd);

/* The scheduler has been loaded since, so only a new worker can trace it. */
bool job_trace_is_outdated(const struct job_trace *trace, int root_fd);

/* This interrupts no CPU. Starting passes over what was recorded before. */
int job_trace_record(struct job_trace *trace, bool record);

/*
 * Hands over every event up to that time, in order. Returns how full the fullest CPU's buffer was, from 0
 * to 1.
 */
double job_trace_drain(struct job_trace *trace, int64_t until_ns,
                       void (*take)(void *user, const struct job_event *event), void *user);
