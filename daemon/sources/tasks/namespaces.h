/*
 * Finds a process's pid namespaces. The kernel gives a namespace's inode number to the next one as soon as it
 * is gone, so each is named after the boot and the start of its first process.
 */
#pragma once

#include "base/map.h"
#include "model/place.h"
#include "sources/tasks/procfs.h"

struct namespaces {
	struct map firsts; /* by inode number. Since those are used again, old entries need no removal */
	uint64_t boot;
};

struct place {
	size_t depth;
	struct place_level levels[PLACE_DEPTH_MAX];
	int32_t first_pid;      /* of its innermost namespace, in hwmond's */
	const char *child_text; /* for a child of which nothing else is known */
	char text[];
};

void namespaces_init(struct namespaces *namespaces, const struct procfs *procfs);
void namespaces_done(struct namespaces *namespaces);

/* For a process whose status has a depth. NULL in any doubt. The caller frees it. */
struct place *namespaces_find_place(struct namespaces *namespaces, struct procfs *procfs,
                                    const struct thread_files *files, const struct proc_status *status);

/* The text for one of the process's threads. */
void place_format_thread(const struct place *place, const struct proc_status *thread,
                         char ret[static FIELD_TEXT_MAX]);
