#include "archive/restore.h"

#include "archive/format.h"
#include "archive/table_chunk.h"
#include "archive/tasks_v1.h"
#include "base/file.h"
#include "base/log.h"
#include "common/tables/tasks.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <zstd.h>

/* The year 5138. It keeps all arithmetic on times far from overflow. */
#define TIME_MAX_MS INT64_C(100000000000000)

DEFINE_CLEANUP(ZSTD_DCtx *, ZSTD_freeDCtx)

struct restorer {
	struct store *store;
	struct series **columns;          /* the file's columns, each counted as a user */
	bool grown;                       /* series were named since the last row */
	int64_t row_buckets[LEVEL_COUNT]; /* 1 + the bucket of the file's last row */
	size_t sound_size;                /* of the chunks so far */
	bool ended;
};

/* Returns the next terminated text, or NULL. */
static const char *take_text(const char **at, const char *end)
{
	const char *text = *at, *terminator = memchr(text, '\0', end - text);

	*at = terminator ? terminator + 1 : end;
	return terminator ? text : NULL;
}

static struct series *find_series(struct store *store, const struct stored_series *stored, const char *at)
{
	const char *end = at + stored->text_size, *name = take_text(&at, end);
	struct family *family = name ? store_family(store, name) : NULL;
	char labels[METRIC_LABELS_MAX * LABEL_VALUE_MAX] = "";
	struct series *series;
	size_t size = 0;

	if (!family || family->metric->kind != stored->kind)
		return NULL;
	for (const char *const *label = family->metric->labels; *label; label++) {
		const char *key = take_text(&at, end), *value = take_text(&at, end);

		if (!key || !value || strcmp(key, *label) != 0 || strlen(value) >= LABEL_VALUE_MAX)
			return NULL;
		size = stpcpy(labels + size, value) + 1 - labels;
	}
	series = at == end ? store_series(store, family, labels, size) : NULL;
	if (series && stored->kind == METRIC_HISTOGRAM)
		return stored->bin < HISTOGRAM_BINS ? family->series[stored->bin] : NULL;
	return series;
}

static void name_column(struct restorer *restorer, uint32_t column, struct series *series)
{
	if (restorer->columns[column])
		restorer->columns[column]->users--;
	if (series)
		series->users++;
	restorer->columns[column] = series;
	restorer->grown = true;
}

static bool restore_series(struct restorer *restorer, const char *body, size_t size)
{
	struct stored_series stored;

	for (size_t at = 0; at < size; at += sizeof(stored) + stored.text_size) {
		if (size - at < sizeof(stored))
			return false;
		memcpy(&stored, body + at, sizeof(stored));
		if (stored.column >= RING_COLUMNS_MAX || stored.text_size > size - at - sizeof(stored))
			return false;
		name_column(restorer, stored.column,
		            find_series(restorer->store, &stored, body + at + sizeof(stored)));
	}
	return true;
}

static bool restore_row(struct restorer *restorer, const struct chunk *chunk, const struct slot *slots)
{
	struct ring *ring = &restorer->store->ring;
	size_t count = chunk->size / sizeof(*slots);
	int row;

	if (chunk->size % sizeof(*slots) != 0 || count > RING_COLUMNS_MAX)
		return false;
	for (size_t i = 0; i < count; i++)
		if (!slot_is_sound(&slots[i]))
			return false;
	/* The files name every interface that came and went. Keeping them all would shorten everyone's
	 * history. */
	if (restorer->grown)
		store_prune(restorer->store);
	restorer->grown = false;
	/* Rows go backwards only where the daemon gave in to a clock that was set back. */
	if (chunk->bucket <= ring->newest[chunk->level])
		ring_rewind(ring, chunk->level, chunk->bucket);
	row = ring_begin_row(ring, chunk->level, chunk->bucket);
	restorer->row_buckets[chunk->level] = chunk->bucket + 1;
	for (size_t i = 0; i < count; i++) {
		struct series *series = restorer->columns[i];

		if (!series || !slots[i].flags)
			continue;
		*ring_slot(ring, row, series->column) = slots[i];
		series->born_ms -= chunk->level == LEVEL_MINUTES ? level_step_ms(LEVEL_MINUTES) : 0;
	}
	return true;
}

static bool restore_tasks(struct restorer *restorer, const struct chunk *chunk, const void *body)
{
	struct table_bucket *bucket;

	if (!tasks_v1_decode(body, chunk->size, chunk->bucket, level_step_ms(chunk->level) / 1000, &bucket))
		return false;
	/* Release 0.1.0 also stored unfinished buckets, which have no row. They are summed again from their
	 * parts. */
	FOREACH_TABLE(stored, restorer->store)
		if (stored->rows.table == &table_tasks &&
		    chunk->bucket == restorer->row_buckets[chunk->level] - 1)
			table_history_put(&stored->history, chunk->level, TAKE(bucket));
	free(bucket);
	return true;
}

static bool restore_chunk(struct restorer *restorer, const struct chunk *chunk, size_t size)
{
	const void *body = chunk + 1;

	if (size < sizeof(*chunk) || chunk->size != size - sizeof(*chunk) || chunk->level >= LEVEL_COUNT ||
	    chunk->bucket < 0 || chunk->bucket > TIME_MAX_MS / level_step_ms(chunk->level))
		return false;
	restorer->ended = chunk->type == CHUNK_END;
	switch (chunk->type) {
	case CHUNK_SERIES:
		return restore_series(restorer, body, chunk->size);
	case CHUNK_ROW:
		return restore_row(restorer, chunk, body);
	case CHUNK_TASKS:
		return restore_tasks(restorer, chunk, body);
	case CHUNK_TABLE:
		return table_chunk_restore(restorer->store, chunk->level, chunk->bucket, body, chunk->size);
	default:
		return restorer->ended;
	}
}

/* After a power loss, a file system can leave zeros where the last write was to go. */
static bool is_zeros(const char *bytes, size_t size)
{
	return size == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
}

static bool restore_chunks(struct restorer *restorer, const char *at, const char *end)
{
	AUTO(ZSTD_freeDCtx) ZSTD_DCtx *context = ZSTD_createDCtx();
	AUTO_FREE struct chunk *chunk = malloc(sizeof(*chunk) + CHUNK_MAX);
	struct chunk_frame frame;

	for (; context && chunk && (size_t)(end - at) >= sizeof(frame); at += sizeof(frame) + frame.size) {
		size_t size;

		memcpy(&frame, at, sizeof(frame));
		if (frame.size != ~frame.inverted_size)
			return is_zeros(at, end - at);
		if (frame.size > end - at - sizeof(frame))
			break;
		size = ZSTD_decompressDCtx(context, chunk, sizeof(*chunk) + CHUNK_MAX, at + sizeof(frame),
		                           frame.size);
		if (ZSTD_isError(size))
			return is_zeros(at + frame.size, end - at - frame.size);
		if (!restore_chunk(restorer, chunk, size))
			return false;
		restorer->sound_size += sizeof(frame) + frame.size;
	}
	return true;
}

enum file_verdict restore_file(struct store *store, const void *bytes, size_t size, bool recent,
                               size_t *ret_sound_size)
{
	AUTO_FREE struct series **columns = calloc(RING_COLUMNS_MAX, sizeof(*columns));
	struct restorer restorer = { store, columns };
	struct file_header header;
	bool sound;

	*ret_sound_size = 0;
	if (size < sizeof(header) || is_zeros(bytes, size))
		return recent ? FILE_DAMAGED : FILE_SOUND;
	memcpy(&header, bytes, sizeof(header));
	if (!columns || memcmp(header.magic, HISTORY_MAGIC, sizeof(header.magic)) != 0 ||
	    header.byte_order != 1 || header.version == 0)
		return FILE_DAMAGED;
	if (header.version > HISTORY_VERSION)
		return FILE_NEWER;
	sound = restore_chunks(&restorer, (const char *)bytes + sizeof(header), (const char *)bytes + size);
	FOREACH_SERIES(series, store)
		series->users = 0;
	*ret_sound_size = restorer.sound_size ? sizeof(header) + restorer.sound_size : 0;
	return sound && (restorer.ended || !recent) ? FILE_SOUND : FILE_DAMAGED;
}

/* So that the minutes before the damage are still there after the next restart. */
static void write_back(int directory_fd, const char *name, const char *bytes, size_t size)
{
	AUTO_CLOSE int fd = openat(directory_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);

	if (fd < 0 || write(fd, bytes, size) != (ssize_t)size)
		log_warning("the sound part of %s could not be kept", name);
}

static void set_aside(int directory_fd, const char *name, enum file_verdict verdict)
{
	const char *what = verdict == FILE_NEWER ? "newer" : "damaged";
	char aside[NAME_MAX + 32];
	unsigned number = 0;

	do
		snprintf(aside, sizeof(aside), "%s.%s-%u", name, what, ++number);
	while (faccessat(directory_fd, aside, F_OK, AT_SYMLINK_NOFOLLOW) == 0);
	if (renameat(directory_fd, name, directory_fd, aside) < 0)
		log_error("the history file %s is %s, and cannot be set aside: %s", name, what,
		          strerror(errno));
	else
		log_warning("the history file %s is %s, and was set aside as %s", name,
		            verdict == FILE_NEWER ? "from a newer hwmond" : "damaged or unreadable", aside);
}

/* Returns whether the file was set aside. */
static bool restore_named(struct store *store, int directory_fd, const char *name)
{
	AUTO_CLOSE int fd = file_open(directory_fd, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, "%s", name);
	bool recent = minutes_file_bucket(name) < 0;
	enum file_verdict verdict = FILE_DAMAGED;
	AUTO_FREE char *bytes = NULL;
	size_t sound_size = 0;
	struct stat st;

	if (fd == -ENOENT)
		return false;
	/* Read, not mapped: a bad sector must be an error, not a signal. */
	if (fd >= 0 && fstat(fd, &st) == 0 && S_ISREG(st.st_mode) && (bytes = malloc(st.st_size + 1))) {
		ssize_t size = 0, got;

		while ((got = read(fd, bytes + size, st.st_size - size)) > 0)
			size += got;
		if (got == 0)
			verdict = restore_file(store, bytes, size, recent, &sound_size);
	}
	if (verdict != FILE_SOUND)
		set_aside(directory_fd, name, verdict);
	if (verdict == FILE_DAMAGED && !recent && sound_size > 0)
		write_back(directory_fd, name, bytes, sound_size);
	return verdict != FILE_SOUND;
}

static int is_minutes_file(const struct dirent *entry)
{
	return minutes_file_bucket(entry->d_name) >= 0;
}

unsigned restore_directory(struct store *store, int directory_fd)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandirat(directory_fd, ".", &entries, is_minutes_file, alphasort);
	unsigned aside = 0;

	for (int i = 0; i < count; i++) {
		aside += restore_named(store, directory_fd, entries[i]->d_name);
		free(entries[i]);
	}
	aside += restore_named(store, directory_fd, RECENT_FILE);
	aside += restore_named(store, directory_fd, TABLES_PREFIX RECENT_FILE);
	store_resume(store);
	return aside;
}
