#include "sources/system/relations.h"

#include "base/file.h"
#include "sources/system/patterns.h"

#include <fcntl.h>
#include <net/if_arp.h>
#include <string.h>

#define STACK_DEPTH_MAX 8

static int open_disk(int root_fd, const char *name)
{
	char entry[DEVICE_NAME_MAX];
	int fd;

	/* cciss/c0d0 is cciss!c0d0 in sysfs. */
	snprintf(entry, sizeof(entry), "%.*s", DEVICE_NAME_MAX - 1, name);
	for (char *slash; (slash = strchr(entry, '/'));)
		*slash = '!';
	fd = file_open(root_fd, O_PATH | O_DIRECTORY, "sys/block/%s", entry);
	return fd >= 0 ? fd : file_open(root_fd, O_PATH | O_DIRECTORY, "sys/class/block/%s", entry);
}

static bool rests_on_shown(int root_fd, int disk_fd, const char *ignore, unsigned depth)
{
	AUTO(closedir) DIR *dir = depth < STACK_DEPTH_MAX ? file_list(disk_fd, "slaves") : NULL;

	FOREACH_DIRENT(entry, dir) {
		AUTO_CLOSE int fd = -1;

		if (!patterns_match(ignore, entry->d_name))
			return true;
		fd = open_disk(root_fd, entry->d_name);
		if (fd >= 0 && rests_on_shown(root_fd, fd, ignore, depth + 1))
			return true;
	}
	return false;
}

static bool has_flag(int dir_fd, const char *name)
{
	uint64_t value;

	return file_read_u64(dir_fd, &value, "%s", name) == 0 && value != 0;
}

void relations_inspect_disk(int root_fd, const char *ignore, struct device_facts *facts)
{
	AUTO_CLOSE int fd = open_disk(root_fd, facts->name);

	facts->hardware = fd >= 0 && file_exists(fd, "device");
	if (fd < 0)
		facts->kind = facts->named_like_partition ? DEVICE_PARTITION : DEVICE_PLAIN;
	else if (file_exists(fd, "partition"))
		facts->kind = DEVICE_PARTITION;
	else if (has_flag(fd, "hidden"))
		facts->kind = DEVICE_PATH;
	else
		facts->kind = rests_on_shown(root_fd, fd, ignore, 0) ? DEVICE_STACKED : DEVICE_PLAIN;
}

static bool tells_of_lower(const char *entry)
{
	return strncmp(entry, "lower_", strlen("lower_")) == 0 || strcmp(entry, "bonding") == 0 ||
	       strcmp(entry, "bridge") == 0;
}

void relations_inspect_interface(int root_fd, const char *ignore, struct device_facts *facts)
{
	AUTO(closedir) DIR *dir = file_list(root_fd, "sys/class/net/%s", facts->name);
	bool stacked = false, loopback = strcmp(facts->name, "lo") == 0;
	uint64_t type;

	facts->hardware = false;
	FOREACH_DIRENT(entry, dir) {
		facts->hardware |= strcmp(entry->d_name, "device") == 0;
		stacked |= tells_of_lower(entry->d_name);
	}
	if (dir && file_read_u64(dirfd(dir), &type, "type") == 0)
		loopback = type == ARPHRD_LOOPBACK;
	if (loopback)
		facts->kind = DEVICE_LOOPBACK;
	else if (stacked)
		facts->kind = DEVICE_STACKED;
	else
		facts->kind = dir && !facts->hardware ? DEVICE_VIRTUAL : DEVICE_PLAIN;
}

bool relations_path_head(const char *path, char ret[static DEVICE_NAME_MAX])
{
	const char *controller = strrchr(path, 'c'), *rest;

	if (!controller)
		return false;
	rest = controller + 1 + strspn(controller + 1, "0123456789");
	if (rest == controller + 1 || *rest != 'n')
		return false;
	snprintf(ret, DEVICE_NAME_MAX, "%.*s%s", (int)(controller - path), path, rest);
	return true;
}
