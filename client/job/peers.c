#include "job/peers.h"

#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/report.h"

/* The leader may be between bind() and listen(), or have just left. */
#define MEETING_TRIES 500
#define MEETING_PAUSE_US 10000

struct peers {
	int listener, epoll;
	struct json_object *running; /* by pid, its descriptor */
	struct json_object *known;
	int count, handed_in;
};

/* An abstract socket leaves nothing behind, and belongs to one host even where /tmp is shared. */
static socklen_t make_address(const char *name, struct sockaddr_un *ret)
{
	uint64_t hash = 14695981039346656037u; /* FNV-1a */

	for (; *name; name++)
		hash = (hash ^ (unsigned char)*name) * 1099511628211u;
	*ret = (struct sockaddr_un){ AF_UNIX };
	return offsetof(struct sockaddr_un, sun_path) + 1 +
	       (socklen_t)sprintf(ret->sun_path + 1, "hwmonctl-record/1/%u/%016llx", geteuid(),
	                          (unsigned long long)hash);
}

/* Returns the pid at the other end, or -EPERM if that is another user's. */
static pid_t own_peer(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid() ? peer.pid
	                                                                                           : -EPERM;
}

static int watch(const struct peers *peers, int fd, pid_t pid)
{
	struct epoll_event event = { EPOLLIN, { .u64 = (uint64_t)pid << 32 | (uint32_t)fd } };

	return epoll_ctl(peers->epoll, EPOLL_CTL_ADD, fd, &event);
}

static int lead(int taken_fd, struct peers **ret)
{
	AUTO(peers_free) struct peers *peers = must(calloc(1, sizeof(*peers)));

	*peers = (struct peers){ taken_fd, epoll_create1(EPOLL_CLOEXEC), must(json_object_new_object()) };
	if (listen(taken_fd, SOMAXCONN) < 0 || watch(peers, taken_fd, 0) < 0)
		return -errno;
	*ret = TAKE(peers);
	return 1;
}

int peers_meet(const char *name, struct peers **ret_peers, int *ret_fd)
{
	struct sockaddr_un address;
	socklen_t size = make_address(name, &address);

	for (int i = 0; i < MEETING_TRIES; i++) {
		AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

		if (fd < 0)
			return -errno;
		if (bind(fd, (struct sockaddr *)&address, size) == 0)
			return lead(take_fd(&fd), ret_peers);
		if (connect(fd, (struct sockaddr *)&address, size) == 0) {
			if (own_peer(fd) < 0)
				return -EPERM;
			*ret_fd = take_fd(&fd);
			return 0;
		}
		usleep(MEETING_PAUSE_US);
	}
	return -ECONNREFUSED;
}

void peers_free(struct peers *peers)
{
	if (!peers)
		return;
	for (struct member peer = { 0 }; field_next(peers->running, &peer);)
		close(json_object_get_int(peer.value));
	json_object_put(peers->running);
	json_object_put(peers->known);
	close_fd(&peers->listener);
	close_fd(&peers->epoll);
	free(peers);
}

int peers_fd(const struct peers *peers)
{
	return peers ? peers->epoll : -1;
}

static bool welcome(struct peers *peers, const char *folder)
{
	AUTO_CLOSE int fd = accept4(peers->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	pid_t pid = own_peer(fd);
	char key[16];

	if (pid <= 0 || send(fd, folder, strlen(folder) + 1, MSG_NOSIGNAL) < 0 || watch(peers, fd, pid) < 0)
		return fd >= 0;
	snprintf(key, sizeof(key), "%d", pid);
	field_set(peers->running, key, must(json_object_new_int(take_fd(&fd))));
	peers->known = field_set_bool(peers->known, key, true);
	peers->count++;
	return true;
}

static void see_off(struct peers *peers, int fd, pid_t pid, struct peer_result *sum)
{
	struct peer_result result;
	char key[16];

	if (recv(fd, &result, sizeof(result), 0) == sizeof(result)) {
		usage_add(&sum->usage, result.usage);
		sum->status = sum->status ?: result.status;
		peers->handed_in++;
	}
	snprintf(key, sizeof(key), "%d", pid);
	json_object_object_del(peers->running, key);
	close(fd);
}

void peers_serve(struct peers *peers, const char *folder, struct peer_result *sum)
{
	for (struct epoll_event event; peers && epoll_wait(peers->epoll, &event, 1, 0) > 0;) {
		pid_t pid = (pid_t)(event.data.u64 >> 32);

		if (pid != 0)
			see_off(peers, (int)(uint32_t)event.data.u64, pid, sum);
		else if (!welcome(peers, folder ?: ""))
			/* Out of descriptors. Those who wait then learn that they are on their own. */
			close_fd(&peers->listener);
	}
}

struct json_object *peers_running(const struct peers *peers)
{
	return peers && json_object_object_length(peers->running) > 0 ? peers->running : NULL;
}

struct json_object *peers_known(const struct peers *peers)
{
	return peers ? peers->known : NULL;
}

int peers_count(const struct peers *peers, int *ret_silent)
{
	*ret_silent = peers ? peers->count - peers->handed_in : 0;
	return peers ? peers->count : 0;
}

bool peer_await_folder(int fd, char *folder, size_t size)
{
	ssize_t length = recv(fd, folder, size - 1, 0);

	folder[length > 0 ? length : 0] = '\0';
	return length > 0;
}

void peer_hand_in(int fd, struct peer_result result)
{
	send(fd, &result, sizeof(result), MSG_NOSIGNAL);
}
