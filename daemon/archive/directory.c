#include "archive/directory.h"

#include "archive/format.h"
#include "base/file.h"
#include "base/log.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

int64_t minutes_file_bucket(const char *name)
{
	char expected[48];
	long long bucket;

	if (strncmp(name, TABLES_PREFIX, strlen(TABLES_PREFIX)) == 0)
		name += strlen(TABLES_PREFIX);
	bucket = strncmp(name, "minutes-", 8) == 0 ? strtoll(name + 8, NULL, 10) : -1;
	snprintf(expected, sizeof(expected), MINUTES_FILE, bucket);
	return bucket >= 0 && bucket < INT32_MAX && strcmp(name, expected) == 0 ? bucket : -1;
}

/* The processes of a daemon that was killed hold the lock until they have saved what they had. */
static int lock(int fd)
{
	for (int tries = 0; flock(fd, LOCK_EX | LOCK_NB) < 0; tries++) {
		if (errno != EWOULDBLOCK || tries == 100)
			return -errno;
		usleep(50000);
	}
	return 0;
}

static int make_folder(const char *parent, const char *path)
{
	AUTO_CLOSE int fd = -1;

	mkdir(parent, 0755);
	if (mkdir(path, 0700) < 0)
		return errno == EEXIST ? 0 : -errno;
	/* Or a power cut could take the folder, with the files that were synced in it. */
	fd = file_open(AT_FDCWD, O_RDONLY | O_DIRECTORY, "%s", parent);
	return fd >= 0 && fsync(fd) < 0 ? -errno : 0;
}

static int open_locked(const char *parent, const char *path)
{
	int r = make_folder(parent, path);
	AUTO_CLOSE int fd = r < 0 ? r : file_open(AT_FDCWD, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, "%s", path);

	r = fd < 0 ? fd : lock(fd);
	return r < 0 ? r : take_fd(&fd);
}

void archive_directory_open(const char *parent, uid_t owner, struct archive_directory *ret)
{
	*ret = (struct archive_directory){ .fd = -1 };
	if (!*parent)
		return;
	snprintf(ret->path, sizeof(ret->path), "%s/history", parent);
	ret->fd = open_locked(parent, ret->path);
	if (ret->fd < 0) {
		ret->error = -ret->fd;
		log_error("history is kept in memory only, since %s cannot be used: %s", ret->path,
		          ret->error == EWOULDBLOCK ? "another hwmond keeps its history there"
		                                    : strerror(ret->error));
		return;
	}
	/* Without CAP_FOWNER this fails on a folder that is already the owner's, and as closed as it should
	 * be. */
	fchmod(ret->fd, 0700);
	if (fchown(ret->fd, owner, (gid_t)-1) == 0)
		return;
	ret->error = errno;
	log_error("the history in %s is served, but no more can be saved there: %s", ret->path,
	          strerror(errno));
}
