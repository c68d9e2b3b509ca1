/* Runs a command, and accounts for it and its descendants. */
#pragma once

#include "job/peers.h"
#include "session/session.h"

struct job_options {
	char **command;
	bool mpi;
	const char *mpi_folder; /* optional: where the ranks write */
	struct peers *peers;    /* optional: their commands are part of the job */
};

struct job;

/* `session` may be NULL. Borrows all. Returns 0, or an exit status if the command did not start. */
int job_start(struct session *session, const struct job_options *options, struct job **ret);
void job_free(struct job *job);
DEFINE_CLEANUP(struct job *, job_free)

/* Waits until something is due, or `other_fd` is readable, and does it. True once the job has ended. */
bool job_follow(struct job *job, int other_fd);

/*
 * Waits for the job's end, and the daemon's rows of its last second. Returns the job's own part of the
 * report, which is also what a recording keeps. The caller owns it.
 */
struct json_object *job_finish(struct job *job);
/* The same so far, in case we are killed: at ever longer intervals, and when a task fails. Else NULL. */
struct json_object *job_interim(struct job *job);
/* The command's, as a shell gives it. */
int job_status(const struct job *job);

/* Runs the command for a leader, or for nobody if `leader_fd` is -1. Returns its exit status. */
int job_run_as_peer(char **command, int leader_fd);
