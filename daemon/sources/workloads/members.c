#include "sources/workloads/members.h"

#include "base/file.h"
#include "common/workload.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define CGROUP_COST 8  /* opening one takes as long as listing this many processes */
#define COST_MAX 65536 /* a user can make any number of cgroups */

static void count_own(int dir_fd, struct members *members)
{
	AUTO_CLOSE int fd = file_open(dir_fd, O_RDONLY, "cgroup.procs");
	size_t count = 0;
	char text[4096];
	ssize_t length;

	while (fd >= 0 && (length = read(fd, text, sizeof(text) - 1)) > 0) {
		text[length] = '\0';
		if (count == 0 && members->elder_count < ELDERS_MAX)
			members->elders[members->elder_count++] = (pid_t)strtol(text, NULL, 10);
		for (const char *at = text; (at = strchr(at, '\n')); at++)
			count++;
	}
	members->count += count;
	members->cost += count + CGROUP_COST;
}

static void count_all(int dir_fd, int levels, struct members *members)
{
	AUTO(closedir) DIR *dir = NULL;
	struct stat status;

	count_own(dir_fd, members);
	if (levels == 0 || fstat(dir_fd, &status) < 0 || status.st_nlink == 2)
		return;
	dir = file_list(dir_fd, ".");
	FOREACH_DIRENT(entry, dir) {
		AUTO_CLOSE int fd = entry->d_type == DT_DIR && members->cost < COST_MAX
		                            ? file_open(dir_fd, O_PATH | O_DIRECTORY, "%s", entry->d_name)
		                            : -1;

		if (fd >= 0)
			count_all(fd, levels - 1, members);
	}
}

void members_read(int dir_fd, bool below, struct members *ret)
{
	*ret = (struct members){ 0 };
	count_all(dir_fd, below ? WORKLOAD_DEPTH_MAX : 0, ret);
}

bool process_is_called(int root_fd, pid_t pid, const char *name)
{
	char text[64];

	return file_read_text(root_fd, text, sizeof(text), "proc/%d/comm", pid) > 0 &&
	       strcmp(text, name) == 0;
}

long long process_status_number(int root_fd, pid_t pid, const char *key)
{
	char text[1024], line[32];
	const char *at;

	snprintf(line, sizeof(line), "\n%s:\t", key);
	if (file_read_text(root_fd, text, sizeof(text), "proc/%d/status", pid) < 0 ||
	    !(at = strstr(text, line)))
		return -1;
	return strtoll(at + strlen(line), NULL, 10);
}
