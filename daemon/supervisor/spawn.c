#include "supervisor/spawn.h"

#include "archive/archiver.h"
#include "base/log.h"
#include "server/server.h"
#include "sources/registry.h"
#include "worker/uevent.h"
#include "worker/worker.h"

#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#define CLEANER_SECONDS_MAX 20

#ifdef COVERAGE
void __gcov_dump(void);
#endif

struct child {
	const char *name;
	pid_t supervisor_pid;
};

/* Returns as fork() does, with a negative errno. The supervisor's signals stay blocked in the child. */
static pid_t begin_child(struct child *child, const int *keep, size_t keep_count)
{
	char title[16];
	pid_t pid;

	child->supervisor_pid = getpid();
	pid = fork();
	if (pid != 0)
		return pid < 0 ? -errno : pid;
	sandbox_close_others(keep, keep_count);
	snprintf(title, sizeof(title), "hwmond-%s", child->name);
	prctl(PR_SET_NAME, title);
	log_open(child->name);
	/* Only history files are made, in a closed folder, and they must stay readable if the uid changes. */
	umask(022);
	return 0;
}

static _Noreturn void end_child(const struct child *child, int result)
{
	if (result < 0)
		log_error("the %s process cannot go on: %s", child->name, strerror(-result));
#ifdef COVERAGE
	__gcov_dump();
#endif
	_exit(result < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}

static void require(const struct child *child, int result, const char *what)
{
	if (result >= 0)
		return;
	log_error("the %s process cannot %s", child->name, what);
	end_child(child, result);
}

static void drop(const struct child *child, const struct accounts *accounts, const struct account *account,
                 const struct privileges *privileges)
{
	require(child, sandbox_drop(accounts->switchable ? account : NULL, privileges),
	        "give up its privileges");
	/* Only now, since a change of user clears this. */
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != child->supervisor_pid)
		end_child(child, 0);
}

static void confine(const struct child *child, enum file_access files, const char *const *syscalls)
{
	require(child, sandbox_filter(files, syscalls), "install its seccomp filter");
	malloc_trim(0);
}

pid_t spawn_server(const struct environment *environment, int fd)
{
	static const char *const syscalls[] = { "accept4", "getsockopt", "recvmsg", NULL };
	const struct listeners *listeners = &environment->listeners;
	const int keep[] = { fd, listeners->main.fd, listeners->container.fd, environment->history.fd };
	struct server_setup setup = {
		.settings = &environment->settings->general,
		.control_fd = fd,
		.main_fd = listeners->main.fd,
		.container_fd = listeners->container.fd,
		.history = environment->history,
		.admin_uid = geteuid(),
		.unmapped_uid = environment->accounts.unmapped_uid,
		.health_interval_ms = environment->health_interval_ms,
	};
	struct child child = { "server" };
	struct server *server = NULL;
	pid_t pid = begin_child(&child, keep, ARRAY_SIZE(keep));

	if (pid != 0)
		return pid;
	drop(&child, &environment->accounts, &environment->accounts.server, &(struct privileges){ 0 });
	/* It reads the stored history here. From then on it can open no file. */
	require(&child, server_new(&setup, &server), "start");
	confine(&child, FILES_NONE, syscalls);
	end_child(&child, server_run(server));
}

pid_t spawn_archiver(const struct environment *environment, int fd)
{
	static const char *const syscalls[] = { "fsync",     "fdatasync", "renameat",
		                                "renameat2", "unlinkat",  NULL };
	const int keep[] = { fd, environment->history.fd };
	struct child child = { "archiver" };
	pid_t pid = begin_child(&child, keep, ARRAY_SIZE(keep));

	if (pid != 0)
		return pid;
	drop(&child, &environment->accounts, &environment->accounts.server, &(struct privileges){ 0 });
	confine(&child, FILES_WRITE, syscalls);
	end_child(&child, archiver_run(fd, environment->history.fd));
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

pid_t spawn_worker(const struct environment *environment, const struct role *role, int fd)
{
	const int keep[] = { fd, environment->root_fd, environment->data_fd };
	struct worker_setup setup = { .role = role, .link_fd = fd };
	struct privileges privileges = role->privileges;
	struct child child = { role->name };
	pid_t pid;

	role_context_fill(environment, role, &setup.context);
	pid = begin_child(&child, keep, ARRAY_SIZE(keep));
	if (pid != 0)
		return pid;
	setup.uevent_fd = role_needs_uevents(role) ? uevent_open() : -1;
	if (role->prepare)
		setup.shared = role->prepare(&setup.context, &privileges);
	drop(&child, &environment->accounts, &environment->accounts.worker, &privileges);
	confine(&child, privileges.writes_files ? FILES_WRITE : FILES_READ, privileges.syscalls);
	end_child(&child, worker_run(&setup));
}

pid_t spawn_cleaner(const struct environment *environment, const struct role *role)
{
	const int keep[] = { environment->root_fd, environment->data_fd };
	struct child child = { "clean-up" };
	struct role_context context;
	pid_t pid;

	role_context_fill(environment, role, &context);
	pid = begin_child(&child, keep, ARRAY_SIZE(keep));
	if (pid != 0)
		return pid;
	alarm(CLEANER_SECONDS_MAX);
	role->clean_up(&context);
	end_child(&child, 0);
}
