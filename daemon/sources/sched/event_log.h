/*
 * The latest single events, 16 bytes each, in a ring of chunks. A thread's name is stored once in each chunk
 * that mentions it, so every chunk can be read, or dropped, alone. Only what is written is resident.
 */
#pragma once

#include "sources/sched/event_types.h"

#include <stdbool.h>
#include <stddef.h>

#define LOG_CHUNK_RECORDS 4096
#define LOG_RESERVED_RECORDS 5 /* an event and two names */

struct log_record {
	uint32_t offset_ns; /* from the start of the chunk */
	uint16_t cpu;
	uint8_t kind; /* enum event_kind */
	char state;
	int32_t pid;
	union {
		int32_t next_pid;
		uint32_t number;
	};
};

struct log_chunk {
	int64_t start_ns, end_ns;
	size_t used;
	struct log_record *records;
};

/* A zeroed log keeps nothing. */
struct event_log {
	struct log_record *memory;
	struct log_chunk *chunks, *current;
	size_t chunk_count;
	uint32_t oldest, newest; /* chunks are numbered from 1, in the order of their use */
	int64_t time_ns;         /* of the latest event */
};

int event_log_init(struct event_log *log, size_t bytes);
void event_log_done(struct event_log *log);

/* For event_log_reserve(). */
void event_log_next_chunk(struct event_log *log);

/*
 * Makes room for one event and the names that it needs. Returns the number of the chunk that they will be in,
 * or 0 if the log keeps nothing. Times are made to rise strictly, so that a time can serve as a cursor.
 */
static inline uint32_t event_log_reserve(struct event_log *log, int64_t time_ns)
{
	if (!log->memory)
		return 0;
	log->time_ns = time_ns > log->time_ns ? time_ns : log->time_ns + 1;
	if (!log->current || log->current->used > LOG_CHUNK_RECORDS - LOG_RESERVED_RECORDS ||
	    log->time_ns - log->current->start_ns > UINT32_MAX)
		event_log_next_chunk(log);
	return log->newest;
}

/* These two follow a reservation: first the names, then the event. */
void event_log_name(struct event_log *log, int32_t pid, const char name[static 16]);

static inline void event_log_add(struct event_log *log, struct log_record record)
{
	record.offset_ns = (uint32_t)(log->time_ns - log->current->start_ns);
	log->current->end_ns = log->time_ns;
	log->current->records[log->current->used++] = record;
}

/* Reserves and adds an event that names no thread. */
void event_log_mark(struct event_log *log, enum event_kind kind, int64_t time_ns, unsigned cpu,
                    uint64_t number);

/* Gives back the chunks that hold nothing newer than this. */
void event_log_expire(struct event_log *log, int64_t before_ns);

/* Passes on the events in [since, until), in order, until `take` returns false. */
void event_log_read(const struct event_log *log, int64_t since_ns, int64_t until_ns,
                    bool (*take)(void *user, const struct trace_event *event), void *user);
