#include "worker/uevent.h"

#include <hwmond/cleanup.h>
#include <linux/netlink.h>
#include <string.h>
#include <sys/socket.h>

int uevent_open(void)
{
	struct sockaddr_nl kernel_group = { .nl_family = AF_NETLINK, .nl_groups = 1 };
	AUTO_CLOSE int fd =
		socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_KOBJECT_UEVENT);

	if (fd < 0 || bind(fd, (struct sockaddr *)&kernel_group, sizeof(kernel_group)) < 0)
		return -errno;
	return take_fd(&fd);
}

const char *uevent_subsystem(const char *event, size_t size)
{
	for (const char *field = event; field < event + size; field += strlen(field) + 1) {
		const char *name;

		if (strncmp(field, "SUBSYSTEM=", strlen("SUBSYSTEM=")) != 0)
			continue;
		name = field + strlen("SUBSYSTEM=");
		/* From these, a change is an alarm or a new temperature, and some send one every second. */
		if (strncmp(event, "change@", strlen("change@")) == 0 &&
		    (strcmp(name, "thermal") == 0 || strcmp(name, "hwmon") == 0))
			return "";
		return name;
	}
	return "";
}

const char *uevent_next(int fd, char buffer[static UEVENT_MAX])
{
	struct sockaddr_nl sender = { 0 };
	socklen_t sender_size = sizeof(sender);
	ssize_t size = recvfrom(fd, buffer, UEVENT_MAX - 2, 0, (struct sockaddr *)&sender, &sender_size);

	if (size < 0 && errno != ENOBUFS)
		return NULL;
	if (size < 0 || sender.nl_pid != 0) {
		buffer[0] = '\0';
		return size < 0 ? "*" : "";
	}
	buffer[size] = buffer[size + 1] = '\0';
	return uevent_subsystem(buffer, size);
}
