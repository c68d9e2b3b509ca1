/*
 * Small kernel files. Paths are printf formats, relative to a directory descriptor, so that the same code
 * reads the live machine and a --sysroot: file_read_u64(root_fd, &khz, "sys/.../cpu%d/...", cpu).
 * Everything returns a negative errno on failure.
 */
#pragma once

#include <hwmond/cleanup.h>
#include <stdbool.h>
#include <stdint.h>

/* Returns a close-on-exec descriptor. */
int file_open(int dir_fd, int flags, const char *format, ...) PRINTF_LIKE(3, 4);
bool file_exists(int dir_fd, const char *format, ...) PRINTF_LIKE(2, 3);

/* Reads at most size - 1 bytes, drops trailing white space and NULs, terminates, and returns the length. */
int file_read_text(int dir_fd, char *ret, size_t size, const char *format, ...) PRINTF_LIKE(4, 5);

/* The file holds one number, decimal or with 0x, and nothing else; otherwise -EINVAL. */
int file_read_u64(int dir_fd, uint64_t *ret, const char *format, ...) PRINTF_LIKE(3, 4);
int file_read_i64(int dir_fd, int64_t *ret, const char *format, ...) PRINTF_LIKE(3, 4);

/* The same for a descriptor that stays open between ticks: one pread each. */
int file_reread_text(int fd, char *ret, size_t size);
int file_reread_u64(int fd, uint64_t *ret);
int file_reread_i64(int fd, int64_t *ret);

/* The target of a symbolic link, terminated. */
int file_read_link(int dir_fd, char *ret, size_t size, const char *format, ...) PRINTF_LIKE(4, 5);

/* Returns NULL and sets errno on failure. FOREACH_DIRENT accepts that NULL, and skips hidden entries. */
DIR *file_list(int dir_fd, const char *format, ...) PRINTF_LIKE(2, 3);
struct dirent *file_list_next(DIR *dir);
#define FOREACH_DIRENT(entry, dir) for (struct dirent * (entry); ((entry) = file_list_next(dir));)

int parse_u64(const char *text, uint64_t *ret);
int parse_i64(const char *text, int64_t *ret);

/* For ("cpu12", "cpu") returns 12. Returns -1 unless only digits follow the prefix. */
int parse_numbered_name(const char *name, const char *prefix);
