#include "recording/notes.h"

#include "base/report.h"
#include "recording/compression.h"
#include "recording/timed.h"

/* Long enough that successive lists of tasks compress against each other, and unpacked in a millisecond. */
#define BATCH_BYTES (512u << 10)
#define COMPRESSION_LEVEL 1

struct note {
	int64_t time_ms;
	uint32_t interval_ms, batch, offset, size;
};

struct note_batch {
	uint64_t place;
	uint32_t packed_size, size;
};

void notes_free(struct notes *notes)
{
	free(notes->items);
	free(notes->batches);
	free(notes->open);
	free(notes->unpacked);
}

static void close_batch(struct notes *notes, struct storage *storage)
{
	struct compression zstd = compression_load();
	AUTO_FREE char *text = TAKE(notes->open);
	size_t size = zstd.compressBound(notes->open_size);
	AUTO_FREE char *packed = must(malloc(size));

	size = zstd.compress(packed, size, text, notes->open_size, COMPRESSION_LEVEL);
	if (zstd.isError(size))
		report_out_of_memory();
	STORAGE_RESERVE(storage, notes->batches, notes->batch_capacity, notes->batch_count + 1);
	notes->batches[notes->batch_count++] =
		(struct note_batch){ storage_put(storage, packed, size), (uint32_t)size,
		                     (uint32_t)notes->open_size };
	notes->open_size = 0;
}

void notes_add(struct notes *notes, struct storage *storage, int64_t time_ms, uint32_t interval_ms,
               struct span json)
{
	if (notes->count > 0 && time_ms < notes->items[notes->count - 1].time_ms)
		return;
	STORAGE_RESERVE(storage, notes->items, notes->capacity, notes->count + 1);
	notes->items[notes->count++] = (struct note){ time_ms, interval_ms, (uint32_t)notes->batch_count,
		                                      (uint32_t)notes->open_size, (uint32_t)json.size };
	notes->open = must(realloc(notes->open, notes->open_size + json.size));
	memcpy(notes->open + notes->open_size, json.text, json.size);
	notes->open_size += json.size;
	if (notes->open_size >= BATCH_BYTES)
		close_batch(notes, storage);
}

size_t notes_after(const struct notes *notes, int64_t time_ms)
{
	return timed_first_after(notes->items, notes->count, sizeof(struct note), time_ms);
}

int64_t notes_start_ms(const struct notes *notes, size_t index)
{
	return notes->items[index].time_ms - notes->items[index].interval_ms;
}

static void unpack(struct notes *notes, const struct storage *storage, size_t index)
{
	const struct note_batch *batch = &notes->batches[index];
	AUTO_FREE char *packed = must(malloc(batch->packed_size));

	storage_get(storage, batch->place, packed, batch->packed_size);
	free(notes->unpacked);
	notes->unpacked = must(malloc(batch->size));
	notes->unpacked_batch = index;
	if (compression_load().decompress(notes->unpacked, batch->size, packed, batch->packed_size) !=
	    batch->size)
		report_out_of_memory();
}

struct span notes_text(struct notes *notes, const struct storage *storage, size_t index)
{
	const struct note *note = &notes->items[index];

	if (note->batch == notes->batch_count)
		return (struct span){ notes->open + note->offset, note->size };
	if (!notes->unpacked || notes->unpacked_batch != note->batch)
		unpack(notes, storage, note->batch);
	return (struct span){ notes->unpacked + note->offset, note->size };
}

struct span notes_text_at(struct notes *notes, const struct storage *storage, int64_t time_ms)
{
	size_t after = notes_after(notes, time_ms);

	return notes->count ? notes_text(notes, storage, after ? after - 1 : 0) : span_of("");
}
