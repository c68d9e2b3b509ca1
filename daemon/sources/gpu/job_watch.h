/* Reads the trace of GPU jobs in time, finds each job's process and GPU, and publishes the waits. */
#pragma once

#include "sources/gpu/job_book.h"
#include "sources/gpu/job_trace.h"
#include "sources/gpu/reader.h"

/* A GPU's jobs in the last second. A zeroed one is that of a GPU that has had none. */
struct gpu_jobs {
	bool declared, estimate;
	int count_series, wait_series;
	double per_second, wait_seconds_per_second;
};

/* Sets the owner's GPU, for a kernel whose events do not name it. */
typedef void job_place_fn(void *user, struct job_owner *owner);

/* A zeroed one is closed, and every function accepts it. */
struct job_watch {
	struct job_trace *trace;
	const struct sampler_context *context;
	job_place_fn *place;
	void *user;
	sd_event_source *timer;
	struct map owners; /* by thread id, for one second */
	struct job_book book;
	int64_t second_start_ns, hurry_until_ns;
	double seconds;    /* that the book's tallies cover */
	enum state reason; /* STATE_RUNNING unless events were lost in that time */
	int loss_series;
};

/* Leaves it closed if the trace is not usable. */
void job_watch_open(struct job_watch *watch, struct job_trace *trace, const struct sampler_context *context,
                    job_place_fn *place, void *user);
void job_watch_close(struct job_watch *watch);

/* Each tick is a beginning, then each GPU before its reader emits, and then an end. */
void job_watch_begin_tick(struct job_watch *watch, const struct tick *tick);
void job_watch_emit(struct job_watch *watch, struct gpu_jobs *jobs, struct gpu_reader *reader,
                    const struct tick *tick);
void job_watch_end_tick(struct job_watch *watch, const struct tick *tick);

/* The GPU is gone. */
void job_watch_retire(struct job_watch *watch, const struct gpu_jobs *jobs);

/* As `events` of a sampler. */
void job_watch_events(struct job_watch *watch, int64_t since_ns, int64_t until_ns);
