/* Rereads a /proc table line by line, in constant memory however long the table is. */
#pragma once

#include <stdbool.h>

#define LINES_BUFFER_SIZE 16384

/*
 * Calls `take` with each line from the start of the file, terminated and without its newline, until it
 * returns false. Lines that do not fit the buffer are skipped. Returns 0 or a negative errno.
 */
int lines_read(int fd, bool (*take)(const char *line, void *userdata), void *userdata);
