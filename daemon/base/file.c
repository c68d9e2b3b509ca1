#include "base/file.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>

/* Expands the calling function's `format, ...` into path, and yields whether it fitted. */
#define FORMAT_PATH(path)                                                                                    \
	({                                                                                                   \
		va_list args;                                                                                \
		va_start(args, format);                                                                      \
		int length_ = vsnprintf(path, sizeof(path), format, args);                                   \
		va_end(args);                                                                                \
		length_ >= 0 && length_ < (int)sizeof(path);                                                 \
	})

#define NUMBER_TEXT_MAX 64

static int open_path(int dir_fd, const char *path, int flags)
{
	int fd = openat(dir_fd, path, flags | O_CLOEXEC | O_NOCTTY, 0600);

	return fd < 0 ? -errno : fd;
}

int file_open(int dir_fd, int flags, const char *format, ...)
{
	char path[PATH_MAX];

	return FORMAT_PATH(path) ? open_path(dir_fd, path, flags) : -ENAMETOOLONG;
}

bool file_exists(int dir_fd, const char *format, ...)
{
	char path[PATH_MAX];
	AUTO_CLOSE int fd = FORMAT_PATH(path) ? open_path(dir_fd, path, O_PATH) : -1;

	return fd >= 0;
}

int file_reread_text(int fd, char *ret, size_t size)
{
	ssize_t length = pread(fd, ret, size - 1, 0);

	if (length < 0)
		return -errno;
	while (length > 0 && (ret[length - 1] == '\0' || isspace((unsigned char)ret[length - 1])))
		length--;
	ret[length] = '\0';
	return (int)length;
}

int file_reread_u64(int fd, uint64_t *ret)
{
	char text[NUMBER_TEXT_MAX];
	int r = file_reread_text(fd, text, sizeof(text));

	return r < 0 ? r : parse_u64(text, ret);
}

int file_reread_i64(int fd, int64_t *ret)
{
	char text[NUMBER_TEXT_MAX];
	int r = file_reread_text(fd, text, sizeof(text));

	return r < 0 ? r : parse_i64(text, ret);
}

int file_read_text(int dir_fd, char *ret, size_t size, const char *format, ...)
{
	char path[PATH_MAX];
	AUTO_CLOSE int fd = FORMAT_PATH(path) ? open_path(dir_fd, path, O_RDONLY) : -ENAMETOOLONG;

	return fd < 0 ? fd : file_reread_text(fd, ret, size);
}

int file_read_u64(int dir_fd, uint64_t *ret, const char *format, ...)
{
	char path[PATH_MAX];
	AUTO_CLOSE int fd = FORMAT_PATH(path) ? open_path(dir_fd, path, O_RDONLY) : -ENAMETOOLONG;

	return fd < 0 ? fd : file_reread_u64(fd, ret);
}

int file_read_i64(int dir_fd, int64_t *ret, const char *format, ...)
{
	char path[PATH_MAX];
	AUTO_CLOSE int fd = FORMAT_PATH(path) ? open_path(dir_fd, path, O_RDONLY) : -ENAMETOOLONG;

	return fd < 0 ? fd : file_reread_i64(fd, ret);
}

int file_read_link(int dir_fd, char *ret, size_t size, const char *format, ...)
{
	char path[PATH_MAX];
	ssize_t length;

	if (!FORMAT_PATH(path))
		return -ENAMETOOLONG;
	length = readlinkat(dir_fd, path, ret, size);
	if (length < 0)
		return -errno;
	if ((size_t)length == size)
		return -ENAMETOOLONG;
	ret[length] = '\0';
	return (int)length;
}

DIR *file_list(int dir_fd, const char *format, ...)
{
	char path[PATH_MAX];
	AUTO_CLOSE int fd =
		FORMAT_PATH(path) ? open_path(dir_fd, path, O_RDONLY | O_DIRECTORY) : -ENAMETOOLONG;
	DIR *dir;

	if (fd < 0) {
		errno = -fd;
		return NULL;
	}
	dir = fdopendir(fd);
	if (dir)
		take_fd(&fd);
	return dir;
}

struct dirent *file_list_next(DIR *dir)
{
	struct dirent *entry = NULL;

	while (dir && (entry = readdir(dir)) && entry->d_name[0] == '.')
		;
	return entry;
}

int parse_u64(const char *text, uint64_t *ret)
{
	unsigned long long value;
	char *end;

	if (!isdigit((unsigned char)text[0]))
		return -EINVAL;
	errno = 0;
	value = strtoull(text, &end, text[0] == '0' && text[1] == 'x' ? 16 : 10);
	if (errno || *end)
		return -EINVAL;
	*ret = value;
	return 0;
}

int parse_i64(const char *text, int64_t *ret)
{
	bool negative = text[0] == '-';
	uint64_t magnitude;

	if (parse_u64(text + negative, &magnitude) < 0 || magnitude > INT64_MAX)
		return -EINVAL;
	*ret = negative ? -(int64_t)magnitude : (int64_t)magnitude;
	return 0;
}

int parse_numbered_name(const char *name, const char *prefix)
{
	size_t length = strlen(prefix);
	uint64_t number;

	if (strncmp(name, prefix, length) != 0 || name[length + strspn(name + length, "0123456789")] != '\0')
		return -1;
	return parse_u64(name + length, &number) == 0 && number <= INT_MAX ? (int)number : -1;
}
