/*
 * Joins the scheduler's events into jobs, keeps the latest for the timeline, and adds up how long each
 * process's jobs waited. No event tells when a job starts. A ring runs its jobs in order, so a job starts
 * when it is handed over or when the one before it is done, whichever is later.
 */
#pragma once

#include "base/map.h"
#include "model/trace_event.h"
#include "sources/gpu/job_event.h"

#define JOB_BOOK_JOBS 32768 /* 4 MiB, resident only as far as it has been filled */

/* The scheduler reports nothing when it drops the jobs of a process that was killed. */
#define JOB_LIFE_MAX_MS 60000

enum job_trace_event {
	EVENT_JOB_SUBMIT,
	EVENT_JOB_START,
	EVENT_JOB_END,
	EVENT_JOBS_LOST,
};

struct job_owner {
	int32_t pid; /* 0 if unknown */
	char name[16];
	char gpu[GPU_ID_MAX]; /* empty if unknown */
	bool guessed;         /* the process uses several GPUs, and the kernel does not say which this is */
};

struct job_tally {
	struct job_owner owner;
	uint64_t jobs;
	int64_t wait_ns;
};

/* A zeroed one is empty. */
struct job_book {
	struct job *jobs;
	uint64_t added;
	struct map unfinished, rings;
	struct map tallies; /* of `struct job_tally`, since the last job_book_clear_tallies() */
	unsigned losses;    /* the same */
};

/* In order of time. Only a submission needs the owner. */
void job_book_add(struct job_book *book, const struct job_event *event, const struct job_owner *owner);

/* Every event up to that time has been added: starts the jobs whose turn has come, and charges the waits. */
void job_book_settle(struct job_book *book, int64_t now_ns);

/* NULL if that process has had no job on that GPU. */
const struct job_tally *job_book_tally(const struct job_book *book, int32_t pid, const char *gpu);
void job_book_clear_tallies(struct job_book *book);

/* Passes on the events in [since, until), in order, until `take` returns false. */
void job_book_read(const struct job_book *book, int64_t since_ns, int64_t until_ns,
                   bool (*take)(void *user, const struct trace_event *event), void *user);

void job_book_clear(struct job_book *book);
