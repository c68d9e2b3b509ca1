/* The cgroups at which workloads begin, and the branches above them. inotify says when they change. */
#pragma once

#include "common/workload.h"
#include "sources/workloads/files.h"

#include <sys/queue.h>

struct node {
	int cpu_fd; /* of cpu.stat, or -1 */
	struct cgroup_reading reading;

	bool present;  /* as far as the events have told */
	bool attached; /* it is open and watched */
	bool born;     /* it was made in this second, so its counters started at 0 */
	bool lost;     /* a cgroup of this path was removed in this second. It may have been made again */
	bool changed;  /* a file of it was written, or the kernel announced a change in one */
	bool unlisted; /* the list of its children may be wrong */
	int watch;
	uid_t user; /* to whom its path, or a branch above it that was delegated, gives it */

	/* For account.c */
	bool read, warm, split;
	uint32_t age, counted_age, count_every; /* in seconds */
	double growth[CGROUP_COUNTER_COUNT];    /* in this second, with that of its children */
	double own[CGROUP_COUNTER_COUNT];       /* without */
	double before[CGROUP_COUNTER_COUNT];    /* the growth of the second before */
	double owed[CGROUP_OOM_KILLS + 1];      /* never positive: by how much its children are ahead of it */
	double processes, uid;
	bool at_work; /* a job has more than its scheduler's helpers */

	/* For rows.c */
	bool listed, held_back;
	double unsent[CGROUP_COUNTER_COUNT];

	/* For names.c */
	enum workload_registry registry;
	uint8_t name_tries;
	char *name;

	enum workload_kind kind;
	bool branch;
	struct node *parent;
	LIST_HEAD(, node) children;
	LIST_ENTRY(node) sibling;
	char cgroup[];
};

struct tree {
	int root_fd;  /* of the machine */
	int mount_fd; /* of the hierarchy */
	char *mount_path;
	int inotify_fd;
	struct node *root;
	struct map by_cgroup, by_watch;
	size_t max;
	size_t refused; /* for lack of room, since all branches were last listed */
};

/* `mount` is relative to the machine's root. tree_close() is due even after a failure. */
int tree_open(struct tree *tree, int root_fd, const char *sysroot, const char *mount, size_t max);
void tree_close(struct tree *tree);

/* Takes in the events since the last call. */
void tree_follow_events(struct tree *tree);

/* Has every branch listed again. */
void tree_distrust(struct tree *tree);

/* Opens a node that is new, and lists a branch where that is due. It may turn out to be gone. */
void tree_visit(struct tree *tree, struct node *node);

/* Its cgroup is gone. It stays in the tree, with its children, until tree_remove(). */
void tree_lose(struct tree *tree, struct node *node);
void tree_remove(struct tree *tree, struct node *node);

struct node *tree_find(const struct tree *tree, const char *cgroup);

/* Returns a descriptor of its directory. */
int tree_open_directory(const struct tree *tree, const struct node *node);

#define FOREACH_CHILD(child, node)                                                                           \
	for (struct node * (child) = LIST_FIRST(&(node)->children), *next_;                                  \
	     (child) && (next_ = LIST_NEXT(child, sibling), true); (child) = next_)
