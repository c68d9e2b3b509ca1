#include "sources/gpu/descriptors.h"

#include "base/array.h"
#include "base/file.h"
#include "base/map.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#define DRM_MAJOR 226
#define FDINFO_TEXT_MAX 8192
#define STAT_TEXT_MAX 1024
#define STAT_FLAGS 9
#define STAT_START_TICKS 22
#define PF_KTHREAD 0x00200000

/* A slice is two listings, so that the second tells that a small process has no more. */
#define LISTINGS_PER_SLICE 2
#define LISTED_ENTRY_MIN 24
#define LISTING_SIZE (DESCRIPTOR_SLICE_MAX / LISTINGS_PER_SLICE * LISTED_ENTRY_MIN)

/* The name, field 2, can hold anything, so fields are counted from its closing bracket. */
static int stat_field(const char *stat, unsigned number, uint64_t *ret)
{
	const char *at = strrchr(stat, ')');

	for (unsigned i = 2; at && i < number; i++)
		at = strchr(at + 1, ' ');
	if (!at)
		return -EINVAL;
	*ret = strtoull(at, NULL, 10);
	return 0;
}

int process_stat_read(int root_fd, int32_t pid, struct process_stat *ret)
{
	char stat[STAT_TEXT_MAX];
	int length = file_read_text(root_fd, stat, sizeof(stat), "proc/%d/stat", pid);
	uint64_t flags, start_ticks;

	if (length < 0)
		return length;
	if (stat_field(stat, STAT_FLAGS, &flags) < 0 || stat_field(stat, STAT_START_TICKS, &start_ticks) < 0)
		return -EINVAL;
	*ret = (struct process_stat){ start_ticks, map_hash(stat, (size_t)length),
		                      (flags & PF_KTHREAD) != 0 };
	return 0;
}

/*
 * Returns the minor of the DRM node behind a link in proc/PID/fd, or -1. The link's text is checked first,
 * and the lookup never asks a file server, because either could hang on a dead mount.
 */
static int drm_minor(int dir_fd, const char *link)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(dir_fd, link, target, sizeof(target) - 1);
	struct statx node;
	const char *name;
	int minor;

	if (length < 0)
		return -1;
	target[length] = '\0';
	name = strstr(target, "/dri/");
	if (!name)
		return -1;
	/* A container can have a node under another's name, so the number decides. */
	if (statx(dir_fd, link, AT_STATX_DONT_SYNC, STATX_TYPE, &node) == 0)
		return S_ISCHR(node.stx_mode) && node.stx_rdev_major == DRM_MAJOR ? (int)node.stx_rdev_minor
		                                                                  : -1;
	/* A captured machine has the links without the nodes. */
	if (errno != ENOENT)
		return -1;
	name += strlen("/dri/");
	minor = parse_numbered_name(name, "renderD");
	return minor >= 0 ? minor : parse_numbered_name(name, "card");
}

/* readdir() would have the kernel prepare several slices of entries, to use one. Returns whether there were
 * any. */
static bool walk_listing(int dir_fd, struct descriptor_slice *slice)
{
	_Alignas(struct dirent64) char listing[LISTING_SIZE];
	ssize_t size = getdents64(dir_fd, listing, sizeof(listing));

	for (ssize_t at = 0; at < size;) {
		const struct dirent64 *entry = (const void *)(listing + at);
		int fd = parse_numbered_name(entry->d_name, "");
		int minor = fd < 0 ? -1 : drm_minor(dir_fd, entry->d_name);

		if (minor >= 0) {
			slice->found[slice->found_count].fd = fd;
			slice->found[slice->found_count++].minor = minor;
		}
		slice->walked++;
		slice->next_position = entry->d_off;
		at += entry->d_reclen;
	}
	return size > 0;
}

void descriptors_walk(int root_fd, int32_t pid, int64_t position, struct descriptor_slice *ret)
{
	AUTO_CLOSE int fd = file_open(root_fd, O_RDONLY | O_DIRECTORY, "proc/%d/fd", pid);

	ret->walked = ret->found_count = 0;
	ret->next_position = position;
	ret->last = fd < 0 || (position != 0 && lseek(fd, position, SEEK_SET) < 0);
	for (int i = 0; i < LISTINGS_PER_SLICE && !ret->last; i++)
		ret->last = !walk_listing(fd, ret);
}

int gpu_handles_add(struct gpu_handles *handles, const struct gpu_handle *handle)
{
	int r = ARRAY_RESERVE(handles->items, handles->capacity, handles->count + 1);

	if (r == 0)
		handles->items[handles->count++] = *handle;
	return r;
}

int gpu_handle_read(int root_fd, const struct gpu_handle *handle, struct fdinfo *ret)
{
	AUTO_CLOSE int fd = -1;
	char link[48], text[FDINFO_TEXT_MAX];
	ssize_t length;

	snprintf(link, sizeof(link), "proc/%d/fd/%d", handle->pid, handle->fd);
	if (drm_minor(root_fd, link) != handle->minor)
		return -ESTALE;
	fd = file_open(root_fd, O_RDONLY, "proc/%d/fdinfo/%d", handle->pid, handle->fd);
	if (fd < 0)
		return fd;
	length = read(fd, text, sizeof(text) - 1);
	if (length < 0)
		return -errno;
	text[length] = '\0';
	return fdinfo_parse(text, ret);
}
