#include "supervisor/spawn.h"

#include "base/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/syscall.h>

int spawn_open_program(void)
{
	int fd = file_open(AT_FDCWD, O_PATH, "/proc/self/exe");

	/* A container may have only the host's /proc, below the sysroot. */
	return fd >= 0 ? fd : file_open(AT_FDCWD, O_PATH, "%s", (const char *)getauxval(AT_EXECFN));
}

/* Closes every descriptor above standard error but those in `keep`. Negative entries are ignored. */
static void close_others(const int *keep, size_t count)
{
	for (unsigned first = STDERR_FILENO + 1, kept = 0; kept != UINT_MAX; first = kept + 1) {
		kept = UINT_MAX;
		for (size_t i = 0; i < count; i++)
			if (keep[i] >= (int)first && (unsigned)keep[i] < kept)
				kept = keep[i];
		if (kept > first && syscall(SYS_close_range, first, kept - 1, 0) < 0)
			for (long fd = first, end = sysconf(_SC_OPEN_MAX); fd < kept && fd < end; fd++)
				close((int)fd);
	}
}

/* The supervisor's signals stay blocked or ignored in the new program. */
static _Noreturn void execute(int program_fd, const struct child_setup *setup, int setup_fd)
{
	int keep[2 + CHILD_FD_COUNT] = { program_fd, setup_fd };
	char title[32], option[] = CHILD_OPTION, number[16];

	memcpy(keep + 2, setup->fds, sizeof(setup->fds));
	close_others(keep, ARRAY_SIZE(keep));
	for (size_t i = 1; i < ARRAY_SIZE(keep); i++)
		if (keep[i] >= 0)
			fcntl(keep[i], F_SETFD, 0);
	snprintf(title, sizeof(title), "hwmond-%s", child_name(setup));
	snprintf(number, sizeof(number), "%d", setup_fd);
	fexecve(program_fd, (char *[]){ title, option, number, NULL }, environ);
	dprintf(STDERR_FILENO, "hwmond: cannot execute %s: %s\n", title, strerror(errno));
	_exit(EXIT_FAILURE);
}

/* The setup is in the socket before the child exists, so the supervisor never waits for a child. */
static pid_t spawn(const struct environment *environment, const struct child_setup *setup)
{
	AUTO_CLOSE int ours = -1, theirs = -1;
	int pair[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;
	ours = pair[0];
	theirs = pair[1];
	setsockopt(ours, SOL_SOCKET, SO_SNDBUF, &(int){ sizeof(*setup) }, sizeof(int));
	if (send(ours, setup, sizeof(*setup), MSG_DONTWAIT) < 0)
		return -errno;
	pid = fork();
	if (pid == 0)
		execute(environment->program_fd, setup, theirs);
	return pid < 0 ? -errno : pid;
}

/* Every byte is set, so that nothing of the supervisor's stack travels along. */
static void begin_setup(struct child_setup *setup, enum child_kind kind,
                        const struct environment *environment, int link_fd)
{
	memset(setup, 0, sizeof(*setup));
	setup->kind = kind;
	setup->accounts = environment->accounts;
	for (size_t i = 0; i < CHILD_FD_COUNT; i++)
		setup->fds[i] = i == CHILD_FD_LINK ? link_fd : -1;
}

pid_t spawn_server(const struct environment *environment, int fd)
{
	struct child_setup setup;

	begin_setup(&setup, CHILD_KIND_SERVER, environment, fd);
	setup.fds[CHILD_FD_MAIN] = environment->listeners.main.fd;
	setup.fds[CHILD_FD_CONTAINER] = environment->listeners.container.fd;
	setup.fds[CHILD_FD_HISTORY] = environment->history.fd;
	setup.server.settings = environment->settings->general;
	setup.server.history = environment->history;
	setup.server.health_interval_ms = environment->health_interval_ms;
	return spawn(environment, &setup);
}

pid_t spawn_archiver(const struct environment *environment, int fd)
{
	struct child_setup setup;

	begin_setup(&setup, CHILD_KIND_ARCHIVER, environment, fd);
	setup.fds[CHILD_FD_HISTORY] = environment->history.fd;
	return spawn(environment, &setup);
}

void role_context_fill(const struct environment *environment, const struct role *role,
                       struct role_context *ret)
{
	*ret = (struct role_context){ environment->root_fd, environment->sysroot, environment->data_fd,
		                      getpid() };
	for (size_t i = 0; i < ROLE_SAMPLERS_MAX && role->samplers[i]; i++) {
		int source = registry_source_index(role->samplers[i]->source);

		if (source >= 0 && environment->settings->general.enabled[source])
			ret->settings[i] = environment->settings->sources[source];
	}
}

static pid_t spawn_for_role(const struct environment *environment, enum child_kind kind,
                            const struct role *role, int fd)
{
	struct role_context context;
	struct child_setup setup;

	role_context_fill(environment, role, &context);
	begin_setup(&setup, kind, environment, fd);
	setup.fds[CHILD_FD_ROOT] = context.root_fd;
	setup.fds[CHILD_FD_DATA] = context.data_fd;
	snprintf(setup.role.sysroot, sizeof(setup.role.sysroot), "%s", environment->sysroot);
	while (registry_role(setup.role.index) != role)
		setup.role.index++;
	for (size_t i = 0; i < ROLE_SAMPLERS_MAX; i++) {
		setup.role.enabled[i] = context.settings[i] != NULL;
		if (context.settings[i])
			memcpy(setup.role.settings[i], context.settings[i], SOURCE_SETTINGS_MAX);
	}
	return spawn(environment, &setup);
}

pid_t spawn_worker(const struct environment *environment, const struct role *role, int fd)
{
	return spawn_for_role(environment, CHILD_KIND_WORKER, role, fd);
}

pid_t spawn_cleaner(const struct environment *environment, const struct role *role)
{
	return spawn_for_role(environment, CHILD_KIND_CLEANER, role, -1);
}
