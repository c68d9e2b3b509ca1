#include "supervisor/listeners.h"

#include "base/log.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>

#define DEFAULT_SOCKET "/run/hwmond/hwmond.sock"

static bool is_answered(const struct sockaddr_un *address)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	return connect(fd, address, sizeof(*address)) == 0 || errno != ECONNREFUSED;
}

/* Removes the socket of a daemon that was killed, giving its last processes a second to go. */
static int remove_stale(const struct sockaddr_un *address)
{
	struct stat st;

	if (lstat(address->sun_path, &st) < 0)
		return 0;
	if (!S_ISSOCK(st.st_mode))
		return -ENOTSOCK;
	for (int tries = 0; is_answered(address); tries++) {
		if (tries == 20)
			return -EADDRINUSE;
		usleep(50000);
	}
	return unlink(address->sun_path) < 0 ? -errno : 0;
}

/* Anyone may connect: the tier is settled by who they are. */
static int bind_for_everyone(int fd, const struct sockaddr_un *address)
{
	char directory[sizeof(address->sun_path)];
	mode_t old_mask = umask(0);
	int r;

	memcpy(directory, address->sun_path, sizeof(directory));
	for (char *slash = directory; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(directory, 0755);
		*slash = '/';
	}
	umask(0111);
	r = bind(fd, address, sizeof(*address)) < 0 || listen(fd, SOMAXCONN) < 0 ? -errno : 0;
	umask(old_mask);
	return r;
}

static const char *explain(int error)
{
	switch (error) {
	case -EADDRINUSE:
		return "another daemon answers there; stop it, or choose another path with --socket";
	case -ENOTSOCK:
		return "something that is not a socket is in the way";
	case -ENAMETOOLONG:
		return "a socket's path has 1 to 107 bytes";
	case -EACCES:
	case -ENOENT:
		return "its directory cannot be made or written to; start as root, or choose another path "
		       "with --socket";
	default:
		return strerror(-error);
	}
}

static int make(struct listener *listener, const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	int r = fd < 0 ? -errno : !*path || strlen(path) >= sizeof(address.sun_path) ? -ENAMETOOLONG : 0;

	if (r == 0) {
		memcpy(address.sun_path, path, strlen(path));
		r = remove_stale(&address);
	}
	if (r == 0)
		r = bind_for_everyone(fd, &address);
	if (r < 0) {
		log_error("cannot listen on %s: %s", path, explain(r));
		return r;
	}
	listener->fd = take_fd(&fd);
	memcpy(listener->path, address.sun_path, sizeof(listener->path));
	return 0;
}

static int adopt_passed(struct listeners *listeners)
{
	AUTO_FREE char **names = NULL;
	int count = sd_listen_fds_with_names(true, &names), r = 0;

	for (int i = 0; i < count; i++) {
		struct listener *listener =
			strcmp(names[i], "container") == 0 ? &listeners->container : &listeners->main;

		/* A second socket without the name must not get the main one's ceiling by accident. */
		if (listener->fd >= 0 ||
		    sd_is_socket_unix(SD_LISTEN_FDS_START + i, SOCK_STREAM, 1, NULL, 0) <= 0) {
			log_error("systemd passed the socket \"%s\", but hwmond takes one Unix stream "
			          "socket, and "
			          "one more with FileDescriptorName=container",
			          names[i]);
			r = -EINVAL;
		}
		listener->fd = SD_LISTEN_FDS_START + i;
		free(names[i]);
	}
	return r;
}

int listeners_open(struct listeners *listeners, const char *socket_path, const char *container_path)
{
	int r;

	*listeners = (struct listeners){ .main.fd = -1, .container.fd = -1 };
	r = adopt_passed(listeners);
	if (r == 0 && listeners->main.fd < 0)
		r = make(&listeners->main, socket_path ?: DEFAULT_SOCKET);
	if (r == 0 && listeners->container.fd < 0 && *container_path)
		r = make(&listeners->container, container_path);
	return r;
}

static void release(struct listener *listener)
{
	if (*listener->path)
		unlink(listener->path);
	listener->path[0] = '\0';
	close_fd(&listener->fd);
}

void listeners_close(struct listeners *listeners)
{
	release(&listeners->main);
	release(&listeners->container);
}
