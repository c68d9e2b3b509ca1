#include "archive/archiver.h"

#include "archive/format.h"
#include "base/array.h"
#include "base/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <zstd.h>

#define UNFINISHED_FILE "recent.tmp"

/* The series and the tables each have a file, and those of the tables are made only when needed. */
enum {
	SERIES_FILE,
	TABLES_FILE,
	FILE_COUNT
};

struct archiver {
	int link_fd, directory_fd, file_fds[FILE_COUNT];
	char name[48]; /* of the open series file */
	int error;     /* what cost the open files */
	bool new_name; /* the folder has an entry that is not on disk yet */
	ZSTD_CCtx *compressor;
	char *plain;
	size_t plain_capacity;
};

static void close_files(struct archiver *archiver)
{
	for (size_t file = 0; file < FILE_COUNT; file++)
		close_fd(&archiver->file_fds[file]);
}

static void fail(struct archiver *archiver)
{
	archiver->error = archiver->error ?: errno;
	close_files(archiver);
}

static void append(struct archiver *archiver, size_t file, const void *bytes, size_t size)
{
	for (size_t done = 0; archiver->file_fds[file] >= 0 && done < size;) {
		ssize_t written = write(archiver->file_fds[file], (const char *)bytes + done, size - done);

		if (written < 0)
			fail(archiver);
		else
			done += written;
	}
}

static void create_file(struct archiver *archiver, size_t file)
{
	struct file_header header = { .version = HISTORY_VERSION, .byte_order = 1 };
	char name[sizeof(TABLES_PREFIX) + sizeof(archiver->name)];

	memcpy(header.magic, HISTORY_MAGIC, sizeof(header.magic));
	snprintf(name, sizeof(name), "%s%s", file == TABLES_FILE ? TABLES_PREFIX : "", archiver->name);
	archiver->new_name = true;
	/* The folder keeps others out. Its files stay readable for the day that the daemon's uid changes. */
	archiver->file_fds[file] =
		openat(archiver->directory_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	if (archiver->file_fds[file] < 0)
		fail(archiver);
	append(archiver, file, &header, sizeof(header));
}

static void open_files(struct archiver *archiver, const char *name)
{
	close_files(archiver);
	archiver->error = 0;
	snprintf(archiver->name, sizeof(archiver->name), "%s", name);
	create_file(archiver, SERIES_FILE);
}

/* A file from `first` on can only be there if the clock was set back for good. */
static void open_minutes(struct archiver *archiver, int64_t first, int64_t expired)
{
	AUTO(closedir) DIR *dir = file_list(archiver->directory_fd, ".");
	char name[sizeof(archiver->name)];

	FOREACH_DIRENT(entry, dir) {
		int64_t bucket = minutes_file_bucket(entry->d_name);

		if (bucket >= 0 && (bucket >= first || bucket + MINUTES_PER_FILE <= expired))
			unlinkat(archiver->directory_fd, entry->d_name, 0);
	}
	snprintf(name, sizeof(name), MINUTES_FILE, (long long)first);
	open_files(archiver, name);
}

static void append_chunk(struct archiver *archiver, size_t file, size_t size)
{
	size_t bound = ZSTD_compressBound(size), packed = 0;
	AUTO_FREE struct chunk_frame *frame = malloc(sizeof(*frame) + bound);

	if (frame)
		packed = ZSTD_compress2(archiver->compressor, frame + 1, bound, archiver->plain, size);
	if (!frame || ZSTD_isError(packed)) {
		errno = ENOMEM;
		fail(archiver);
		return;
	}
	*frame = (struct chunk_frame){ packed, ~(uint32_t)packed };
	append(archiver, file, frame, sizeof(*frame) + packed);
}

static void sync_files(struct archiver *archiver)
{
	for (size_t file = 0; file < FILE_COUNT; file++)
		if (archiver->file_fds[file] >= 0 && fdatasync(archiver->file_fds[file]) < 0)
			fail(archiver);
	if (archiver->file_fds[SERIES_FILE] >= 0 && archiver->new_name && fsync(archiver->directory_fd) < 0)
		fail(archiver);
	archiver->new_name = false;
}

static void remove_unfinished(const struct archiver *archiver)
{
	unlinkat(archiver->directory_fd, UNFINISHED_FILE, 0);
	unlinkat(archiver->directory_fd, TABLES_PREFIX UNFINISHED_FILE, 0);
}

static void rename_file(struct archiver *archiver, size_t file, const char *from, const char *to)
{
	if (archiver->file_fds[file] >= 0 &&
	    renameat(archiver->directory_fd, from, archiver->directory_fd, to) < 0)
		fail(archiver);
}

/* An old recent file is replaced only by a whole new one. */
static void finish_recent(struct archiver *archiver)
{
	sync_files(archiver);
	if (!archiver->error && archiver->file_fds[TABLES_FILE] < 0)
		unlinkat(archiver->directory_fd, TABLES_PREFIX RECENT_FILE, 0);
	rename_file(archiver, TABLES_FILE, TABLES_PREFIX UNFINISHED_FILE, TABLES_PREFIX RECENT_FILE);
	rename_file(archiver, SERIES_FILE, UNFINISHED_FILE, RECENT_FILE);
	remove_unfinished(archiver);
	archiver->new_name = true;
}

static void handle(struct archiver *archiver, const struct chunk *chunk)
{
	size_t size = sizeof(*chunk) + chunk->size;
	int64_t expired = 0;
	int32_t answer;

	switch (chunk->type) {
	case CHUNK_OPEN_RECENT:
		remove_unfinished(archiver);
		open_files(archiver, UNFINISHED_FILE);
		break;
	case CHUNK_OPEN_MINUTES:
		if (chunk->size == sizeof(expired))
			memcpy(&expired, archiver->plain + sizeof(*chunk), sizeof(expired));
		open_minutes(archiver, chunk->bucket, expired);
		break;
	case CHUNK_SYNC:
		sync_files(archiver);
		answer = archiver->error;
		send(archiver->link_fd, &answer, sizeof(answer), MSG_NOSIGNAL | MSG_DONTWAIT);
		break;
	case CHUNK_TABLE:
		if (archiver->file_fds[SERIES_FILE] >= 0 && archiver->file_fds[TABLES_FILE] < 0)
			create_file(archiver, TABLES_FILE);
		append_chunk(archiver, TABLES_FILE, size);
		break;
	case CHUNK_END:
		append_chunk(archiver, SERIES_FILE, size);
		append_chunk(archiver, TABLES_FILE, size);
		finish_recent(archiver);
		break;
	default:
		append_chunk(archiver, SERIES_FILE, size);
	}
}

static bool receive(int fd, void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = read(fd, (char *)bytes + done, size - done);

		if (got <= 0 && (got == 0 || errno != EINTR))
			return false;
		done += got > 0 ? got : 0;
	}
	return true;
}

int archiver_run(int link_fd, int directory_fd)
{
	struct archiver archiver = { link_fd, directory_fd, { -1, -1 }, .compressor = ZSTD_createCCtx() };
	struct chunk chunk;
	int r = archiver.compressor ? 0 : -ENOMEM;

	if (r == 0) {
		ZSTD_CCtx_setParameter(archiver.compressor, ZSTD_c_compressionLevel, 1);
		ZSTD_CCtx_setParameter(archiver.compressor, ZSTD_c_checksumFlag, 1);
	}
	while (r == 0 && receive(link_fd, &chunk, sizeof(chunk))) {
		r = chunk.size > CHUNK_MAX ? -EBADMSG
		                           : ARRAY_RESERVE(archiver.plain, archiver.plain_capacity,
		                                           sizeof(chunk) + chunk.size);
		if (r < 0 || !receive(link_fd, mempcpy(archiver.plain, &chunk, sizeof(chunk)), chunk.size))
			break;
		handle(&archiver, &chunk);
	}
	close_files(&archiver);
	ZSTD_freeCCtx(archiver.compressor);
	free(archiver.plain);
	return r;
}
