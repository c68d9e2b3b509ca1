#include "http/files.h"

#include <fcntl.h>
#include <hwmond/paths.h>
#include <sys/stat.h>

#include "base/report.h"

#define CHARTS_NAME "dygraph.min.js"
#define CHARTS_PATH "/usr/share/javascript/dygraphs/" CHARTS_NAME

static const char *type_of(const char *name)
{
	static const char *const types[][2] = {
		{ ".html", "text/html; charset=utf-8" },
		{ ".js", "text/javascript; charset=utf-8" },
		{ ".css", "text/css; charset=utf-8" },
		{ ".svg", "image/svg+xml" },
	};
	const char *ending = strrchr(name, '.');

	if (!ending || name[0] == '.' || name[strspn(name, "abcdefghijklmnopqrstuvwxyz-.")])
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (strcmp(ending, types[i][0]) == 0)
			return types[i][1];
	return NULL;
}

/* Where the system has no package of the chart library, a copy beside the page serves. */
static int open_file(int www_fd, const char *name)
{
	int fd = openat(www_fd, name, O_RDONLY | O_CLOEXEC);

	return fd < 0 && strcmp(name, CHARTS_NAME) == 0 ? open(CHARTS_PATH, O_RDONLY | O_CLOEXEC) : fd;
}

int http_files_open(void)
{
	AUTO_CLOSE int fd = -1, charts_fd = -1;
	char path[PATH_MAX];

	if (path_beside_program("share/www", "../../share/hwmond/www", path) < 0)
		return report(-1, "cannot find the page, neither in share/www beside this program nor in "
		                  "share/hwmond/www");
	fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return report(-1, "cannot open %s: %s", path, strerror(errno));
	charts_fd = open_file(fd, CHARTS_NAME);
	if (charts_fd < 0)
		return report(-1,
		              "the charts need dygraphs 2: install libjs-dygraphs, or put " CHARTS_NAME
		              " in %s",
		              path);
	return take_fd(&fd);
}

enum MHD_Result http_files_send(int www_fd, struct MHD_Connection *connection, const char *name)
{
	const char *type = type_of(name);
	AUTO_CLOSE int fd = type ? open_file(www_fd, name) : -1;
	struct stat file;

	if (fd < 0 || fstat(fd, &file) < 0 || !S_ISREG(file.st_mode))
		return http_refuse(connection, MHD_HTTP_NOT_FOUND, "There is no such page.");
	return http_send(connection, MHD_HTTP_OK, type,
	                 must(MHD_create_response_from_fd64(file.st_size, take_fd(&fd))));
}
