/* The latest context switches and losses of one GPU, on CLOCK_MONOTONIC. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OA_JOURNAL_ENTRIES 65536 /* 1 MiB, resident only as far as it has been filled */

struct oa_journal_entry {
	int64_t time_ns;
	uint32_t context;
	bool lost;
};

/* A zeroed journal is empty. */
struct oa_journal {
	struct oa_journal_entry *entries;
	uint64_t added;
};

/* The GPU's clock and ours at one moment. */
struct oa_anchor {
	uint32_t ticks;
	uint64_t ticks_hz;
	int64_t time_ns;
};

/* When a report with this time was made. A time that cannot be right gives the anchor's own. */
int64_t oa_anchor_time_ns(const struct oa_anchor *anchor, uint32_t ticks);

/* Overwrites the oldest entry when full. Times are made to rise strictly, so that pages can resume at one. */
void oa_journal_add(struct oa_journal *journal, struct oa_journal_entry entry);
void oa_journal_clear(struct oa_journal *journal);

/* The position of the first entry that is kept and not before `since_ns`. */
uint64_t oa_journal_seek(const struct oa_journal *journal, int64_t since_ns);

/* For a position from oa_journal_seek() or after it. NULL past the end. */
const struct oa_journal_entry *oa_journal_at(const struct oa_journal *journal, uint64_t position);
