/* The listening sockets: passed by systemd, or made here. */
#pragma once

#include "settings/settings.h"

struct listener {
	int fd;                     /* negative if there is none */
	char path[SOCKET_PATH_MAX]; /* set if it was made here, and so is ours to remove */
};

struct listeners {
	struct listener main, container;
};

/* `socket_path` is --socket or NULL, and `container_path` may be empty. Logs its failure. */
int listeners_open(struct listeners *listeners, const char *socket_path, const char *container_path);

/* The directories stay, since a container may have one mounted. */
void listeners_close(struct listeners *listeners);
