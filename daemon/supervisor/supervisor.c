#include "supervisor/supervisor.h"

#include "base/log.h"
#include "base/loop.h"
#include "sources/registry.h"
#include "supervisor/notify.h"

#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>

#define BACK_OFF_MIN_MS 100
#define BACK_OFF_MAX_MS 30000
#define STEADY_MS 10000 /* a process that lived this long starts its back-off afresh */
#define WORKER_STOP_MS 3000
#define SAVING_STOP_MS 60000 /* the server and the archiver save the history first */
#define ABANDON_MS 5000      /* a process can be stuck in a driver beyond SIGKILL */
#define SERVER_STARTS_MAX 5  /* without one sign of health */

enum {
	CHILD_SERVER,
	CHILD_ARCHIVER,
	CHILD_FIRST_WORKER
};

struct child {
	const char *name;
	const struct role *role; /* for a worker */
	bool wanted;
	bool stale; /* to be replaced */
	bool dirty; /* the role's clean_up is due */
	pid_t pid, cleaner_pid;
	int signal_sent;
	int64_t started_ms, back_off_ms;
	int64_t due_ms; /* while it runs: of the next, harder signal. Else: of its start */
};

struct supervisor {
	struct environment *environment;
	const struct settings_origin *origin;
	struct child children[CHILD_FIRST_WORKER + ROLES_MAX];
	size_t child_count;
	int control_fd;
	sd_event *event;
	sd_event_source *timer, *control;
	struct health health;
	unsigned unhealthy_starts;
	bool stopping, settings_refused;
	int result;
};

#define FOREACH_CHILD(child, supervisor)                                                                     \
	for (struct child * (child) = (supervisor)->children;                                                \
	     (child) < (supervisor)->children + (supervisor)->child_count; (child)++)

static void reconcile(struct supervisor *supervisor);

/* Never waits for the server. `fd` is passed along unless it is negative. */
static int tell_server(struct supervisor *supervisor, enum control_type type, const struct child *about,
                       int fd)
{
	struct control control = { .type = type, .settings = supervisor->environment->settings->general };
	_Alignas(struct cmsghdr) char space[CMSG_SPACE(sizeof(int))] = { 0 };
	struct msghdr message = { .msg_iov = &(struct iovec){ &control, sizeof(control) }, .msg_iovlen = 1 };

	if (about && about->role)
		control.role = about - supervisor->children - CHILD_FIRST_WORKER;
	if (fd >= 0) {
		struct cmsghdr *header = (struct cmsghdr *)space;

		*header = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(int)),
			                    .cmsg_level = SOL_SOCKET,
			                    .cmsg_type = SCM_RIGHTS };
		memcpy(CMSG_DATA(header), &fd, sizeof(int));
		message.msg_control = space;
		message.msg_controllen = sizeof(space);
	}
	return sendmsg(supervisor->control_fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

static void drop_control(struct supervisor *supervisor)
{
	supervisor->control = sd_event_source_disable_unref(supervisor->control);
	close_fd(&supervisor->control_fd);
}

static int on_health(sd_event_source *source, int fd, uint32_t events, void *user)
{
	struct supervisor *supervisor = user;

	/* Without room for ancillary data, the kernel discards any descriptor that comes along. */
	if (recv(fd, &supervisor->health, sizeof(supervisor->health), MSG_DONTWAIT | MSG_TRUNC) !=
	    sizeof(supervisor->health)) {
		drop_control(supervisor);
		return 0;
	}
	supervisor->unhealthy_starts = 0;
	if (!supervisor->stopping)
		notify_health(&supervisor->health, supervisor->settings_refused);
	for (size_t role = 0; CHILD_FIRST_WORKER + role < supervisor->child_count; role++) {
		struct child *child = &supervisor->children[CHILD_FIRST_WORKER + role];

		if ((supervisor->health.hung_roles >> role & 1) && child->pid && !child->stale &&
		    clock_monotonic_ms() - child->started_ms > STEADY_MS) {
			log_warning("the %s process hangs, so it is replaced", child->name);
			child->stale = true;
		}
	}
	reconcile(supervisor);
	return 0;
}

static pid_t start_process(struct supervisor *supervisor, struct child *child)
{
	bool archiver = child == &supervisor->children[CHILD_ARCHIVER];
	AUTO_CLOSE int ours = -1, theirs = -1;
	int pair[2], r;

	if (socketpair(AF_UNIX, (archiver ? SOCK_STREAM : SOCK_SEQPACKET) | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;
	ours = pair[0];
	theirs = pair[1];
	if (archiver || child->role) {
		r = tell_server(supervisor, archiver ? CONTROL_ATTACH_ARCHIVER : CONTROL_ATTACH_WORKER, child,
		                ours);
		if (r < 0)
			return r;
		return archiver ? spawn_archiver(supervisor->environment, theirs)
		                : spawn_worker(supervisor->environment, child->role, theirs);
	}
	drop_control(supervisor);
	r = sd_event_add_io(supervisor->event, &supervisor->control, ours, EPOLLIN, on_health, supervisor);
	if (r < 0)
		return r;
	supervisor->control_fd = take_fd(&ours);
	supervisor->unhealthy_starts++;
	return spawn_server(supervisor->environment, theirs);
}

static void back_off(struct child *child, int64_t now_ms)
{
	if (now_ms - child->started_ms >= STEADY_MS)
		child->back_off_ms = 0;
	child->back_off_ms = MIN(MAX(2 * child->back_off_ms, BACK_OFF_MIN_MS), BACK_OFF_MAX_MS);
	child->due_ms = now_ms + child->back_off_ms;
}

static void start(struct supervisor *supervisor, struct child *child, int64_t now_ms)
{
	pid_t pid = start_process(supervisor, child);

	child->started_ms = now_ms;
	child->stale = false;
	child->signal_sent = 0;
	child->pid = MAX(pid, 0);
	if (pid < 0) {
		back_off(child, now_ms);
		log_error("cannot start the %s process: %s", child->name, strerror(-pid));
	}
}

static void forget(struct child *child)
{
	child->pid = 0;
	child->due_ms = 0;
	child->dirty = child->role && child->role->clean_up;
}

static void escalate(struct supervisor *supervisor, struct child *child, int64_t now_ms)
{
	if (child->signal_sent && now_ms < child->due_ms)
		return;
	if (child->signal_sent == SIGKILL) {
		log_error("the %s process (%d) is stuck in the kernel, and is left behind", child->name,
		          child->pid);
		forget(child);
		return;
	}
	if (!child->signal_sent && child->role)
		tell_server(supervisor, CONTROL_WORKER_ENDING, child, -1);
	child->due_ms = now_ms + (child->signal_sent ? ABANDON_MS
	                          : child->role      ? WORKER_STOP_MS
	                                             : SAVING_STOP_MS);
	child->signal_sent = child->signal_sent ? SIGKILL : SIGTERM;
	kill(child->pid, child->signal_sent);
	kill(child->pid, SIGCONT);
}

/* Moves one child towards what is wanted. Returns when it needs another look, or INT64_MAX. */
static int64_t advance(struct supervisor *supervisor, struct child *child, int64_t now_ms)
{
	bool has_server =
		child == &supervisor->children[CHILD_SERVER] || supervisor->children[CHILD_SERVER].pid;
	bool wanted = child->wanted && has_server && !supervisor->stopping;

	if (child->pid && (!wanted || child->stale || child->signal_sent))
		escalate(supervisor, child, now_ms);
	/* Cleaning up is safe beside a live worker, and can be slow, so the next worker does not wait for it.
	 */
	if (child->dirty && !child->cleaner_pid) {
		pid_t pid = spawn_cleaner(supervisor->environment, child->role);

		child->cleaner_pid = MAX(pid, 0);
		child->dirty = false;
	}
	if (child->pid)
		return child->signal_sent ? child->due_ms : INT64_MAX;
	if (!wanted)
		return INT64_MAX;
	if (now_ms >= child->due_ms)
		start(supervisor, child, now_ms);
	return child->pid ? INT64_MAX : child->due_ms;
}

static void reconcile(struct supervisor *supervisor)
{
	int64_t now_ms = clock_monotonic_ms(), due_ms = INT64_MAX;
	bool any_left = false;

	FOREACH_CHILD(child, supervisor) {
		int64_t child_due_ms = advance(supervisor, child, now_ms);

		due_ms = MIN(due_ms, child_due_ms);
		any_left |= child->pid || child->cleaner_pid;
	}
	loop_set_timer(supervisor->timer, due_ms == INT64_MAX ? INT64_MAX : due_ms * NS_PER_MS);
	if (supervisor->stopping && !any_left)
		sd_event_exit(supervisor->event, 0);
}

static int on_timer(sd_event_source *source, uint64_t usec, void *user)
{
	reconcile(user);
	return 0;
}

static void stop(struct supervisor *supervisor)
{
	supervisor->stopping = true;
	sd_notify(false, "STOPPING=1");
	listeners_close(&supervisor->environment->listeners);
}

static void note_end(struct supervisor *supervisor, struct child *child, int status)
{
	forget(child);
	if (child->signal_sent || supervisor->stopping)
		return;
	back_off(child, clock_monotonic_ms());
	log_warning("the %s process ended (%s); it starts again in %.1f s", child->name,
	            WIFSIGNALED(status)   ? strsignal(WTERMSIG(status))
	            : WEXITSTATUS(status) ? "failed"
	                                  : "exited",
	            (double)child->back_off_ms / 1000);
	if (supervisor->unhealthy_starts >= SERVER_STARTS_MAX &&
	    child == &supervisor->children[CHILD_SERVER]) {
		log_error("the server cannot start, so hwmond gives up");
		supervisor->result = -ECHILD;
		stop(supervisor);
	}
}

static void reap(struct supervisor *supervisor)
{
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
		FOREACH_CHILD(child, supervisor) {
			if (pid == child->cleaner_pid)
				child->cleaner_pid = 0;
			else if (pid == child->pid)
				note_end(supervisor, child, status);
		}
}

static bool role_is_wanted(const struct environment *environment, const struct role *role)
{
	struct role_context context;
	bool any_enabled = false;

	role_context_fill(environment, role, &context);
	for (size_t i = 0; i < ROLE_SAMPLERS_MAX && role->samplers[i]; i++)
		any_enabled |= context.settings[i] || !role->samplers[i]->source;
	return any_enabled && (!role->wanted || role->wanted(&context));
}

static bool role_settings_differ(const struct role *role, const struct settings *a, const struct settings *b)
{
	for (size_t i = 0; i < ROLE_SAMPLERS_MAX && role->samplers[i]; i++) {
		int source = registry_source_index(role->samplers[i]->source);

		if (source >= 0 && (a->general.enabled[source] != b->general.enabled[source] ||
		                    memcmp(a->sources[source], b->sources[source], SOURCE_SETTINGS_MAX) != 0))
			return true;
	}
	return false;
}

static void adopt_settings(struct supervisor *supervisor, struct settings *fresh)
{
	struct environment *environment = supervisor->environment;
	AUTO_FREE struct settings *old = environment->settings;

	if (strcmp(old->general.container_socket, fresh->general.container_socket) != 0 ||
	    strcmp(old->general.history_directory, fresh->general.history_directory) != 0)
		log_warning("a new access.container_socket or history.directory takes effect at the next "
		            "restart");
	fresh->general.monitor_gid = accounts_group(fresh->general.monitor_group);
	environment->settings = fresh;
	/* A server that cannot be told must not go on with the old policy. */
	supervisor->children[CHILD_SERVER].stale |= tell_server(supervisor, CONTROL_SETTINGS, NULL, -1) < 0;
	FOREACH_CHILD(child, supervisor)
		if (child->role) {
			child->wanted = role_is_wanted(environment, child->role);
			child->stale |= role_settings_differ(child->role, old, fresh);
		}
	log_info("the new settings are in force");
}

static void reload(struct supervisor *supervisor)
{
	AUTO_FREE struct settings *fresh = malloc(sizeof(*fresh));
	struct settings_problem problem = { "out of memory" };

	notify_reloading();
	supervisor->settings_refused = !fresh || settings_load(supervisor->origin, fresh, &problem) < 0;
	if (supervisor->settings_refused)
		log_error("the old settings stay in force: %s", problem.text);
	else
		adopt_settings(supervisor, TAKE(fresh));
	notify_health(&supervisor->health, supervisor->settings_refused);
}

static int on_signal(sd_event_source *source, const struct signalfd_siginfo *info, void *user)
{
	struct supervisor *supervisor = user;

	if (info->ssi_signo == SIGCHLD)
		reap(supervisor);
	else if (info->ssi_signo != SIGHUP)
		stop(supervisor);
	else if (!supervisor->stopping)
		reload(supervisor);
	reconcile(supervisor);
	return 0;
}

static int add_event_sources(struct supervisor *supervisor)
{
	static const int signals[] = { SIGTERM, SIGINT, SIGHUP, SIGCHLD };
	int r = sd_event_new(&supervisor->event);
	sigset_t mask;

	sigemptyset(&mask);
	for (size_t i = 0; r >= 0 && i < ARRAY_SIZE(signals); i++) {
		sigaddset(&mask, signals[i]);
		sigprocmask(SIG_BLOCK, &mask, NULL);
		signal(signals[i], SIG_DFL);
		r = sd_event_add_signal(supervisor->event, NULL, signals[i], on_signal, supervisor);
	}
	return r < 0 ? r : loop_add_timer(supervisor->event, &supervisor->timer, on_timer, supervisor);
}

int supervisor_run(struct environment *environment, const struct settings_origin *origin)
{
	struct supervisor supervisor = {
		.environment = environment,
		.origin = origin,
		.children = { { "server", .wanted = true },
		              { "archiver", .wanted = environment->history.fd >= 0 } },
		.child_count = CHILD_FIRST_WORKER,
		.control_fd = -1,
	};
	int r = add_event_sources(&supervisor);

	for (const struct role *role; (role = registry_role(supervisor.child_count - CHILD_FIRST_WORKER));)
		supervisor.children[supervisor.child_count++] =
			(struct child){ role->name, role, .wanted = role_is_wanted(environment, role),
			                .dirty = role->clean_up != NULL };
	if (r >= 0) {
		reconcile(&supervisor);
		r = sd_event_loop(supervisor.event);
	}
	if (r < 0)
		log_error("the supervisor cannot go on: %s", strerror(-r));
	drop_control(&supervisor);
	sd_event_source_unref(supervisor.timer);
	sd_event_unref(supervisor.event);
	return r < 0 ? r : supervisor.result;
}
