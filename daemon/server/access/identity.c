#include "server/access/identity.h"

#include "base/clock.h"

#include <hwmond/cleanup.h>
#include <poll.h>
#include <sys/socket.h>

#define GROUPS_MAX 4096

/* Its number in asm-generic/socket.h, for older headers. */
#if !defined(SO_PEERPIDFD) && !defined(__hppa__) && !defined(__sparc__)
#define SO_PEERPIDFD 77
#endif

int identity_read(int fd, bool container, struct identity *ret)
{
	socklen_t size = sizeof(struct ucred), groups_size = 0;
	struct ucred credentials;
	gid_t *groups;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size) < 0)
		return -errno;
	/* Groups that cannot be read are groups that the caller does not have. */
	getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &groups_size);
	if (groups_size > GROUPS_MAX * sizeof(gid_t))
		groups_size = 0;
	groups = malloc(groups_size + sizeof(gid_t));
	if (!groups)
		return -ENOMEM;
	if (groups_size > 0 && getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups + 1, &groups_size) < 0)
		groups_size = 0;
	groups[0] = credentials.gid;
	*ret = (struct identity){ credentials.uid, container,       1 + groups_size / sizeof(gid_t),
		                  groups,          credentials.pid, clock_now_ns(CLOCK_BOOTTIME) };
	return 0;
}

void identity_destroy(struct identity *identity)
{
	free(identity->groups);
	free(identity->place);
}

bool identity_has_ended(int fd)
{
	AUTO_CLOSE int pidfd = -1;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERPIDFD, &pidfd, &(socklen_t){ sizeof(pidfd) }) < 0)
		return errno != ENOPROTOOPT;
	return poll(&(struct pollfd){ pidfd, POLLIN }, 1, 0) != 0;
}
