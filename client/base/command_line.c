#include "base/command_line.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "base/report.h"
#include "common/command_line.h"

#define LINE_BYTES_MAX 4096
#define NAME_KEPT_BYTES 26 /* in history */
#define FIELDS_FROM_STATE_TO_START 19

static ssize_t read_file(int dir_fd, const char *name, char *ret, size_t size)
{
	AUTO_CLOSE int fd = openat(dir_fd, name, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -1 : read(fd, ret, size);
}

static double seconds_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* A later holder of the pid started after the row's time. One that has run another program has another name.
 */
static bool is_the_rows(int dir_fd, struct json_object *row, double time)
{
	char stat[1024] = "", *name, *at;
	const char *wanted = field_string(row, "name", "");
	size_t length = strlen(wanted);
	double start;

	if (read_file(dir_fd, "stat", stat, sizeof(stat) - 1) <= 0 || !(name = strchr(stat, '(')) ||
	    !(at = strrchr(name, ')')))
		return false;
	*at++ = '\0';
	for (int i = 0; at && i < FIELDS_FROM_STATE_TO_START; i++)
		at = strchr(at + 1, ' ');
	if (!at)
		return false;
	start = seconds_on(CLOCK_REALTIME) - seconds_on(CLOCK_BOOTTIME) +
	        strtod(at, NULL) / (double)sysconf(_SC_CLK_TCK);
	return start < time + 1 &&
	       (length < NAME_KEPT_BYTES ? strcmp(name + 1, wanted) : strncmp(name + 1, wanted, length)) == 0;
}

char *command_line_of(struct json_object *row, double time)
{
	char path[32], bytes[LINE_BYTES_MAX + 1], line[LINE_BYTES_MAX];
	int64_t pid = field_integer(row, "pid", 0);
	AUTO_CLOSE int dir_fd = -1;
	ssize_t size;

	if (field_string(row, "command_line", NULL))
		return must(strdup(field_string(row, "command_line", "")));
	if (pid <= 0 || isnan(time))
		return NULL;
	snprintf(path, sizeof(path), "/proc/%lld", (long long)pid);
	dir_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (dir_fd < 0 || !is_the_rows(dir_fd, row, time))
		return NULL;
	size = read_file(dir_fd, "cmdline", bytes, sizeof(bytes));
	if (size <= 0)
		return NULL;
	command_line_join(bytes, (size_t)size, line, sizeof(line));
	return must(strdup(line));
}
