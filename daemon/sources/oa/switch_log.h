/* The latest context switches and losses of one GPU, on CLOCK_MONOTONIC. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OA_SWITCH_LOG_ENTRIES 65536 /* 1 MiB, resident only as far as it has been filled */

struct oa_switch {
	int64_t time_ns;
	uint32_t context;
	bool lost;
};

/* A zeroed switch log is empty. */
struct oa_switch_log {
	struct oa_switch *entries;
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

/*
 * When it is full, the oldest entry goes and the next becomes a loss, so that a reader knows. Times are made
 * to rise strictly, so that pages can resume at one.
 */
void oa_switch_log_add(struct oa_switch_log *log, struct oa_switch entry);
void oa_switch_log_clear(struct oa_switch_log *log);

/* The position of the first entry that is kept and not before `since_ns`. */
uint64_t oa_switch_log_seek(const struct oa_switch_log *log, int64_t since_ns);

/* For a position from oa_switch_log_seek() or after it. NULL past the end. */
const struct oa_switch *oa_switch_log_at(const struct oa_switch_log *log, uint64_t position);
