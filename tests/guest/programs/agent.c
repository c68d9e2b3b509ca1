/*
 * The guest's end of the command channel; channel.py is the other end and describes the frames.
 * It is written in C because an interpreter takes seconds to start under emulation.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define JOBS_MAX 128
#define PAYLOAD_MAX 32768

enum kind {
	RUN,
	CONNECT,
	INPUT,
	INPUT_END,
	SIGNAL,
	CLOSE,
	STARTED,
	OUTPUT,
	ERRORS,
	END
};
enum {
	FD_OUTPUT,
	FD_ERRORS,
	FD_EXIT,
	FD_INPUT,
	FD_COUNT
};

struct frame {
	uint32_t job, kind, size;
	char payload[PAYLOAD_MAX + 1];
};
#define HEADER_SIZE (3 * sizeof(uint32_t))

/* A command, or with pid 0 a connection. The id of a free slot is 0. */
struct job {
	uint32_t id;
	pid_t pid;
	int fds[FD_COUNT];
};

struct agent {
	int port;
	struct job jobs[JOBS_MAX];
};

static bool write_all(int fd, const char *data, size_t size)
{
	for (ssize_t n; size > 0; data += n, size -= (size_t)n)
		if ((n = write(fd, data, size)) < 0)
			return false;
	return true;
}

static void read_all(int fd, char *data, size_t size)
{
	for (ssize_t n; size > 0; data += n, size -= (size_t)n)
		if ((n = read(fd, data, size)) <= 0)
			err(1, "cannot read from the host");
}

static void send_frame(struct agent *agent, const struct frame *frame)
{
	if (!write_all(agent->port, (const char *)frame, HEADER_SIZE + frame->size))
		err(1, "cannot write to the host");
}

static void send_number(struct agent *agent, uint32_t job, enum kind kind, int number)
{
	struct frame frame;

	frame.job = job;
	frame.kind = kind;
	frame.size = (uint32_t)snprintf(frame.payload, PAYLOAD_MAX, "%d", number);
	send_frame(agent, &frame);
}

static void close_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

/* Passes on one read of a stream, and returns whether there may be more. */
static bool forward(struct agent *agent, struct job *job, int stream)
{
	struct frame frame;
	ssize_t n = read(job->fds[stream], frame.payload, PAYLOAD_MAX);

	if (n <= 0) {
		if (n == 0 || errno != EAGAIN)
			close_fd(&job->fds[stream]);
		return false;
	}
	frame.job = job->id;
	frame.kind = stream == FD_OUTPUT ? OUTPUT : ERRORS;
	frame.size = (uint32_t)n;
	send_frame(agent, &frame);
	return true;
}

static void job_end(struct agent *agent, struct job *job, int status)
{
	send_number(agent, job->id, END, status);
	for (int i = 0; i < FD_COUNT; i++)
		close_fd(&job->fds[i]);
	job->id = 0;
}

/* The exit status, or the negated signal. */
static int reap(pid_t pid)
{
	int status;

	if (waitpid(pid, &status, 0) < 0)
		err(1, "waitpid");
	return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

static void become(const char *name)
{
	const struct passwd *user = getpwnam(name);

	if (!user || initgroups(name, user->pw_gid) < 0 || setgid(user->pw_gid) < 0 ||
	    setuid(user->pw_uid) < 0)
		err(126, "cannot become %s", name);
}

static void job_run(struct agent *agent, struct job *job, const char *user, const char *command)
{
	int input[2], output[2], errors[2];

	if (pipe2(input, O_CLOEXEC) < 0 || pipe2(output, O_CLOEXEC) < 0 || pipe2(errors, O_CLOEXEC) < 0 ||
	    (job->pid = fork()) < 0)
		err(1, "cannot start a command");
	if (job->pid == 0) {
		dup2(input[0], STDIN_FILENO);
		dup2(output[1], STDOUT_FILENO);
		dup2(errors[1], STDERR_FILENO);
		signal(SIGPIPE, SIG_DFL);
		setpgid(0, 0);
		become(user);
		execl("/bin/sh", "sh", "-c", command, NULL);
		err(127, "/bin/sh");
	}
	setpgid(job->pid, job->pid); /* Here too, or an early signal could miss the group. */
	close(input[0]);
	close(output[1]);
	close(errors[1]);
	fcntl(output[0], F_SETFL, O_NONBLOCK);
	fcntl(errors[0], F_SETFL, O_NONBLOCK);
	job->fds[FD_INPUT] = input[1];
	job->fds[FD_OUTPUT] = output[0];
	job->fds[FD_ERRORS] = errors[0];
	job->fds[FD_EXIT] = pidfd_open(job->pid, 0);
	send_number(agent, job->id, STARTED, job->pid);
}

/* A child connects, so that the peer sees that user's credentials. STARTED carries the errno. */
static void job_connect(struct agent *agent, struct job *job, const char *user, const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), error;
	pid_t pid = fd < 0 ? -1 : fork();

	if (pid < 0)
		err(1, "cannot start a connection");
	if (pid == 0) {
		snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
		become(user);
		_exit(connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ? errno : 0);
	}
	error = reap(pid);
	job->fds[FD_OUTPUT] = fd;
	job->fds[FD_INPUT] = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	send_number(agent, job->id, STARTED, error);
	if (error)
		job_end(agent, job, 0);
}

static struct job *job_find(struct agent *agent, uint32_t id)
{
	for (struct job *job = agent->jobs; job < agent->jobs + JOBS_MAX; job++)
		if (job->id == id)
			return job;
	return NULL;
}

static void job_start(struct agent *agent, const struct frame *frame)
{
	struct job *job = job_find(agent, 0);
	const char *user = frame->payload, *argument = user + strlen(user) + 1;

	if (!job)
		errx(1, "more than %d commands and connections at once", JOBS_MAX);
	*job = (struct job){ .id = frame->job, .fds = { -1, -1, -1, -1 } };
	if (frame->kind == RUN)
		job_run(agent, job, user, argument);
	else
		job_connect(agent, job, user, argument);
}

static void serve_host(struct agent *agent)
{
	struct frame frame;
	struct job *job;

	read_all(agent->port, (char *)&frame, HEADER_SIZE);
	if (frame.size > PAYLOAD_MAX)
		errx(1, "a frame of %u bytes", frame.size);
	read_all(agent->port, frame.payload, frame.size);
	frame.payload[frame.size] = '\0';
	job = job_find(agent, frame.job);

	if (frame.kind == RUN || frame.kind == CONNECT) {
		job_start(agent, &frame);
	} else if (!job) {
		return; /* It ended while the frame was on its way. */
	} else if (frame.kind == INPUT) {
		write_all(job->fds[FD_INPUT], frame.payload, frame.size);
	} else if (frame.kind == INPUT_END) {
		shutdown(job->fds[FD_INPUT], SHUT_WR);
		close_fd(&job->fds[FD_INPUT]);
	} else if (frame.kind == SIGNAL && job->pid) {
		kill(-job->pid, (int)strtol(frame.payload, NULL, 10));
	} else if (frame.kind == CLOSE && !job->pid) {
		job_end(agent, job, 0);
	}
}

static void serve_job(struct agent *agent, struct job *job, int which)
{
	if (which == FD_EXIT) {
		while (forward(agent, job, FD_OUTPUT) || forward(agent, job, FD_ERRORS))
			continue;
		job_end(agent, job, reap(job->pid));
	} else if (!forward(agent, job, which) && !job->pid) {
		job_end(agent, job, 0);
	}
}

static void serve_once(struct agent *agent)
{
	struct pollfd polls[1 + JOBS_MAX * FD_INPUT] = { { .fd = agent->port, .events = POLLIN } };
	struct pollfd *next = polls + 1;

	for (struct job *job = agent->jobs; job < agent->jobs + JOBS_MAX; job++)
		for (int i = 0; i < FD_INPUT; i++)
			*next++ = (struct pollfd){ .fd = job->id ? job->fds[i] : -1, .events = POLLIN };
	if (poll(polls, (nfds_t)(next - polls), -1) < 0)
		err(1, "poll");

	next = polls + 1;
	for (struct job *job = agent->jobs; job < agent->jobs + JOBS_MAX; job++)
		for (int i = 0; i < FD_INPUT; i++, next++)
			if (next->revents && job->id)
				serve_job(agent, job, i);
	if (polls[0].revents)
		serve_host(agent);
}

int main(void)
{
	struct agent agent = { 0 };
	glob_t ports;

	if (glob("/dev/vport*p1", 0, NULL, &ports) != 0)
		errx(1, "there is no virtio serial port");
	agent.port = open(ports.gl_pathv[0], O_RDWR | O_CLOEXEC);
	if (agent.port < 0)
		err(1, "%s", ports.gl_pathv[0]);
	globfree(&ports);
	signal(SIGPIPE, SIG_IGN);
	send_number(&agent, 0, STARTED, 0);
	for (;;)
		serve_once(&agent);
}
