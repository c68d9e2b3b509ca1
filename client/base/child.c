#include "base/child.h"

#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/report.h"

static int catch_signals(struct child *child, sigset_t *ret_before)
{
	static const int endings[] = { SIGINT, SIGQUIT, SIGTERM, SIGHUP };
	sigset_t caught;

	/* With SIGCHLD ignored, which is inherited, the kernel would throw the status away. */
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&caught);
	sigaddset(&caught, SIGCHLD);
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		struct sigaction action;

		/* What nohup ignores stays ignored. */
		if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(&caught, endings[i]);
	}
	*child = (struct child){ .fd = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK) };
	if (child->fd < 0)
		return report(EXIT_FAILURE, "cannot watch for signals: %s", strerror(errno));
	sigprocmask(SIG_BLOCK, &caught, ret_before);
	return 0;
}

int child_await_signal(struct child *child)
{
	return catch_signals(child, NULL);
}

int child_start(struct child *child, char **argv)
{
	posix_spawnattr_t attributes;
	sigset_t before;
	int r = catch_signals(child, &before);

	if (r != 0)
		return r;
	fflush(NULL);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawnattr_setsigmask(&attributes, &before);
	r = posix_spawnp(&child->pid, argv[0], NULL, &attributes, argv, environ);
	posix_spawnattr_destroy(&attributes);
	if (r == 0)
		return 0;
	close_fd(&child->fd);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return report(r == ENOENT ? 127 : 126, "cannot run %s: %s", argv[0], strerror(r));
}

bool child_ended(struct child *child, int timeout_ms)
{
	struct signalfd_siginfo received;
	int status;

	if (child->fd < 0)
		return true;
	poll(&(struct pollfd){ .fd = child->fd, .events = POLLIN }, 1, timeout_ms);
	while (child->fd >= 0 && read(child->fd, &received, sizeof(received)) == sizeof(received)) {
		if (received.ssi_signo == SIGCHLD)
			continue;
		if (child->pid == 0)
			close_fd(&child->fd);
		/* The terminal sends its signals to the whole group, so the command has those already. */
		else if (received.ssi_code != SI_KERNEL || received.ssi_signo == SIGHUP)
			kill(child->pid, (int)received.ssi_signo);
	}
	if (child->pid > 0 && wait4(child->pid, &status, WNOHANG, &child->usage) == child->pid) {
		child->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
		close_fd(&child->fd);
	}
	return child->fd < 0;
}
