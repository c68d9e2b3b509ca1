/* A listening socket. It accepts clients, and turns them away in words when it must. */
#pragma once

#include <systemd/sd-event.h>

struct listener {
	/* Takes *fd and returns NULL, or returns what to tell the client. */
	const char *(*admit)(struct listener *listener, int *fd);
	void *user;
	sd_event_source *io;
	int spare_fd; /* given up for a moment, to turn a client away when descriptors have run out */
	uint64_t refused;
};

/* Takes ownership of the socket. `admit` and `user` are set already. */
int listener_start(struct listener *listener, sd_event *event, int fd);

/* A listener that could not even refuse a client rests until this is called. */
void listener_resume(struct listener *listener);
void listener_stop(struct listener *listener);
