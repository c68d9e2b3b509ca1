/*
 * History files, version 1; docs/history.md describes them. Numbers are in the machine's byte order.
 * A file is a header and chunks. A chunk is a frame and one zstd frame with a checksum, which holds a
 * `struct chunk` and its body.
 */
#pragma once

#include <stdint.h>

#define HISTORY_MAGIC "hwmond-h"
#define HISTORY_VERSION 1
#define CHUNK_MAX (4u << 20)

#define RECENT_FILE "recent.hwh"           /* the finer levels, written at a clean stop */
#define MINUTES_FILE "minutes-%010lld.hwh" /* one appended row a minute; named after its first */
#define MINUTES_PER_FILE 60

/*
 * With this before its name, a file has the CHUNK_TABLE chunks of its namesake. Release 0.1.0 would take such
 * a chunk for damage, and passes over such a name.
 */
#define TABLES_PREFIX "tables-"

struct file_header {
	char magic[8];
	uint32_t version;
	uint32_t byte_order; /* 1 */
};

/* With the size given twice, a damaged one cannot pass for a write that was cut short. */
struct chunk_frame {
	uint32_t size, inverted_size;
};

enum chunk_type {
	CHUNK_SERIES = 1, /* any number of: stored_series, then its text */
	CHUNK_ROW,        /* a struct slot for each column from 0 up */
	CHUNK_TASKS,      /* as in tasks_v1.c */
	CHUNK_END,        /* closes the recent file */
	CHUNK_TABLE,      /* as in table_chunk.c */

	/* These only pass from the server to the archiver. */
	CHUNK_OPEN_RECENT = 100,
	CHUNK_OPEN_MINUTES, /* the body is an int64_t: files wholly before that bucket have expired */
	CHUNK_SYNC,         /* answered with an int32_t: 0, or the errno that cost the open file */
};

struct chunk {
	uint16_t type;
	uint16_t level;
	uint32_t size; /* of the body */
	int64_t bucket;
};

/* Names a column from here on. The text is the metric's name, then each label's name and value, all
 * terminated. */
struct stored_series {
	uint32_t column;
	uint16_t text_size;
	uint8_t kind;
	uint8_t bin;
};

/* The first bucket of a minutes file, with or without TABLES_PREFIX, or -1 for any other name. */
int64_t minutes_file_bucket(const char *name);
