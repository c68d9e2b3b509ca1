/* Starts the daemon's processes, each in its sandbox. Every function returns a pid or a negative errno. */
#pragma once

#include "archive/directory.h"
#include "supervisor/listeners.h"
#include "supervisor/sandbox.h"

/* What children inherit. */
struct environment {
	struct settings *settings;
	struct accounts accounts;
	struct listeners listeners;
	struct archive_directory history;
	char sysroot[PATH_MAX];
	int root_fd, data_fd;
	int64_t health_interval_ms; /* 0: the server reports only changes */
};

void role_context_fill(const struct environment *environment, const struct role *role,
                       struct role_context *ret);

/* `fd` is the child's end of its socket; the caller still closes it. */
pid_t spawn_server(const struct environment *environment, int fd);
pid_t spawn_archiver(const struct environment *environment, int fd);
pid_t spawn_worker(const struct environment *environment, const struct role *role, int fd);
pid_t spawn_cleaner(const struct environment *environment, const struct role *role);
