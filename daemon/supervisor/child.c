#include "supervisor/child.h"

#include "archive/archiver.h"
#include "base/file.h"
#include "base/log.h"
#include "common/tables/list.h"
#include "server/server.h"
#include "supervisor/filter.h"
#include "supervisor/sandbox.h"
#include "worker/uevent.h"
#include "worker/worker.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define CLEANER_SECONDS_MAX 20

#ifdef WITH_GCOV
void __gcov_dump(void);
#endif

struct child {
	struct child_setup setup;
	pid_t supervisor_pid;
};

static _Noreturn void end(const struct child *child, int result)
{
	if (result < 0)
		log_error("the %s process cannot go on: %s", child_name(&child->setup), strerror(-result));
#ifdef WITH_GCOV
	__gcov_dump();
#endif
	_exit(result < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}

static void require(const struct child *child, int result, const char *what)
{
	if (result >= 0)
		return;
	log_error("the %s process cannot %s", child_name(&child->setup), what);
	end(child, result);
}

static void drop(const struct child *child, const struct account *account,
                 const struct privileges *privileges)
{
	require(child, sandbox_drop(child->setup.accounts.switchable ? account : NULL, privileges),
	        "give up its privileges");
	/* Only now, since a change of user clears this. */
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (getppid() != child->supervisor_pid)
		end(child, 0);
}

static void confine(const struct child *child, const struct privileges *privileges, bool opens_files)
{
	require(child, filter_install(privileges, opens_files), "install its seccomp filter");
	malloc_trim(0);
}

static int run_server(const struct child *child)
{
	static const char *const syscalls[] = { "accept4", "getsockopt", "recvmsg", NULL };
	const struct privileges privileges = { .syscalls = syscalls };
	const struct child_setup *given = &child->setup;
	struct server_setup setup = {
		.tables = tables,
		.settings = &given->server.settings,
		.control_fd = given->fds[CHILD_FD_LINK],
		.main_fd = given->fds[CHILD_FD_MAIN],
		.container_fd = given->fds[CHILD_FD_CONTAINER],
		.history = given->server.history,
		.admin_uid = geteuid(),
		.unmapped_uid = given->accounts.unmapped_uid,
		.health_interval_ms = given->server.health_interval_ms,
	};
	struct server *server = NULL;

	drop(child, &given->accounts.server, &privileges);
	/* It reads the stored history here. From then on it can open no file. */
	require(child, server_new(&setup, &server), "start");
	confine(child, &privileges, false);
	return server_run(server);
}

static int run_archiver(const struct child *child)
{
	static const char *const syscalls[] = { "fsync",     "fdatasync", "renameat",
		                                "renameat2", "unlinkat",  NULL };
	const struct privileges privileges = { .syscalls = syscalls, .writes_files = true };

	drop(child, &child->setup.accounts.server, &privileges);
	confine(child, &privileges, true);
	return archiver_run(child->setup.fds[CHILD_FD_LINK], child->setup.fds[CHILD_FD_HISTORY]);
}

static struct role_context context_of(const struct child *child)
{
	const struct child_setup *setup = &child->setup;
	struct role_context context = {
		.root_fd = setup->fds[CHILD_FD_ROOT],
		.sysroot = setup->role.sysroot,
		.data_fd = setup->fds[CHILD_FD_DATA],
		.supervisor_pid = child->supervisor_pid,
	};

	for (size_t i = 0; i < ROLE_SAMPLERS_MAX; i++)
		context.settings[i] = setup->role.enabled[i] ? setup->role.settings[i] : NULL;
	return context;
}

static int run_worker(const struct child *child)
{
	const struct role *role = registry_role(child->setup.role.index);
	struct privileges privileges = role->privileges;
	struct worker_setup setup = {
		.role = role,
		.context = context_of(child),
		.link_fd = child->setup.fds[CHILD_FD_LINK],
		.uevent_fd = role_needs_uevents(role) ? uevent_open() : -1,
	};

	if (role->prepare)
		setup.shared = role->prepare(&setup.context, &privileges);
	drop(child, &child->setup.accounts.worker, &privileges);
	confine(child, &privileges, true);
	return worker_run(&setup);
}

/* It stays root, who owns what it removes, and may mount tracefs for itself. It outlives the supervisor. */
static int run_cleaner(const struct child *child)
{
	static const char *const syscalls[] = { "unlinkat", "fsopen", "fsconfig", "fsmount", NULL };
	const struct privileges privileges = {
		.capabilities = CAPABILITY(CAP_DAC_OVERRIDE) | CAPABILITY(CAP_SYS_ADMIN),
		.syscalls = syscalls,
	};
	const struct role *role = registry_role(child->setup.role.index);
	const struct role_context context = context_of(child);

	alarm(CLEANER_SECONDS_MAX);
	require(child, sandbox_drop(NULL, &privileges), "give up its privileges");
	confine(child, &privileges, true);
	role->clean_up(&context);
	return 0;
}

const char *child_name(const struct child_setup *setup)
{
	const struct role *role;

	if (setup->kind == CHILD_KIND_SERVER)
		return "server";
	if (setup->kind == CHILD_KIND_ARCHIVER)
		return "archiver";
	role = registry_role(setup->role.index);
	if (role && setup->kind == CHILD_KIND_WORKER)
		return role->name;
	return role && role->clean_up && setup->kind == CHILD_KIND_CLEANER ? "clean-up" : NULL;
}

/* The sender must have been this same user, so that the setup asks for nothing that it could not do. */
static int receive_setup(const char *socket_number, struct child *ret)
{
	socklen_t size = sizeof(struct ucred);
	AUTO_CLOSE int fd = -1;
	struct ucred sender;
	uint64_t number;

	if (parse_u64(socket_number, &number) < 0 || number > INT_MAX ||
	    getsockopt((int)number, SOL_SOCKET, SO_PEERCRED, &sender, &size) < 0 || sender.uid != geteuid())
		return -EPERM;
	fd = (int)number;
	if (recv(fd, &ret->setup, sizeof(ret->setup), MSG_DONTWAIT | MSG_TRUNC) != sizeof(ret->setup) ||
	    !child_name(&ret->setup))
		return -EBADMSG;
	ret->supervisor_pid = sender.pid;
	return 0;
}

int child_main(const char *socket_number)
{
	static int (*const run[CHILD_KIND_COUNT])(const struct child *) = {
		[CHILD_KIND_SERVER] = run_server,
		[CHILD_KIND_ARCHIVER] = run_archiver,
		[CHILD_KIND_WORKER] = run_worker,
		[CHILD_KIND_CLEANER] = run_cleaner,
	};
	struct child child;
	char title[16];

	if (receive_setup(socket_number, &child) < 0) {
		log_error("%s is only for the processes that hwmond starts itself", CHILD_OPTION);
		return EXIT_USAGE;
	}
	snprintf(title, sizeof(title), "hwmond-%s", child_name(&child.setup));
	prctl(PR_SET_NAME, title);
	log_open(child_name(&child.setup));
	for (size_t i = 0; i < CHILD_FD_COUNT; i++)
		if (child.setup.fds[i] >= 0)
			fcntl(child.setup.fds[i], F_SETFD, FD_CLOEXEC);
	/* Only history files are made, in a closed folder, and they must stay readable if the uid changes. */
	umask(022);
	end(&child, run[child.setup.kind](&child));
}
