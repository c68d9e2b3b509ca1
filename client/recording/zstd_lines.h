/*
 * A file of lines, each in a zstd frame of its own with a checksum. Whatever happens to the file, the lines
 * before the damage can be read and trusted.
 */
#pragma once

#include <hwmond/cleanup.h>
#include <stdint.h>

#include "common/json/scan.h"

#define LINE_BYTES_MAX (16u << 20)
/* A file may expand to the allowance plus the factor times its size. */
#define LINES_EXPANSION_ALLOWANCE (64u << 20)
#define LINES_EXPANSION_FACTOR 500

struct lines_writer;

/* Borrows `fd`. */
struct lines_writer *lines_writer_new(int fd);
void lines_writer_free(struct lines_writer *writer);

/* `line` ends in its newline. After a failed write, the file is cut back to the last whole line. */
int lines_write(struct lines_writer *writer, struct span line);
uint64_t lines_written_bytes(const struct lines_writer *writer);

struct lines_reader;

/* Borrows `fd`. It also reads plain text, and frames of many lines as zstd(1) makes them. */
struct lines_reader *lines_reader_new(int fd);
void lines_reader_free(struct lines_reader *reader);
DEFINE_CLEANUP(struct lines_reader *, lines_reader_free)

/*
 * Returns 1 with a line, valid until the next call, or 0 at the end. Otherwise:
 *   -ENODATA          the file is cut short
 *   -EBADMSG          it is damaged from here on
 *   -ENOTRECOVERABLE  the damage may have touched lines that were already returned
 *   -EMSGSIZE         a line is too long
 *   -EFBIG            it expands too far
 *   -EOVERFLOW        a frame needs a window above libzstd's default limit, 128 MiB
 * or an error of read(2).
 */
int lines_read(struct lines_reader *reader, struct span *ret);
/* How much of the file has been read. */
uint64_t lines_read_bytes(const struct lines_reader *reader);
/* The same without what is only buffered. */
uint64_t lines_offset(const struct lines_reader *reader);

/*
 * Passes over the lines that end before `offset` without unpacking them, if each has had a frame of its own
 * so far. Returns how many.
 */
size_t lines_skip(struct lines_reader *reader, uint64_t offset);
