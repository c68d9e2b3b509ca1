/* Finds the files that come with the programs, wherever they were built or installed. Not installed. */
#pragma once

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/*
 * Writes the first of two paths, both relative to the running program's folder, that exists: the place in
 * the build tree, then the place after installation. For example ("share", "../share/hwmond").
 */
static inline int path_beside_program(const char *built, const char *installed, char ret[static PATH_MAX])
{
	const char *candidates[] = { built, installed };
	char program[PATH_MAX];
	ssize_t length = readlink("/proc/self/exe", program, sizeof(program));
	const char *slash = length > 0 ? memrchr(program, '/', (size_t)length) : NULL;

	for (size_t i = 0; slash && i < 2; i++)
		if (snprintf(ret, PATH_MAX, "%.*s/%s", (int)(slash - program), program, candidates[i]) <
		            PATH_MAX &&
		    access(ret, F_OK) == 0)
			return 0;
	return -ENOENT;
}
