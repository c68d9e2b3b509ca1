#include "sources/workloads/tree.h"

#include "base/file.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#define EVENT_READS_MAX 256 /* in one second; the rest waits, or overflows */

static uint64_t key_of(const char *cgroup)
{
	return map_hash(cgroup, strlen(cgroup));
}

struct node *tree_find(const struct tree *tree, const char *cgroup)
{
	struct node *node = map_get(&tree->by_cgroup, key_of(cgroup));

	return node && strcmp(node->cgroup, cgroup) == 0 ? node : NULL;
}

int tree_open_directory(const struct tree *tree, const struct node *node)
{
	return file_open(tree->mount_fd, O_PATH | O_DIRECTORY, ".%s", node->cgroup);
}

/* Returns NULL for a cgroup that counts towards its parent. */
static struct node *add(struct tree *tree, struct node *parent, const char *cgroup)
{
	struct workload workload;
	struct node *node;

	workload_of(cgroup, &workload);
	if (strcmp(workload.cgroup, cgroup) != 0)
		return NULL;
	node = tree->by_cgroup.count < tree->max && !map_get(&tree->by_cgroup, key_of(cgroup))
	               ? calloc(1, sizeof(*node) + strlen(cgroup) + 1)
	               : NULL;
	if (!node || !(node->name = strdup(workload.name)) ||
	    map_put(&tree->by_cgroup, key_of(cgroup), node) < 0) {
		free(node ? node->name : NULL);
		free(node);
		tree->refused++;
		return NULL;
	}
	memcpy(node->cgroup, cgroup, strlen(cgroup) + 1);
	node->cpu_fd = node->watch = -1;
	node->reading =
		(struct cgroup_reading){ .memory_bytes = NAN, .memory_limit_bytes = NAN, .cpu_limit = NAN };
	node->uid = workload.kind == KIND_CGROUP || workload.kind == KIND_JOB ? NAN : 0;
	node->processes = NAN;
	node->user = workload.user == WORKLOAD_NO_USER && parent ? parent->user : workload.user;
	node->registry = workload.registry;
	node->kind = workload.kind;
	node->branch = workload.branch;
	node->parent = parent;
	if (parent)
		LIST_INSERT_HEAD(&parent->children, node, sibling);
	return node;
}

static const char *child_path(const struct node *parent, const char *name, char ret[static PATH_MAX])
{
	snprintf(ret, PATH_MAX, "%s/%s", parent->parent ? parent->cgroup : "", name);
	return ret;
}

static void notice(struct tree *tree, struct node *parent, const char *name, bool born)
{
	char cgroup[PATH_MAX];
	struct node *node = tree_find(tree, child_path(parent, name, cgroup)) ?: add(tree, parent, cgroup);

	if (node && !node->present) {
		node->present = true;
		node->born = born;
	}
}

static void detach(struct tree *tree, struct node *node)
{
	/* A watch would keep the removed directory's inode alive. */
	if (node->watch >= 0 && map_get(&tree->by_watch, node->watch) == node) {
		map_remove(&tree->by_watch, node->watch);
		inotify_rm_watch(tree->inotify_fd, node->watch);
	}
	close_fd(&node->cpu_fd);
	node->watch = -1;
	node->attached = false;
}

void tree_lose(struct tree *tree, struct node *node)
{
	FOREACH_CHILD(child, node)
		tree_lose(tree, child);
	detach(tree, node);
	node->present = false;
	node->lost = true;
}

void tree_remove(struct tree *tree, struct node *node)
{
	FOREACH_CHILD(child, node)
		tree_remove(tree, child);
	detach(tree, node);
	if (node->parent)
		LIST_REMOVE(node, sibling);
	map_remove(&tree->by_cgroup, key_of(node->cgroup));
	free(node->name);
	free(node);
}

static void attach(struct tree *tree, struct node *node)
{
	AUTO_CLOSE int dir_fd = tree_open_directory(tree, node);
	char path[PATH_MAX];
	struct stat status;

	if (dir_fd < 0) {
		tree_lose(tree, node);
		return;
	}
	if (node->branch && node->parent && node->user == WORKLOAD_NO_USER && fstat(dir_fd, &status) == 0 &&
	    status.st_uid != 0)
		node->user = status.st_uid;
	snprintf(path, sizeof(path), "%s%s", tree->mount_path, node->cgroup);
	node->watch = inotify_add_watch(tree->inotify_fd, path,
	                                IN_MODIFY | (node->branch ? IN_CREATE | IN_DELETE | IN_MOVE : 0));
	if (node->watch >= 0 && map_put(&tree->by_watch, node->watch, node) < 0)
		node->watch = -1;
	node->cpu_fd = file_open(dir_fd, O_RDONLY, "cpu.stat");
	node->attached = node->changed = node->unlisted = true;
}

static void list_children(struct tree *tree, struct node *node)
{
	AUTO(closedir) DIR *dir = file_list(tree->mount_fd, ".%s", node->cgroup);

	FOREACH_CHILD(child, node)
		if (child->present && !file_exists(tree->mount_fd, ".%s", child->cgroup))
			tree_lose(tree, child);
	/* FOREACH_DIRENT would skip a cgroup whose name starts with a dot. */
	for (const struct dirent *entry; dir && (entry = readdir(dir));)
		if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
		    strcmp(entry->d_name, "..") != 0)
			notice(tree, node, entry->d_name, node->born);
}

void tree_visit(struct tree *tree, struct node *node)
{
	if (node->present && !node->attached)
		attach(tree, node);
	if (node->present && node->branch && (node->unlisted || node->watch < 0))
		list_children(tree, node);
	node->unlisted = false;
}

void tree_distrust(struct tree *tree)
{
	struct node *node;

	tree->refused = 0;
	for (size_t cursor = 0; (node = map_next(&tree->by_cgroup, &cursor));)
		node->unlisted = true;
}

static void follow_event(struct tree *tree, const struct inotify_event *event)
{
	struct node *node = event->wd >= 0 ? map_get(&tree->by_watch, event->wd) : NULL, *child;
	char cgroup[PATH_MAX];

	if (event->mask & IN_Q_OVERFLOW)
		tree_distrust(tree);
	else if (node && !(event->mask & IN_ISDIR))
		node->changed = true;
	else if (node && event->mask & (IN_CREATE | IN_MOVED_TO))
		notice(tree, node, event->name, event->mask & IN_CREATE);
	else if (node && event->mask & (IN_DELETE | IN_MOVED_FROM) &&
	         (child = tree_find(tree, child_path(node, event->name, cgroup))))
		tree_lose(tree, child);
}

void tree_follow_events(struct tree *tree)
{
	_Alignas(struct inotify_event) char events[8192];
	ssize_t size;

	for (int i = 0; i < EVENT_READS_MAX && (size = read(tree->inotify_fd, events, sizeof(events))) > 0;
	     i++)
		for (const char *at = events; at < events + size;) {
			const struct inotify_event *event = (const struct inotify_event *)at;

			follow_event(tree, event);
			at += sizeof(*event) + event->len;
		}
}

int tree_open(struct tree *tree, int root_fd, const char *sysroot, const char *mount, size_t max)
{
	*tree = (struct tree){ root_fd, file_open(root_fd, O_PATH | O_DIRECTORY, "%s", mount), .max = max };
	/* Where the user's limit refuses an instance or a watch, branches are listed every second. */
	tree->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (tree->mount_fd < 0)
		return tree->mount_fd;
	if (asprintf(&tree->mount_path, "%s/%s", sysroot, mount) < 0) {
		tree->mount_path = NULL;
		return -ENOMEM;
	}
	tree->root = add(tree, NULL, "/");
	if (!tree->root)
		return -ENOMEM;
	tree->root->present = true;
	return 0;
}

void tree_close(struct tree *tree)
{
	if (tree->root)
		tree_remove(tree, tree->root);
	map_clear(&tree->by_cgroup, NULL);
	map_clear(&tree->by_watch, NULL);
	close_fd(&tree->inotify_fd);
	close_fd(&tree->mount_fd);
	free(tree->mount_path);
}
