#include "sources/system/lines.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/*
 * The kernel hands a table over a page at a time, and fills each page until the next record does not fit.
 * A read that leaves room for any record is therefore the last, and the read that would say so is saved.
 */
#define SHORT_READ 3072

int lines_read(int fd, bool (*take)(const char *line, void *userdata), void *userdata)
{
	char buffer[LINES_BUFFER_SIZE];
	bool skipping = false;
	size_t kept = 0;

	for (off_t offset = 0;;) {
		size_t room = sizeof(buffer) - 1 - kept;
		ssize_t length = pread(fd, buffer + kept, room, offset);
		char *line = buffer, *end, *newline;

		if (length < 0)
			return -errno;
		offset += length;
		end = buffer + kept + length;
		for (; (newline = memchr(line, '\n', end - line)); line = newline + 1, skipping = false) {
			*newline = '\0';
			if (!skipping && !take(line, userdata))
				return 0;
		}
		kept = end - line;
		if (length < SHORT_READ && (size_t)length < room) {
			*end = '\0';
			if (kept > 0 && !skipping)
				take(line, userdata);
			return 0;
		}
		if (kept == sizeof(buffer) - 1) {
			skipping = true;
			kept = 0;
		}
		memmove(buffer, line, kept);
	}
}
