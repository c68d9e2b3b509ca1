#include "sources/tasks/namespaces.h"

#include "base/file.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>

#define ANCESTORS_MAX 64

/* The first process of a namespace, which lasts exactly as long as the namespace has any. */
struct first {
	uint64_t boot, inode, start_ticks, pid;
};

void namespaces_init(struct namespaces *namespaces, const struct procfs *procfs)
{
	char boot_id[40] = "";

	file_read_text(procfs->fd, boot_id, sizeof(boot_id), "sys/kernel/random/boot_id");
	*namespaces = (struct namespaces){ .boot = map_hash(boot_id, strlen(boot_id)) };
}

void namespaces_done(struct namespaces *namespaces)
{
	map_clear(&namespaces->firsts, free);
}

static bool is_alive(struct procfs *procfs, const struct first *first)
{
	struct proc_stat stat;

	return procfs_find_stat(procfs, (int32_t)first->pid, &stat) == 0 &&
	       stat.start_ticks == first->start_ticks;
}

/* Only a process that entered from outside has no such ancestor. By then the first has been seen by itself.
 */
static int32_t find_first_ancestor(struct procfs *procfs, const struct proc_status *process, size_t level)
{
	struct proc_status status = *process;

	for (int i = 0; i < ANCESTORS_MAX && status.depth > level; i++) {
		if (status.depth == level + 1 && status.inner_ids[level] == 1)
			return status.pid;
		if (procfs_find_status(procfs, status.parent_pid, &status) < 0)
			break;
	}
	return 0;
}

static const struct first *find_first(struct namespaces *namespaces, struct procfs *procfs,
                                      const struct proc_status *status, size_t level, uint64_t inode)
{
	struct first *old = map_get(&namespaces->firsts, inode);
	AUTO_FREE struct first *first = NULL;
	struct proc_stat stat;
	struct stat link;
	char path[32];
	int32_t pid;

	if (old && is_alive(procfs, old))
		return old;
	pid = find_first_ancestor(procfs, status, level);
	snprintf(path, sizeof(path), "%d/ns/pid", pid);
	if (pid == 0 || procfs_find_stat(procfs, pid, &stat) < 0 || fstatat(procfs->fd, path, &link, 0) < 0 ||
	    link.st_ino != inode || !(first = malloc(sizeof(*first))))
		return NULL;
	*first = (struct first){ namespaces->boot, inode, stat.start_ticks, pid };
	if (map_put(&namespaces->firsts, inode, first) < 0)
		return NULL;
	free(old);
	return TAKE(first);
}

static bool name_levels(struct namespaces *namespaces, struct procfs *procfs,
                        const struct thread_files *files, const struct proc_status *status,
                        struct place *place)
{
	AUTO_CLOSE int fd = file_open(files->dir_fd, O_RDONLY, "ns/pid");

	for (size_t level = status->depth; level-- > 0;) {
		AUTO_CLOSE int own_fd = take_fd(&fd);
		const struct first *first;
		struct stat file;

		if (own_fd < 0 || fstat(own_fd, &file) < 0)
			return false;
		fd = level > 0 ? ioctl(own_fd, NS_GET_PARENT) : -1;
		if (level >= PLACE_DEPTH_MAX)
			continue;
		first = find_first(namespaces, procfs, status, level, file.st_ino);
		if (!first)
			return false;
		place->levels[level].namespace = map_hash(first, sizeof(*first)) ?: 1;
		place->first_pid = place->first_pid ?: (int32_t)first->pid;
	}
	return true;
}

struct place *namespaces_find_place(struct namespaces *namespaces, struct procfs *procfs,
                                    const struct thread_files *files, const struct proc_status *status)
{
	struct place found = { MIN(status->depth, PLACE_DEPTH_MAX) }, *place;
	char text[FIELD_TEXT_MAX], child_text[FIELD_TEXT_MAX];
	struct place_level child[PLACE_DEPTH_MAX];
	struct proc_status parent = { 0 };

	if (!name_levels(namespaces, procfs, files, status, &found))
		return NULL;
	/* A parent is in the same namespaces as its child, as far as it is in any. */
	procfs_find_status(procfs, status->parent_pid, &parent);
	for (size_t i = 0; i < found.depth; i++) {
		struct place_level *level = &found.levels[i];

		level->pid = level->tid = status->inner_ids[i];
		level->parent_pid = i < parent.depth ? parent.inner_ids[i] : 0;
		child[i] = (struct place_level){ level->namespace, .parent_pid = level->pid };
	}
	place_format(found.levels, found.depth, text);
	place_format(child, found.depth, child_text);
	place = malloc(sizeof(*place) + strlen(text) + strlen(child_text) + 2);
	if (!place)
		return NULL;
	*place = found;
	place->child_text = memcpy(stpcpy(place->text, text) + 1, child_text, strlen(child_text) + 1);
	return place;
}

void place_format_thread(const struct place *place, const struct proc_status *thread,
                         char ret[static FIELD_TEXT_MAX])
{
	struct place_level levels[PLACE_DEPTH_MAX];

	for (size_t i = 0; i < place->depth; i++) {
		levels[i] = place->levels[i];
		levels[i].tid = thread->inner_ids[i];
	}
	place_format(levels, place->depth, ret);
}
