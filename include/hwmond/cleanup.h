/* Scoped ownership, shared by the daemon and the client. Not installed. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index, first) __attribute__((format(printf, format_index, first)))

/* DEFINE_CLEANUP(struct ring *, ring_free) makes `AUTO(ring_free) struct ring *ring = ...` work. */
#define AUTO(function) __attribute__((cleanup(function##_cleanup), unused))
#define DEFINE_CLEANUP(type, function)                                                                       \
	static inline __attribute__((unused)) void function##_cleanup(__typeof__(type) *pointer)             \
	{                                                                                                    \
		if (*pointer)                                                                                \
			function(*pointer);                                                                  \
	}

/* Closes *fd if it is open, marks it closed and keeps errno. */
static inline void close_fd(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

static inline void free_pointer(void *pointer)
{
	free(*(void **)pointer);
}

#define AUTO_CLOSE __attribute__((cleanup(close_fd), unused))
#define AUTO_FREE __attribute__((cleanup(free_pointer), unused))
DEFINE_CLEANUP(FILE *, fclose)
DEFINE_CLEANUP(DIR *, closedir)

/* These two move ownership out of a scoped variable. */
static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

#define TAKE(pointer)                                                                                        \
	({                                                                                                   \
		__typeof__(pointer) taken_ = (pointer);                                                      \
		(pointer) = NULL;                                                                            \
		taken_;                                                                                      \
	})
