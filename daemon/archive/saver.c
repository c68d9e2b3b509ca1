#include "archive/saver.h"

#include "archive/format.h"
#include "archive/table_chunk.h"
#include "base/array.h"
#include "base/log.h"

#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#define BATCH_BYTES (8u << 20) /* of minutes that are made up for at once */
#define SERIES_CHUNK_BYTES 65536
#define PATIENCE_MS 20000

/* Returns the place of the body, or NULL, after which the open file is given up. */
static char *begin_chunk(struct saver *saver, enum chunk_type type, enum level level, int64_t bucket,
                         size_t size)
{
	struct chunk chunk = { type, level, size, bucket };

	if (ARRAY_RESERVE(saver->queue, saver->capacity, saver->queued + sizeof(chunk) + size) < 0) {
		saver->error = ENOMEM;
		saver->saved_minute = 0;
		return NULL;
	}
	saver->queued += sizeof(chunk) + size;
	return mempcpy(saver->queue + saver->queued - size - sizeof(chunk), &chunk, sizeof(chunk));
}

static void put_chunk(struct saver *saver, enum chunk_type type, enum level level, int64_t bucket,
                      const void *body, size_t size)
{
	char *place = begin_chunk(saver, type, level, bucket, size);

	if (place && size > 0)
		memcpy(place, body, size);
	saver->unanswered += place && type == CHUNK_SYNC;
}

static char *describe_series(const struct series *series, char *at)
{
	const struct family *family = series->family;
	struct stored_series stored = { series->column, .kind = family->metric->kind };
	char *text = at + sizeof(stored), *end = stpcpy(text, family->metric->name) + 1;
	const char *value = series->labels;

	for (const char *const *label = family->metric->labels; *label; label++, value += strlen(value) + 1)
		end = stpcpy(stpcpy(end, *label) + 1, value) + 1;
	while (stored.kind == METRIC_HISTOGRAM && family->series[stored.bin] != series)
		stored.bin++;
	stored.text_size = end - text;
	memcpy(at, &stored, sizeof(stored));
	return end;
}

/* Names the columns that the open file does not know. In a minutes file, only those that have a slot in
 * `row`. */
static void put_series(struct saver *saver, int row)
{
	const struct store *store = saver->store;
	char body[SERIES_CHUNK_BYTES + 2048], *end = body;

	for (const struct family *family = store->families; family < store->families + store->family_count;
	     family++)
		for (size_t i = 0; i < family->count; i++) {
			struct series *series = family->series[i];

			if (series->column < 0 || series->saved_in == saver->file_number ||
			    (row >= 0 && !ring_slot(&store->ring, row, series->column)->flags))
				continue;
			series->saved_in = saver->file_number;
			end = describe_series(series, end);
			if (end - body >= SERIES_CHUNK_BYTES) {
				put_chunk(saver, CHUNK_SERIES, 0, 0, body, end - body);
				end = body;
			}
		}
	if (end > body)
		put_chunk(saver, CHUNK_SERIES, 0, 0, body, end - body);
}

static void put_table(struct saver *saver, const struct table *table, enum level level,
                      const struct table_bucket *bucket)
{
	table_chunk_encode(table, bucket,
	                   begin_chunk(saver, CHUNK_TABLE, level, bucket->number,
	                               table_chunk_encode(table, bucket, NULL)));
}

static void put_bucket(struct saver *saver, enum level level, int64_t bucket)
{
	const size_t block_bytes = RING_BLOCK_COLUMNS * sizeof(struct slot);
	const struct ring *ring = &saver->store->ring;
	int row = ring_find_row(ring, level, bucket);
	char *place =
		row >= 0 ? begin_chunk(saver, CHUNK_ROW, level, bucket, ring->block_end * block_bytes) : NULL;

	for (size_t b = 0; place && b < ring->block_end; b++, place += block_bytes)
		if (ring->blocks[b].slots)
			memcpy(place, ring_slot(ring, row, b * RING_BLOCK_COLUMNS), block_bytes);
		else
			memset(place, 0, block_bytes);
	FOREACH_TABLE(stored, saver->store) {
		const struct table_bucket *kept = table_history_get(&stored->history, level, bucket);

		if (kept)
			put_table(saver, stored->rows.table, level, kept);
	}
}

/* The first minute from this one on that the ring holds. */
static int64_t next_held_minute(const struct ring *ring, int64_t minute)
{
	minute = MAX(minute, ring->newest[LEVEL_MINUTES] - ring->rows[LEVEL_MINUTES] + 1);
	while (minute <= ring->newest[LEVEL_MINUTES] && ring_find_row(ring, LEVEL_MINUTES, minute) < 0)
		minute++;
	return minute;
}

/* Queues the oldest minutes that are not on disk, as far as they go into one file. That is one, as a rule. */
static void put_due_minutes(struct saver *saver)
{
	const struct ring *ring = &saver->store->ring;
	int64_t newest = ring->newest[LEVEL_MINUTES], expired = newest - ring->limits.rows[LEVEL_MINUTES];
	int64_t first = next_held_minute(ring, saver->due_minute);

	if (saver->fd < 0 || saver->unanswered > 0 || !saver->due_minute || first > newest)
		return;
	if (!saver->saved_minute || first / MINUTES_PER_FILE != saver->saved_minute / MINUTES_PER_FILE) {
		saver->file_number++;
		put_chunk(saver, CHUNK_OPEN_MINUTES, LEVEL_MINUTES, first, &expired, sizeof(expired));
	}
	for (int64_t minute = first;
	     minute <= newest && minute / MINUTES_PER_FILE == first / MINUTES_PER_FILE;
	     minute = next_held_minute(ring, minute + 1)) {
		saver->saved_minute = minute;
		put_series(saver, ring_find_row(ring, LEVEL_MINUTES, minute));
		put_bucket(saver, LEVEL_MINUTES, minute);
		if (saver->queued > BATCH_BYTES || !saver->saved_minute)
			break;
	}
	put_chunk(saver, CHUNK_SYNC, 0, 0, NULL, 0);
	sd_event_source_set_io_events(saver->io, EPOLLIN | EPOLLOUT);
}

static void note_result(struct saver *saver, int error)
{
	if (error && error != saver->error)
		log_error("history cannot be saved, and sampling goes on: %s", strerror(error));
	else if (!error && saver->error)
		log_info("history is being saved again");
	saver->error = error;
	if (error)
		saver->saved_minute = 0;
}

/* Sends and receives what can be without waiting. False if the archiver is gone. */
static bool exchange(struct saver *saver)
{
	int32_t answer;
	ssize_t size;

	while (saver->sent < saver->queued &&
	       (size = send(saver->fd, saver->queue + saver->sent, saver->queued - saver->sent,
	                    MSG_DONTWAIT | MSG_NOSIGNAL)) > 0)
		saver->sent += size;
	if (saver->sent == saver->queued) {
		free(TAKE(saver->queue));
		saver->sent = saver->queued = saver->capacity = 0;
	}
	while ((size = recv(saver->fd, &answer, sizeof(answer), MSG_DONTWAIT)) == sizeof(answer)) {
		saver->unanswered -= saver->unanswered > 0;
		saver->minutes_waited = 0;
		note_result(saver, answer);
		if (saver->saved_minute) {
			saver->due_minute = saver->saved_minute + 1;
			put_due_minutes(saver);
		}
	}
	sd_event_source_set_io_events(saver->io, EPOLLIN | (saver->queued ? EPOLLOUT : 0));
	return size < 0 && errno == EAGAIN;
}

static int on_io(sd_event_source *source, int fd, uint32_t events, void *user)
{
	if (!exchange(user))
		saver_detach(user);
	return 0;
}

void saver_detach(struct saver *saver)
{
	saver->io = sd_event_source_disable_unref(saver->io);
	close_fd(&saver->fd);
	free(TAKE(saver->queue));
	saver->sent = saver->queued = saver->capacity = 0;
	saver->unanswered = 0;
	saver->saved_minute = 0;
}

int saver_attach(struct saver *saver, sd_event *event, int fd)
{
	int r;

	saver_detach(saver);
	saver->fd = fd;
	r = sd_event_add_io(event, &saver->io, fd, EPOLLIN, on_io, saver);
	if (r < 0)
		saver_detach(saver);
	put_due_minutes(saver);
	return r;
}

void saver_save_minute(struct saver *saver, int64_t bucket)
{
	/* The first minute, or the clock was set back for good. */
	if (!saver->due_minute || bucket < saver->due_minute || bucket <= saver->saved_minute) {
		saver->due_minute = saver->due_minute ? MIN(saver->due_minute, bucket) : bucket;
		saver->saved_minute = 0;
	}
	if (saver->unanswered > 0 && ++saver->minutes_waited > 1)
		note_result(saver, ETIMEDOUT);
	put_due_minutes(saver);
}

/* Waits until the queue is sent, and with `answers` until the archiver has given them all. */
static int drain(struct saver *saver, bool answers)
{
	while (exchange(saver)) {
		struct pollfd wanted = { saver->fd, POLLIN | (saver->queued ? POLLOUT : 0) };

		if (!saver->queued && !(answers && saver->unanswered))
			return 0;
		if (poll(&wanted, 1, PATIENCE_MS) == 0)
			return -ETIMEDOUT;
	}
	return -EPIPE;
}

int saver_save_recent(struct saver *saver)
{
	const struct ring *ring = &saver->store->ring;
	int r;

	if (saver->fd < 0)
		return -EPIPE;
	put_due_minutes(saver);
	r = drain(saver, true);
	if (r < 0)
		return r;
	saver->saved_minute = 0;
	saver->file_number++;
	put_chunk(saver, CHUNK_OPEN_RECENT, 0, 0, NULL, 0);
	put_series(saver, -1);
	for (enum level level = LEVEL_FINE; level < LEVEL_MINUTES; level++)
		for (int64_t bucket = MAX(ring->newest[level] - ring->rows[level] + 1, 0);
		     r == 0 && bucket <= ring->newest[level]; bucket++) {
			put_bucket(saver, level, bucket);
			r = saver->queued > 0 ? drain(saver, false) : 0;
		}
	put_chunk(saver, CHUNK_END, 0, 0, NULL, 0);
	put_chunk(saver, CHUNK_SYNC, 0, 0, NULL, 0);
	if (r == 0)
		r = drain(saver, true);
	return r < 0 ? r : -saver->error;
}
