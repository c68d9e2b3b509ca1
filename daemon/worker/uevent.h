/*
 * The kernel's device events. sd-device listens to udev only, which a container or a small system may not
 * run.
 */
#pragma once

#include <stddef.h>

#define UEVENT_MAX 4096

/* Returns a non-blocking socket. */
int uevent_open(void);

/*
 * Takes one event and returns its subsystem, which points into `buffer`: "" for one that means nothing here,
 * and "*" if events were lost. NULL when there are no more. The buffer's last field is empty.
 */
const char *uevent_next(int fd, char buffer[static UEVENT_MAX]);

/* The same for an event that has been read. A NUL must follow its `size` bytes. */
const char *uevent_subsystem(const char *event, size_t size);
