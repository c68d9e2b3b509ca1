#include "mpi/next.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>

struct nth_object {
	unsigned to_skip;
	char path[PATH_MAX];
};

/* dlopen() must not be called from here, where the loader holds a lock. */
static int copy_path(struct dl_phdr_info *object, size_t size, void *context)
{
	struct nth_object *nth = context;

	if (nth->to_skip-- > 0)
		return 0;
	snprintf(nth->path, sizeof(nth->path), "%s", object->dlpi_name);
	return 1;
}

static bool is_ours(void *function)
{
	Dl_info theirs, ours;

	return dladdr(function, &theirs) && dladdr((void *)is_ours, &ours) &&
	       theirs.dli_fbase == ours.dli_fbase;
}

/* RTLD_NEXT misses a library that came with dlopen(RTLD_LOCAL), as it does for a module of Python. */
static void *find_in_any_object(const char *name)
{
	struct nth_object nth;

	for (unsigned i = 0; nth.to_skip = i, dl_iterate_phdr(copy_path, &nth); i++) {
		void *handle = *nth.path ? dlopen(nth.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
		void *function = handle ? dlsym(handle, name) : NULL;

		/* The handle stays open, so that the function stays where it is. */
		if (function && !is_ours(function))
			return function;
		if (handle)
			dlclose(handle);
	}
	return NULL;
}

void *next_find(const char *name)
{
	int saved_errno = errno;
	void *function = dlsym(RTLD_NEXT, name) ?: find_in_any_object(name);

	dlerror();
	errno = saved_errno;
	return function;
}
