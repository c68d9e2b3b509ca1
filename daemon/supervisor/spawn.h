/* Starts the daemon's processes, each in its sandbox. */
#pragma once

#include "supervisor/child.h"
#include "supervisor/listeners.h"

/* What the supervisor has at hand. Each child is given only its own part. */
struct environment {
	struct settings *settings;
	struct accounts accounts;
	struct listeners listeners;
	struct archive_directory history;
	char sysroot[PATH_MAX];
	int root_fd, data_fd;
	int program_fd;             /* from spawn_open_program() */
	int64_t health_interval_ms; /* 0: the server reports only changes */
};

/* The running program. Children execute it even after an upgrade has put another file at its path. */
int spawn_open_program(void);

void role_context_fill(const struct environment *environment, const struct role *role,
                       struct role_context *ret);

/* Each returns a pid or a negative errno. `fd` is the child's end of its socket; the caller still closes it.
 */
pid_t spawn_server(const struct environment *environment, int fd);
pid_t spawn_archiver(const struct environment *environment, int fd);
pid_t spawn_worker(const struct environment *environment, const struct role *role, int fd);
pid_t spawn_cleaner(const struct environment *environment, const struct role *role);
