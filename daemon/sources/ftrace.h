/* Makes and removes hwmond's own trace instances. All of this needs root. */
#pragma once

#include <hwmond/cleanup.h>
#include <stdint.h>
#include <tracefs.h>

DEFINE_CLEANUP(struct tracefs_instance *, tracefs_instance_free)

/* Returns the root of tracefs, which it mounts privately if the machine has not. */
int ftrace_open(int root_fd);

/* Sets *on_fd to the new instance's tracing_on. While that is open, the instance cannot be removed. */
int ftrace_create(int tracefs_fd, int *on_fd, struct tracefs_instance **ret);

/* Chooses the monotonic clock and overwriting, and sizes each CPU's buffer, which interrupts every CPU. */
int ftrace_configure(struct tracefs_instance *directory, size_t bytes, size_t watermark_bytes);

int ftrace_open_file(struct tracefs_instance *directory, const char *name, int flags);

/* CLOCK_MONOTONIC minus the trace's clock: not 0 in a time namespace. */
int64_t ftrace_clock_offset_ns(void);

/*
 * Removes the instances of every hwmond that has ended. The kernel refuses to remove one whose files are
 * open, so a live daemon's is safe, whatever namespace it runs in.
 */
void ftrace_remove_unused(int root_fd);
