#include "recording/zstd_lines.h"

#include <string.h>

#include "base/report.h"
#include "recording/compression.h"

#define CHUNK_BYTES (128u << 10)

struct lines_writer {
	int fd;
	struct compression zstd;
	ZSTD_CCtx *context;
	uint64_t written;
};

struct lines_reader {
	int fd;
	struct compression zstd;
	ZSTD_DCtx *context; /* NULL for plain text. */
	uint64_t read_bytes, expanded_bytes;
	bool in_frame, frame_gave_lines, output_pending;
	bool frames_span_lines;

	char chunk[CHUNK_BYTES];
	ZSTD_inBuffer input;

	/* text[start..end) is unread, and text[start..searched) holds no newline. */
	char *text;
	size_t capacity, start, searched, end;
};

struct lines_writer *lines_writer_new(int fd)
{
	struct lines_writer *writer = must(calloc(1, sizeof(*writer)));

	writer->fd = fd;
	writer->zstd = compression_load();
	writer->context = must(writer->zstd.createCCtx());
	writer->zstd.CCtx_setParameter(writer->context, ZSTD_c_checksumFlag, 1);
	return writer;
}

void lines_writer_free(struct lines_writer *writer)
{
	if (writer)
		writer->zstd.freeCCtx(writer->context);
	free(writer);
}

uint64_t lines_written_bytes(const struct lines_writer *writer)
{
	return writer->written;
}

/* If this fails, as on a pipe, readers find a frame cut short and stop before it. */
static bool take_back(int fd, size_t size)
{
	off_t end = lseek(fd, -(off_t)size, SEEK_CUR);

	return end >= 0 && ftruncate(fd, end) == 0;
}

int lines_write(struct lines_writer *writer, struct span line)
{
	size_t size = ZSTD_COMPRESSBOUND(line.size);
	AUTO_FREE char *frame = NULL;

	if (size == 0 || line.size > LINE_BYTES_MAX)
		return -EMSGSIZE;
	frame = must(malloc(size));
	size = writer->zstd.compress2(writer->context, frame, size, line.text, line.size);
	if (writer->zstd.isError(size))
		return -ENOMEM;
	for (size_t done = 0; done < size;) {
		ssize_t count = write(writer->fd, frame + done, size - done);

		if (count < 0) {
			int error = -errno;

			take_back(writer->fd, done);
			return error;
		}
		done += (size_t)count;
	}
	writer->written += size;
	return 0;
}

struct lines_reader *lines_reader_new(int fd)
{
	struct lines_reader *reader = must(calloc(1, sizeof(*reader)));

	reader->fd = fd;
	reader->capacity = CHUNK_BYTES;
	reader->text = must(malloc(reader->capacity));
	return reader;
}

void lines_reader_free(struct lines_reader *reader)
{
	if (!reader)
		return;
	if (reader->context)
		reader->zstd.freeDCtx(reader->context);
	free(reader->text);
	free(reader);
}

uint64_t lines_read_bytes(const struct lines_reader *reader)
{
	return reader->read_bytes;
}

static int read_chunk(struct lines_reader *reader)
{
	ssize_t count = read(reader->fd, reader->chunk, sizeof(reader->chunk));

	if (count <= 0)
		return count < 0 ? -errno : 0;
	if (reader->read_bytes == 0 && reader->chunk[0] != '{') {
		reader->zstd = compression_load();
		reader->context = must(reader->zstd.createDCtx());
	}
	reader->read_bytes += (size_t)count;
	reader->input = (ZSTD_inBuffer){ reader->chunk, (size_t)count, 0 };
	return 1;
}

static void make_room(struct lines_reader *reader)
{
	if (reader->start > 0)
		memmove(reader->text, reader->text + reader->start, reader->end - reader->start);
	reader->end -= reader->start;
	reader->searched -= reader->start;
	reader->start = 0;
	if (reader->capacity - reader->end < CHUNK_BYTES) {
		reader->capacity *= 2;
		reader->text = must(realloc(reader->text, reader->capacity));
	}
}

static int expand(struct lines_reader *reader)
{
	ZSTD_outBuffer output = { reader->text + reader->end, CHUNK_BYTES, 0 };
	size_t hint = reader->zstd.decompressStream(reader->context, &output, &reader->input);

	if (!reader->in_frame)
		reader->frame_gave_lines = false;
	if (reader->zstd.getErrorCode(hint) == ZSTD_error_frameParameter_windowTooLarge)
		return -EOVERFLOW;
	if (reader->zstd.isError(hint))
		return reader->frame_gave_lines ? -ENOTRECOVERABLE : -EBADMSG;
	reader->in_frame = hint != 0;
	reader->output_pending = reader->in_frame && output.pos == output.size;
	reader->end += output.pos;
	reader->expanded_bytes += output.pos;
	if (reader->expanded_bytes > LINES_EXPANSION_ALLOWANCE + LINES_EXPANSION_FACTOR * reader->read_bytes)
		return -EFBIG;
	return 1;
}

/* Returns 1 after some progress, or 0 at the end of the file. */
static int refill(struct lines_reader *reader)
{
	if (reader->input.pos == reader->input.size && !reader->output_pending) {
		int r = read_chunk(reader);

		if (r <= 0)
			return r;
	}
	make_room(reader);
	if (reader->context)
		return expand(reader);
	memcpy(reader->text + reader->end, reader->chunk, reader->input.size);
	reader->end += reader->input.size;
	reader->input.pos = reader->input.size;
	return 1;
}

int lines_read(struct lines_reader *reader, struct span *ret)
{
	for (;;) {
		/* What may be the last line of a frame waits for the frame's checksum. */
		size_t usable = reader->end - (reader->in_frame && reader->end > reader->searched);
		const char *newline =
			memchr(reader->text + reader->searched, '\n', usable - reader->searched);
		int r;

		reader->searched = newline ? (size_t)(newline + 1 - reader->text) : usable;
		if (reader->searched - reader->start > LINE_BYTES_MAX)
			return -EMSGSIZE;
		if (newline) {
			*ret = (struct span){ reader->text + reader->start,
				              reader->searched - reader->start };
			reader->start = reader->searched;
			reader->frame_gave_lines = reader->in_frame;
			reader->frames_span_lines |= reader->in_frame || reader->start < reader->end;
			return 1;
		}
		r = refill(reader);
		if (r == 0 && (reader->in_frame || reader->start < reader->end))
			return -ENODATA;
		if (r <= 0)
			return r;
	}
}

uint64_t lines_offset(const struct lines_reader *reader)
{
	return reader->read_bytes -
	       (reader->context ? reader->input.size - reader->input.pos : reader->end - reader->start);
}

/* Moves what is left of the chunk to its start, and reads more behind it. */
static bool top_up(struct lines_reader *reader)
{
	size_t left = reader->input.size - reader->input.pos;
	ssize_t count;

	memmove(reader->chunk, reader->chunk + reader->input.pos, left);
	count = read(reader->fd, reader->chunk + left, sizeof(reader->chunk) - left);
	count = count > 0 ? count : 0;
	reader->read_bytes += (size_t)count;
	reader->input = (ZSTD_inBuffer){ reader->chunk, left + (size_t)count, 0 };
	return count > 0;
}

/* A frame that is damaged, or larger than the chunk, is left for lines_read(). */
size_t lines_skip(struct lines_reader *reader, uint64_t offset)
{
	size_t count = 0;

	while (reader->context && !reader->frames_span_lines) {
		size_t size = reader->zstd.findFrameCompressedSize(reader->chunk + reader->input.pos,
		                                                   reader->input.size - reader->input.pos);

		if (reader->zstd.isError(size) ? !top_up(reader) : lines_offset(reader) + size >= offset)
			break;
		if (!reader->zstd.isError(size)) {
			reader->input.pos += size;
			count++;
		}
	}
	return count;
}
