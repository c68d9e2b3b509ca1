/* A command that a verb runs and outlives, and the signals that end a verb. */
#pragma once

#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

/* Start from { .fd = -1 }. */
struct child {
	pid_t pid;
	int fd;              /* Readable when child_ended() has something to look at. */
	int status;          /* Once ended, as a shell gives it: 128 + N after signal N. */
	struct rusage usage; /* Once ended; includes the descendants that it waited for. */
};

/*
 * Starts argv[0] from PATH. From then on SIGINT, SIGQUIT, SIGTERM and SIGHUP go to the command and no longer
 * end this process. Returns 0, or the exit status after a message: 127 if it is not found, else 126.
 */
int child_start(struct child *child, char **argv);

/* Starts nothing: child_ended() turns true at the first of those signals. Returns an exit status. */
int child_await_signal(struct child *child);

/* Waits up to `timeout_ms`, for ever if negative. May return false early. */
bool child_ended(struct child *child, int timeout_ms);
