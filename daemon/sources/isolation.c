#include "sources/isolation.h"

#include "base/file.h"

#include <fcntl.h>
#include <string.h>

#define PARTITION_DEPTH_MAX 8
#define LEGACY_POLLS 60   /* cgroup v1 has no partitions, and is hardly ever replaced */
#define CGROUPS_A_POLL 32 /* on average: a longer search is made that much less often */

static int add_listed(struct cpuset *set, int dir_fd, const char *path)
{
	struct cpuset cpus;
	char text[CPUS_MAX * 3];
	int r = file_read_text(dir_fd, text, sizeof(text), "%s", path);

	/* Without nohz_full=, its file says "(null)". */
	if (r >= 0 && cpuset_parse(text, &cpus) == 0)
		FOREACH_CPU(cpu, &cpus)
			cpuset_add(set, cpu);
	return r;
}

/*
 * Linux 6.1 to 6.6 have isolated partitions but no list of them. There, each one's parent is a partition, and
 * has the cpuset controller enabled. Returns how many cgroups were looked at.
 */
static unsigned add_partitions(struct cpuset *set, int cgroup_fd, unsigned depth)
{
	AUTO(closedir) DIR *dir = NULL;
	unsigned count = 0;
	char text[256];

	if (file_read_text(cgroup_fd, text, sizeof(text), "cgroup.subtree_control") < 0 ||
	    !strstr(text, "cpuset"))
		return 0;
	dir = file_list(cgroup_fd, ".");
	FOREACH_DIRENT(entry, dir) {
		AUTO_CLOSE int fd = -1;

		if (entry->d_type != DT_DIR && entry->d_type != DT_UNKNOWN)
			continue;
		count++;
		/* The other texts are "member" and those that call the partition invalid. */
		if (file_read_text(cgroup_fd, text, sizeof(text), "%s/cpuset.cpus.partition", entry->d_name) <
		            0 ||
		    (strcmp(text, "isolated") != 0 && strcmp(text, "root") != 0))
			continue;
		fd = file_open(cgroup_fd, O_PATH | O_DIRECTORY, "%s", entry->d_name);
		if (fd >= 0 && strcmp(text, "isolated") == 0)
			add_listed(set, fd, "cpuset.cpus.effective");
		if (fd >= 0 && depth < PARTITION_DEPTH_MAX)
			count += add_partitions(set, fd, depth + 1);
	}
	return count;
}

void isolation_refresh(struct isolation *isolation)
{
	struct cpuset cpus = isolation->at_boot;

	if (add_listed(&cpus, isolation->root_fd, "sys/fs/cgroup/cpuset.cpus.isolated") < 0) {
		AUTO_CLOSE int fd = file_open(isolation->root_fd, O_PATH | O_DIRECTORY, "sys/fs/cgroup");

		if (fd >= 0 && file_exists(fd, "cgroup.subtree_control"))
			isolation->polls_to_skip = add_partitions(&cpus, fd, 0) / CGROUPS_A_POLL;
		else if (fd >= 0)
			isolation->polls_to_skip = LEGACY_POLLS;
	}
	isolation->generation += memcmp(&cpus, &isolation->cpus, sizeof(cpus)) != 0;
	isolation->cpus = cpus;
}

void isolation_poll(struct isolation *isolation)
{
	if (isolation->polls_to_skip > 0)
		isolation->polls_to_skip--;
	else
		isolation_refresh(isolation);
}

void isolation_tickless(int root_fd, struct cpuset *ret)
{
	*ret = (struct cpuset){ 0 };
	add_listed(ret, root_fd, "sys/devices/system/cpu/nohz_full");
}

void isolation_init(struct isolation *isolation, int root_fd)
{
	*isolation = (struct isolation){ .root_fd = root_fd };
	isolation_tickless(root_fd, &isolation->at_boot);
	add_listed(&isolation->at_boot, root_fd, "sys/devices/system/cpu/isolated");
	isolation_refresh(isolation);
}

bool isolation_excluded(const struct cpuset *isolated, const char *setting, struct cpuset *ret)
{
	if (cpuset_parse(setting, ret) == 0)
		return false;
	*ret = *isolated;
	return true;
}

int exclude_cpus_check(const char *value, char *problem, size_t problem_size)
{
	struct cpuset cpus;

	if (strcmp(value, "isolated") == 0 || cpuset_parse(value, &cpus) == 0)
		return 0;
	snprintf(problem, problem_size, "expected a CPU list such as 2-5,8, or isolated");
	return -EINVAL;
}
