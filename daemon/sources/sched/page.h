/*
 * Decodes one page of the kernel's ring buffer (kernel/trace/ring_buffer.c). It is inline because it runs for
 * every event, where libtraceevent's kbuffer takes five times as long.
 */
#pragma once

#include "sources/sched/layout.h"

#include <string.h>

/* In the page's `commit` field, above the length. */
#define PAGE_MISSED_EVENTS (UINT32_C(1) << 31)
#define PAGE_LENGTH_MASK ((UINT32_C(1) << 30) - 1)

/* A record's type. 1 to 28 are events of that many words. */
#define RECORD_LONG_EVENT 0
#define RECORD_PADDING 29
#define RECORD_TIME_EXTEND 30
#define RECORD_TIME_STAMP 31
#define RECORD_DELTA_BITS 27
#define RECORD_STAMP_MASK ((UINT64_C(1) << 59) - 1)

struct record_header {
	uint32_t type : 5, delta_ns : RECORD_DELTA_BITS;
};

/* Each name has TRACE_NAME_SIZE bytes, arbitrary after a terminator. It lies in the page, or in `spare`. */
struct page_event {
	int64_t time_ns;
	enum tracepoint tracepoint;
	int32_t pid, next_pid; /* as in struct event_layout */
	uint8_t state;         /* switches only: 0 if `pid` could have run on, else a TASK_REPORT bit */
	const char *name;      /* switches only */
	const char *next_name;
	char spare[2][TRACE_NAME_SIZE];
};

/* A zeroed cursor is at the end of a page. */
struct page_cursor {
	const uint8_t *data;
	size_t left;
	uint64_t time_ns;
	bool missed; /* events were overwritten before this page */
};

static inline uint32_t page_load_u32(const uint8_t *bytes)
{
	uint32_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

static inline uint64_t page_load_long(const uint8_t *bytes, size_t size)
{
	uint64_t value;

	if (size == sizeof(uint32_t))
		return page_load_u32(bytes);
	memcpy(&value, bytes, sizeof(value));
	return value;
}

static inline int64_t page_time_ns(const struct page_cursor *cursor)
{
	/* 146 years fit, and no sum or difference of two times overflows. */
	return (int64_t)(cursor->time_ns & (UINT64_MAX >> 2));
}

/* A damaged page counts as an empty one that missed events. The bytes must outlive the cursor. */
static inline struct page_cursor page_open(const struct trace_layout *layout, const uint8_t *page,
                                           size_t size)
{
	size_t header_size = sizeof(uint64_t) + layout->commit_size;
	uint32_t commit;

	if (size < header_size)
		return (struct page_cursor){ .missed = true };
	commit = page_load_long(page + sizeof(uint64_t), layout->commit_size);
	if ((commit & PAGE_LENGTH_MASK) > size - header_size)
		return (struct page_cursor){ .missed = true };
	return (struct page_cursor){
		.data = page + header_size,
		.left = commit & PAGE_LENGTH_MASK,
		.time_ns = page_load_long(page, sizeof(uint64_t)),
		.missed = commit & PAGE_MISSED_EVENTS,
	};
}

static inline const char *page_find_name(const uint8_t *event, size_t size, struct name_field field,
                                         char spare[static TRACE_NAME_SIZE])
{
	uint32_t location, offset, length;

	if (!field.indirect)
		return (const char *)event + field.offset;
	location = page_load_u32(event + field.offset);
	offset = location & 0xffff;
	length = location >> 16;
	memset(spare, 0, TRACE_NAME_SIZE);
	if (offset + length <= size)
		memcpy(spare, event + offset, length < TRACE_NAME_SIZE ? length : TRACE_NAME_SIZE);
	return spare;
}

static inline bool page_decode(const struct trace_layout *layout, const uint8_t *event, size_t size,
                               struct page_event *ret)
{
	const struct event_layout *fields = layout->events;
	uint16_t id;

	if (size < sizeof(id))
		return false;
	memcpy(&id, event, sizeof(id));
	for (ret->tracepoint = 0; fields->id != id; fields++)
		if (++ret->tracepoint == TRACEPOINT_COUNT)
			return false;
	if (size < fields->size)
		return false;
	ret->pid = (int32_t)page_load_u32(event + fields->pid);
	ret->next_pid = (int32_t)page_load_u32(event + fields->next_pid);
	ret->next_name = page_find_name(event, size, fields->next_name, ret->spare[0]);
	if (ret->tracepoint == TRACEPOINT_SWITCH) {
		/* The bit above these eight marks preemption inside the kernel. */
		ret->state = (uint8_t)page_load_long(event + fields->state, fields->state_size);
		ret->name = page_find_name(event, size, fields->name, ret->spare[1]);
	}
	return true;
}

/*
 * Moves the clock past a record that is not a short event, and returns the record's length after its
 * header.
 */
static inline size_t page_pass_special(struct page_cursor *cursor, struct record_header header, uint32_t word)
{
	uint64_t long_ns = (uint64_t)word << RECORD_DELTA_BITS | header.delta_ns;

	switch (header.type) {
	case RECORD_PADDING:
		return header.delta_ns == 0 ? SIZE_MAX : word;
	case RECORD_TIME_EXTEND:
		cursor->time_ns += long_ns;
		return sizeof(word);
	case RECORD_TIME_STAMP:
		cursor->time_ns = (cursor->time_ns & ~RECORD_STAMP_MASK) | long_ns;
		return sizeof(word);
	default:
		cursor->time_ns += header.delta_ns;
		return word < sizeof(word) ? SIZE_MAX : word;
	}
}

/* Finds the next event that the layout knows. False at the end of the page. */
static inline bool page_next(struct page_cursor *cursor, const struct trace_layout *layout,
                             struct page_event *ret)
{
	struct record_header header;

	while (cursor->left >= sizeof(header) + sizeof(uint32_t)) {
		const uint8_t *body = cursor->data + sizeof(header);
		size_t length, skip = 0;

		memcpy(&header, cursor->data, sizeof(header));
		if (header.type != RECORD_LONG_EVENT && header.type < RECORD_PADDING) {
			cursor->time_ns += header.delta_ns;
			length = header.type * sizeof(uint32_t);
		} else {
			length = page_pass_special(cursor, header, page_load_u32(body));
			skip = header.type == RECORD_LONG_EVENT ? sizeof(uint32_t) : length;
		}
		if (length > cursor->left - sizeof(header))
			break;
		cursor->data = body + length;
		cursor->left -= sizeof(header) + length;
		if (page_decode(layout, body + skip, length - skip, ret)) {
			ret->time_ns = page_time_ns(cursor);
			return true;
		}
	}
	cursor->left = 0;
	return false;
}
