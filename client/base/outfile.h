/* Files that a verb writes. */
#pragma once

#include <stdbool.h>

/*
 * Opens `path`, or standard output for "-". A new file is private, since it may hold more than other users
 * may ask the daemon. One that has content is replaced only with `force`. Returns a descriptor, or -1 after a
 * message.
 */
int outfile_open(const char *path, bool force);

/* Waits until the data is on the disk, where the file has one. Returns 0 or a negative errno. */
int outfile_sync(int fd);

/* Removes `path` if it is still the regular file behind `fd`. */
void outfile_discard(const char *path, int fd);
