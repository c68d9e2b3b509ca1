/*
 * A child of the supervisor, from the moment that it executes the program afresh. It has none of the
 * supervisor's memory, so all that it knows is one `struct child_setup`.
 */
#pragma once

#include "archive/directory.h"
#include "settings/settings.h"
#include "supervisor/accounts.h"

#define EXIT_USAGE 2

/* A child's arguments are this and the number of the socket on which its setup waits. */
#define CHILD_OPTION "--child"

enum child_kind {
	CHILD_KIND_SERVER,
	CHILD_KIND_ARCHIVER,
	CHILD_KIND_WORKER,
	CHILD_KIND_CLEANER,
	CHILD_KIND_COUNT,
};

enum child_fd {
	CHILD_FD_LINK, /* to the supervisor for the server, and to the server for the others */
	CHILD_FD_MAIN,
	CHILD_FD_CONTAINER,
	CHILD_FD_HISTORY,
	CHILD_FD_ROOT,
	CHILD_FD_DATA,
	CHILD_FD_COUNT,
};

struct child_setup {
	enum child_kind kind;
	int fds[CHILD_FD_COUNT]; /* negative for those that this child does not get */
	struct accounts accounts;
	union {
		struct {
			struct general_settings settings;
			struct archive_directory history;
			int64_t health_interval_ms;
		} server;
		struct {
			size_t index;
			char sysroot[PATH_MAX];
			bool enabled[ROLE_SAMPLERS_MAX];
			alignas(8) unsigned char settings[ROLE_SAMPLERS_MAX][SOURCE_SETTINGS_MAX];
		} role; /* for a worker or a cleaner */
	};
};

/* "server", "clean-up" or a role's name, or NULL if the setup names none. The process is hwmond-NAME. */
const char *child_name(const struct child_setup *setup);

/* Returns an exit status only if there is no setup. The child has its caller's rights, and never more. */
int child_main(const char *socket_number);
