#include "base/outfile.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/report.h"

/* Unlike ignoring the signal, this is not passed on to a command. */
static void let_write_fail(int signal_number)
{
}

int outfile_open(const char *path, bool force)
{
	bool standard = strcmp(path, "-") == 0;
	AUTO_CLOSE int fd = standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
	                             : open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0600);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return report(-1, "cannot write %s: %s", path, strerror(errno));
	if (isatty(fd))
		return report(-1, "this output is not for a terminal; name a file");
	if (!standard && S_ISREG(status.st_mode) && status.st_size > 0) {
		if (!force)
			return report(-1, "%s exists; choose another name or add --force", path);
		if (ftruncate(fd, 0) < 0)
			return report(-1, "cannot write %s: %s", path, strerror(errno));
	}
	signal(SIGXFSZ, let_write_fail);
	return take_fd(&fd);
}

int outfile_sync(int fd)
{
	return fsync(fd) == 0 || errno == EINVAL || errno == EROFS ? 0 : -errno;
}

void outfile_discard(const char *path, int fd)
{
	struct stat named, opened;

	if (lstat(path, &named) == 0 && fstat(fd, &opened) == 0 && S_ISREG(named.st_mode) &&
	    named.st_dev == opened.st_dev && named.st_ino == opened.st_ino)
		unlink(path);
}
