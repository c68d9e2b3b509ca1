#include "sources/sched/quotas.h"

#include "base/clock.h"
#include "base/file.h"
#include "common/table.h"

#include <string.h>
#include <sys/param.h>

#define QUOTAS_MAX 4096
#define SWEEP_SECONDS 60

void quotas_init(struct quotas *quotas, int root_fd)
{
	*quotas = (struct quotas){ root_fd, file_exists(root_fd, "sys/fs/cgroup/cpu/cpu.cfs_quota_us") };
}

void quotas_done(struct quotas *quotas)
{
	map_clear(&quotas->by_path, free);
	map_clear(&quotas->unthrottled, NULL);
}

static const char *mount_of(const struct quotas *quotas)
{
	return quotas->legacy ? "sys/fs/cgroup/cpu" : "sys/fs/cgroup";
}

static uint64_t key_of(const char *path)
{
	return map_hash(path, strlen(path));
}

void quotas_next_second(struct quotas *quotas)
{
	struct quota *quota;

	map_clear(&quotas->unthrottled, NULL);
	if (++quotas->second % SWEEP_SECONDS != 0)
		return;
	for (size_t cursor = 0; (quota = map_next(&quotas->by_path, &cursor));)
		if (!file_exists(quotas->root_fd, "%s%s", mount_of(quotas), quota->path))
			free(map_remove(&quotas->by_path, key_of(quota->path)));
}

static uint64_t find_number(const char *text, const char *key)
{
	const char *line = strstr(text, key);

	return line ? strtoull(line + strlen(key), NULL, 10) : 0;
}

/* The limit is looked at first, since reading cpu.stat makes the kernel add up the whole subtree. */
static uint64_t read_throttled_ns(const struct quotas *quotas, const char *path, uint64_t *ret_periods)
{
	char text[1024];

	if (file_read_text(quotas->root_fd, text, sizeof(text), "%s%s/%s", mount_of(quotas), path,
	                   quotas->legacy ? "cpu.cfs_quota_us" : "cpu.max") < 0 ||
	    text[0] < '0' || text[0] > '9' ||
	    file_read_text(quotas->root_fd, text, sizeof(text), "%s%s/cpu.stat", mount_of(quotas), path) < 0)
		return 0;
	*ret_periods = find_number(text, "\nnr_throttled ");
	return quotas->legacy ? find_number(text, "\nthrottled_time ")
	                      : find_number(text, "\nthrottled_usec ") * NS_PER_US;
}

static struct quota *add_quota(struct quotas *quotas, const char *path)
{
	struct quota *quota =
		quotas->by_path.count < QUOTAS_MAX ? calloc(1, sizeof(*quota) + strlen(path) + 1) : NULL;

	if (quota && map_put(&quotas->by_path, key_of(path), quota) < 0)
		free(TAKE(quota));
	if (quota)
		memcpy(quota->path, path, strlen(path));
	return quota;
}

/*
 * Throttling always makes a thread wait, and so has its cgroup read: all that is new is recent. A throttle
 * can end just before a tick and its wait just after, so what is left unexplained holds for one more second.
 */
static void update(struct quota *quota, uint64_t second, uint64_t total_ns, uint64_t total_periods)
{
	int64_t left_ns = quota->read_second + 1 == second ? MIN(quota->throttled_ns, quota->fresh_ns) : 0;

	if (total_ns < quota->total_ns || total_periods < quota->total_periods) /* it was made anew */
		quota->total_ns = quota->total_periods = 0;
	quota->fresh_ns = (int64_t)MIN(total_ns - quota->total_ns, INT64_MAX / 2);
	quota->throttled_ns = quota->fresh_ns + left_ns;
	quota->periods = total_periods - quota->total_periods;
	quota->total_ns = total_ns;
	quota->total_periods = total_periods;
	quota->read_second = second;
	quota->use = (struct quota_use){ 0 };
}

static struct quota *read_quota(struct quotas *quotas, const char *path)
{
	uint64_t key = key_of(path), total_ns, periods = 0;
	struct quota *quota = map_get(&quotas->by_path, key);

	if (quota ? quota->read_second == quotas->second : map_get(&quotas->unthrottled, key) != NULL)
		return quota;
	total_ns = read_throttled_ns(quotas, path, &periods);
	if (!quota && total_ns > 0)
		quota = add_quota(quotas, path);
	if (quota)
		update(quota, quotas->second, total_ns ?: quota->total_ns, periods ?: quota->total_periods);
	else
		map_put(&quotas->unthrottled, key, quotas);
	return quota;
}

/* Each line is "NUMBER:CONTROLLERS:PATH". */
static void find_legacy_path(int root_fd, int32_t pid, char ret[static FIELD_TEXT_MAX])
{
	char text[4096], *rest = text, *line;

	if (pid <= 0 || file_read_text(root_fd, text, sizeof(text), "proc/%d/cgroup", pid) < 0)
		return;
	while ((line = strsep(&rest, "\n"))) {
		char *controllers = (strsep(&line, ":"), strsep(&line, ":")), *name;

		while (line && (name = strsep(&controllers, ",")))
			if (strcmp(name, "cpu") == 0)
				snprintf(ret, FIELD_TEXT_MAX, "%s", line);
	}
}

struct quota *quotas_find(struct quotas *quotas, const char *cgroup, int32_t pid)
{
	char path[FIELD_TEXT_MAX] = "", *slash;
	struct quota *most = NULL;

	if (quotas->legacy)
		find_legacy_path(quotas->root_fd, pid, path);
	else if (cgroup)
		snprintf(path, sizeof(path), "%s", cgroup);
	for (; (slash = strrchr(path, '/')) && slash[1]; *slash = '\0') {
		struct quota *quota = read_quota(quotas, path);

		if (quota && quota->throttled_ns > (most ? most->throttled_ns : 0))
			most = quota;
	}
	return most;
}
