/* Results of one method that are kept as text, in order of time. They are compressed in batches. */
#pragma once

#include "common/json/scan.h"
#include "recording/storage.h"

/* A zeroed one is empty. */
struct notes {
	struct note *items;
	size_t count, capacity;
	struct note_batch *batches;
	size_t batch_count, batch_capacity;
	char *open; /* The batch that is being filled. */
	size_t open_size;
	char *unpacked; /* The full batch that was last read. */
	size_t unpacked_batch;
};

void notes_free(struct notes *notes);

/* Drops a note that is earlier than the last. It is about the `interval_ms` up to its time. */
void notes_add(struct notes *notes, struct storage *storage, int64_t time_ms, uint32_t interval_ms,
               struct span json);

/* The first note that is later than `time_ms`, or the count. */
size_t notes_after(const struct notes *notes, int64_t time_ms);
int64_t notes_start_ms(const struct notes *notes, size_t index);

/* A text lasts until the next one of these notes is fetched. */
struct span notes_text(struct notes *notes, const struct storage *storage, size_t index);
/* That of the last note up to `time_ms`, or else of the first. It is absent if there are none. */
struct span notes_text_at(struct notes *notes, const struct storage *storage, int64_t time_ms);
