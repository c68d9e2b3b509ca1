#include "server/transport/listener.h"

#include "base/log.h"
#include "server/transport/rpc.h"

#include <fcntl.h>
#include <sys/socket.h>

static void refuse(struct listener *listener, int fd, const char *message)
{
	struct json_out out = { 0 };
	char unread[4096];

	listener->refused++;
	rpc_write_error(&out, NULL, ERROR_LIMIT, message);
	json_append(&out, "\n", 1);
	send(fd, out.data, out.size, MSG_DONTWAIT | MSG_NOSIGNAL);
	json_out_free(&out);
	/* Closing with a request unread would reach the client as a reset. */
	recv(fd, unread, sizeof(unread), MSG_DONTWAIT);
}

/* A connection that cannot be accepted would stay in the backlog, and wake the loop without end. */
static void refuse_without_descriptors(struct listener *listener, int listen_fd)
{
	int fd;

	close_fd(&listener->spare_fd);
	fd = accept4(listen_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	if (fd >= 0)
		refuse(listener, fd, "the server is out of descriptors; try again later");
	else if (errno != EAGAIN)
		sd_event_source_set_enabled(listener->io, SD_EVENT_OFF);
	close_fd(&fd);
	listener->spare_fd = fcntl(listen_fd, F_DUPFD_CLOEXEC, 0);
	log_warning("the server is out of descriptors, and turns clients away");
}

static int on_connect(sd_event_source *source, int listen_fd, uint32_t events, void *user)
{
	AUTO_CLOSE int fd = accept4(listen_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	struct listener *listener = user;
	const char *objection;

	if (fd < 0 && (errno == EMFILE || errno == ENFILE))
		refuse_without_descriptors(listener, listen_fd);
	else if (fd >= 0 && (objection = listener->admit(listener, &fd)))
		refuse(listener, fd, objection);
	return 0;
}

int listener_start(struct listener *listener, sd_event *event, int fd)
{
	int r;

	fcntl(fd, F_SETFL, O_NONBLOCK);
	r = sd_event_add_io(event, &listener->io, fd, EPOLLIN, on_connect, listener);
	if (r < 0)
		return r;
	listener->spare_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return sd_event_source_set_io_fd_own(listener->io, true);
}

void listener_resume(struct listener *listener)
{
	if (listener->io)
		sd_event_source_set_enabled(listener->io, SD_EVENT_ON);
}

void listener_stop(struct listener *listener)
{
	if (!listener->io)
		return;
	listener->io = sd_event_source_disable_unref(listener->io);
	close_fd(&listener->spare_fd);
}
