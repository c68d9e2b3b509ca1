/* A scratch sysfs tree with one PMU, uncore_imc_0, for the fuzzers whose parsers read files. */
#pragma once

#include "base/file.h"
#include "sources/pmu/pmu.h"

#include <fcntl.h>
#include <ftw.h>
#include <string.h>
#include <sys/stat.h>

#define TREE_PMU PMU_DIRECTORY "/uncore_imc_0"

static char tree_path[] = "/tmp/hwmond-fuzz-XXXXXX";

static inline void tree_write(int root_fd, const char *path, const char *text)
{
	AUTO_CLOSE int fd = -1;
	char folder[256];

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		snprintf(folder, sizeof(folder), "%.*s", (int)(slash - path), path);
		mkdirat(root_fd, folder, 0700);
	}
	fd = file_open(root_fd, O_WRONLY | O_CREAT, "%s", path);
	if (fd < 0 || write(fd, text, strlen(text)) < 0 || ftruncate(fd, (off_t)strlen(text)) < 0)
		abort();
}

static inline int tree_remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

static inline void tree_remove(void)
{
	nftw(tree_path, tree_remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* Makes the tree on the first call. */
static inline int tree_root(void)
{
	static int root_fd = -1;

	if (root_fd >= 0)
		return root_fd;
	if (!mkdtemp(tree_path))
		abort();
	atexit(tree_remove);
	root_fd = file_open(AT_FDCWD, O_PATH, "%s", tree_path);
	tree_write(root_fd, "sys/devices/system/cpu/online", "0-1");
	tree_write(root_fd, TREE_PMU "/type", "9");
	tree_write(root_fd, TREE_PMU "/cpumask", "0-1");
	tree_write(root_fd, TREE_PMU "/format/event", "config:0-7");
	tree_write(root_fd, TREE_PMU "/events/alias", "event=4");
	tree_write(root_fd, TREE_PMU "/events/alias.scale", "0.5");
	return root_fd;
}
