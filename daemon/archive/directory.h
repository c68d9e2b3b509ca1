/* The folder that history is kept in. */
#pragma once

#include <sys/types.h>

struct archive_directory {
	int fd;    /* negative without one */
	int error; /* why there is none, or why it cannot be written; 0 if none is configured */
	char path[1040];
};

/*
 * Makes PARENT/history, gives it to `owner` and locks it. Root does nothing inside it, so whatever its owner
 * puts there cannot mislead root. A failure is logged and noted in *ret; the daemon runs without, or with one
 * that it only reads.
 */
void archive_directory_open(const char *parent, uid_t owner, struct archive_directory *ret);
