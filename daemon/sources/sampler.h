/*
 * What a source implements. A role is a worker process with its privileges; it runs one or more samplers,
 * and each sampler feeds one source. Pause, suspend and recovery are all close, then open.
 */
#pragma once

#include "base/cpuset.h"
#include "model/desired.h"
#include "model/source.h"
#include "sources/output.h"

#include <systemd/sd-event.h>

#define ROLE_SAMPLERS_MAX 4

/* Owned by the worker, and valid from before `open` until after `close`. */
struct sampler_context {
	int root_fd; /* "/" or the --sysroot: read "sys/...", "proc/..." and "dev/..." below it */
	const char
		*sysroot; /* "" on the live machine, else the path of root_fd, for libraries that need one */
	int data_fd;      /* the files that come with hwmond: "events/...", "oa/..." */
	const void *settings; /* the source's own struct. A change restarts the worker */
	void *shared;         /* what the role's `prepare` returned */
	sd_event *event;      /* for streams that need draining between ticks */
	struct output *out;
	const struct desired *desired; /* the latest */
	const struct cpuset *isolated; /* CPUs to leave alone, for a sampler with `spares_cpus` */
	bool watched;                  /* a monitor or root is watching this source's metrics */
};

struct tick {
	int64_t now_ns;     /* CLOCK_MONOTONIC, read just before the call */
	int64_t elapsed_ns; /* since the previous call, or since `open` returned */
	uint32_t period_ms;
	bool whole_second; /* emit rows, and read what is slow, only then */
};

struct sampler {
	const struct source *source; /* NULL for one that only publishes topology: it is always open */

	/*
	 * Finds the hardware, declares series and takes the first reading of every counter. Success makes the
	 * state `running`, unless output_state() said otherwise. On failure, `return output_fail(...)` and
	 * leave nothing open: `failed`, `busy` and `denied` are retried with back-off, the rest after a
	 * device event.
	 */
	int (*open)(const struct sampler_context *context, void **ret_state);

	/*
	 * Gives every series its value for this tick. A negative return closes the sampler and opens it
	 * again: at once for -ESTALE (the hardware changed), else with back-off. NULL means that it needs no
	 * ticks.
	 */
	int (*sample)(void *state, const struct tick *tick);

	void (*close)(void *state);

	/* It could interrupt a CPU. When `isolated` changes, it is closed and opened again. */
	bool spares_cpus;

	/* Kernel subsystems ("cpu", "drm") whose device events matter; the list ends with NULL. */
	const char *const *subsystems;

	/* Optional: handles such an event while open, returning as `sample` does. Without it: close, open. */
	int (*rescan)(void *state);

	/* Optional: sees every device event while open, as terminated fields of which the last is empty. */
	void (*device_event)(void *state, const char *event);

	/* Optional: `desired` or `watched` changed. */
	void (*steer)(void *state);

	/* Optional: passes the events in [since, until) to output_event() in order of time, until it refuses.
	 */
	void (*events)(void *state, int64_t since_ns, int64_t until_ns);
};

/* Allows every ioctl whose request, masked, equals `request`. A mask of 0 compares the whole request. */
struct ioctl_rule {
	uint32_t request, mask;
};

/* What a worker keeps of root. Everything else is dropped before the first `open`. */
struct privileges {
	uint64_t capabilities;           /* CAPABILITY(CAP_PERFMON) | ... */
	const char *const *groups;       /* supplementary groups, where they exist; ends with NULL */
	const char *const *syscalls;     /* beyond reading files and the event loop; ends with NULL */
	const struct ioctl_rule *ioctls; /* ends with a request of 0 */
	bool starts_threads;
	bool attaches_bpf; /* programs that `prepare` has loaded. It can load no other */
	bool writes_files; /* may open for writing: device nodes, tracefs */
};

#define CAPABILITY(name) (UINT64_C(1) << (name))

struct role_context {
	int root_fd;
	const char *sysroot;
	int data_fd;
	pid_t supervisor_pid;
	/* For each of the role's samplers, its source's settings, or NULL if that source is disabled. */
	const void *settings[ROLE_SAMPLERS_MAX];
};

struct role {
	const char *name; /* at most 8 characters: the process is called hwmond-NAME */
	const struct sampler *samplers[ROLE_SAMPLERS_MAX]; /* opened and sampled in this order */
	struct privileges privileges;

	/* Optional, in the supervisor: false if this machine can never need the worker, which is then not
	 * run. */
	bool (*wanted)(const struct role_context *context);

	/*
	 * Optional, in the new worker while it is still root (if the daemon is): mounts, loads libraries, and
	 * adjusts the privileges to this kernel. Returns the samplers' `shared`, which is never freed.
	 */
	void *(*prepare)(const struct role_context *context, struct privileges *privileges);

	/*
	 * Optional, in a short-lived root process: removes what dead workers left in the kernel. It runs at
	 * start, after each end of the worker, and for `hwmond --clean-up`, maybe beside other live daemons.
	 */
	void (*clean_up)(const struct role_context *context);
};
