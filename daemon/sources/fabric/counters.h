/* A port's counters: which file holds each on which adapter, and how far it moved. */
#pragma once

#include "model/state.h"
#include "sources/fabric/link.h"

#include <stdint.h>

enum port_counter {
	PORT_RECEIVED_BYTES,
	PORT_SENT_BYTES,
	PORT_RECEIVED_PACKETS,
	PORT_SENT_PACKETS,
	PORT_WAITS,
	PORT_RECEIVE_NOTICES,
	PORT_SEND_NOTICES,
	PORT_SYMBOL_ERRORS,
	PORT_RECEIVE_ERRORS,
	PORT_RECOVERIES,
	PORT_DISCARDS,
	PORT_NO_BUFFER,
	PORT_SEQUENCE_ERRORS,
	PORT_TIMEOUTS,
	PORT_DOWNS, /* the one without a series */
	PORT_COUNTER_COUNT,
};

/* Start with a zeroed one. */
struct counter_reading {
	const struct counter_file *file; /* the first that could be read, or NULL */
	enum state state;                /* STATE_RUNNING and STATE_SATURATED come with a value */
	uint64_t value;
	int64_t time_ns;
};

/* Each read is a question to the adapter's firmware, which may take any time. */
void counter_read(int port_fd, enum fabric_kind kind, enum port_counter counter,
                  struct counter_reading *reading);

/* What a counter has counted since the caller last zeroed `count` and `seconds`. Start with a zeroed one. */
struct counter_tally {
	struct counter_reading before;
	enum state state;
	double count, seconds;
};

/* Returns the step, in the base unit. For a counter that has just saturated, that is the least it can be. */
double counter_tally_add(struct counter_tally *tally, const struct counter_reading *now);
