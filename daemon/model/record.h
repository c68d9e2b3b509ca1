/*
 * What a worker sends to the server. A message is one `struct message_header` and whole records. Messages
 * with `more` set wait for the one that ends the batch, so the server never sees half a tick.
 */
#pragma once

#include "model/trace_event.h"

#include <stddef.h>

#define MESSAGE_MAX 32768 /* larger ones fail on a SOCK_SEQPACKET socket with default buffers */
#define BATCH_MAX (96u << 20)
#define TOPOLOGY_PART_MAX (8u << 20)
#define STATE_TEXT_MAX 768

struct message_header {
	uint64_t more;
};

/* Texts follow a record's struct, each with its terminator. Records are padded to multiples of 8 bytes. */
enum record_type {
	RECORD_STATE,      /* record_state, then detail and remedy */
	RECORD_CLOSED,     /* no body: the sampler's series ids and rows are void */
	RECORD_SERIES,     /* record_series, then the label values */
	RECORD_ESTIMATE,   /* record_series */
	RECORD_RETIRE,     /* record_series */
	RECORD_VALUES,     /* any number of record_value */
	RECORD_BEGIN,      /* record_tick, before the tick's values and rows */
	RECORD_COMMIT,     /* record_tick, after them */
	RECORD_TOPOLOGY,   /* record_topology, then a piece of JSON text */
	RECORD_ROW,        /* record_row, then the packed row */
	RECORD_ROW_GONE,   /* record_row, then the packed key */
	RECORD_HIDEPID,    /* record_hidepid */
	RECORD_EVENT,      /* event */
	RECORD_EVENTS_END, /* record_events_end */
	RECORD_WORKER,     /* record_worker */
	RECORD_LEFT_OUT,   /* record_left_out */
	RECORD_CALLER,     /* found_caller, then the path of its cgroup */
	RECORD_TYPE_COUNT,
};

struct record_header {
	uint16_t type;
	uint16_t sampler; /* its position in the role */
	uint32_t size;    /* of what follows, without padding */
};

#define RECORD_PADDED(size) (((size_t)(size) + 7) & ~(size_t)7)

enum phase {
	PHASE_CLOSED,
	PHASE_OPEN,    /* but it needs no ticks */
	PHASE_TICKING, /* expect a commit at every tick after record_state.tick_ms */
};

struct record_state {
	int64_t tick_ms;
	uint32_t state;
	uint32_t phase;
};

struct record_series {
	uint32_t id;
	uint32_t metric; /* its position in the source */
};

/* The value is sum / weight. For a rate they are a count and seconds, scaled up to full coverage. */
struct record_value {
	double sum, weight;
	float coverage;
	uint32_t id : 20;
	uint32_t bin : 6;
	uint32_t reason : 6; /* STATE_RUNNING if there is a value */
};

struct record_tick {
	int64_t time_ms;      /* its end, in wall time */
	uint32_t length_ms;   /* how much time the values stand for; 0 if the sampler sat this tick out */
	uint16_t reason;      /* other than STATE_RUNNING: the values do not belong to this tick, and why */
	uint16_t row_seconds; /* it carries the rows of this many seconds, if the sampler has any */
	double row_elapsed;   /* how long those really took, in seconds */
};

struct record_topology {
	uint32_t first, last; /* which piece this is */
};

struct record_row {
	uint64_t table; /* table_id() */
};

struct record_hidepid {
	uint32_t hidden, exempt_gid;
};

struct record_events_end {
	uint64_t request;
	int64_t complete_until_ns;
};

struct record_left_out {
	uint32_t cap; /* its position in the source, or SOURCE_CAPS_MAX for SAMPLER_SERIES_MAX */
	uint32_t count;
};

struct record_worker {
	uint64_t generation; /* of the desired state that is in force */
	int64_t cpu_ns;
};
