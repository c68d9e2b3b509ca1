/* Where the running kernel puts things in a trace page. It is read from tracefs, never assumed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TRACE_NAME_SIZE 16 /* TASK_COMM_LEN */

enum tracepoint {
	TRACEPOINT_SWITCH,
	TRACEPOINT_WAKING,
	TRACEPOINT_WAKEUP_NEW,
	TRACEPOINT_COUNT,
};

struct name_field {
	uint32_t offset;
	bool indirect; /* __data_loc: the field holds the text's offset and length */
};

/* Offsets into one event. `pid` is the task that was running, `next_pid` the one that was chosen or woken. */
struct event_layout {
	uint16_t id;
	uint32_t size; /* an event at least this long holds every field */
	uint32_t pid, next_pid;
	struct name_field next_name;
	struct name_field name;     /* switches only */
	uint32_t state, state_size; /* the same */
};

struct trace_layout {
	size_t page_size;
	size_t commit_size; /* the kernel's long */
	struct event_layout events[TRACEPOINT_COUNT];
};

/* Its name below events/sched. */
const char *tracepoint_name(enum tracepoint tracepoint);

/* Takes the texts of events/header_page and of each tracepoint's format. Returns 0, -EINVAL or -ENOMEM. */
int trace_layout_parse(char *header_page, char *const formats[static TRACEPOINT_COUNT], size_t page_size,
                       struct trace_layout *ret);
