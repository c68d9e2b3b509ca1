#include "sources/health/oom_cgroups.h"

#include "base/array.h"
#include "base/file.h"
#include "common/workload.h"

#include <string.h>
#include <sys/param.h>

#define SEEN_MAX 65536

struct seen {
	uint64_t kills;
};

struct search {
	struct oom_cgroups *cgroups;
	struct map seen; /* replaces the old one, so that cgroups which are gone are forgotten */
	bool reporting;
	char path[FIELD_TEXT_MAX];
};

static uint64_t read_kills(int parent_fd, const char *name)
{
	char text[512];
	const char *line = file_read_text(parent_fd, text, sizeof(text), "%s/memory.events", name) > 0
	                           ? strstr(text, "oom_kill ")
	                           : NULL;

	return line ? strtoull(line + strlen("oom_kill "), NULL, 10) : 0;
}

/* The inode tells a cgroup from an earlier one of the same name. */
static void remember(struct search *search, uint64_t inode, uint64_t kills)
{
	struct seen *seen = search->seen.count < SEEN_MAX && !map_get(&search->seen, inode)
	                            ? malloc(sizeof(*seen))
	                            : NULL;

	if (seen)
		seen->kills = kills;
	if (seen && map_put(&search->seen, inode, seen) < 0)
		free(seen);
}

static void add_place(struct search *search, uint64_t kills)
{
	struct oom_cgroups *cgroups = search->cgroups;
	struct oom_place *place;

	if (kills == 0 || ARRAY_RESERVE(cgroups->places, cgroups->capacity, cgroups->count + 1) < 0)
		return;
	place = &cgroups->places[cgroups->count++];
	place->kills = kills;
	snprintf(place->cgroup, sizeof(place->cgroup), "%s", *search->path ? search->path : "/");
}

/* Places `kills` in this cgroup and below it. A kill beyond those is left for the next search. */
static void visit(struct search *search, DIR *dir, uint64_t kills, unsigned depth)
{
	size_t length = strlen(search->path);

	FOREACH_DIRENT(entry, depth < WORKLOAD_DEPTH_MAX ? dir : NULL) {
		bool fits = length + 1 + strlen(entry->d_name) < sizeof(search->path);
		uint64_t total = entry->d_type == DT_DIR && fits ? read_kills(dirfd(dir), entry->d_name) : 0;
		const struct seen *seen = map_get(&search->cgroups->seen, entry->d_ino);
		uint64_t before = !search->reporting ? total
		                  : seen             ? MIN(seen->kills, total)
		                                     : 0,
			 own = MIN(total - before, kills);
		AUTO(closedir) DIR *child = total > 0 ? file_list(dirfd(dir), "%s", entry->d_name) : NULL;

		if (total == 0)
			continue;
		remember(search, entry->d_ino, before + own);
		stpcpy(stpcpy(search->path + length, "/"), entry->d_name);
		visit(search, child, own, depth + 1);
		search->path[length] = '\0';
		kills -= own;
	}
	add_place(search, kills);
}

static void run(struct oom_cgroups *cgroups, int root_fd, bool reporting, uint64_t kills)
{
	AUTO(closedir) DIR *root = file_list(root_fd, "sys/fs/cgroup");
	struct search search = { cgroups, .reporting = reporting };

	cgroups->count = 0;
	visit(&search, root, kills, 0);
	map_clear(&cgroups->seen, free);
	cgroups->seen = search.seen;
}

void oom_cgroups_begin(struct oom_cgroups *cgroups, int root_fd)
{
	run(cgroups, root_fd, false, 0);
}

void oom_cgroups_search(struct oom_cgroups *cgroups, int root_fd, uint64_t kills)
{
	run(cgroups, root_fd, true, kills);
}

void oom_cgroups_clear(struct oom_cgroups *cgroups)
{
	map_clear(&cgroups->seen, free);
	free(cgroups->places);
}
