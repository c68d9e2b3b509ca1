/* A worker's socket to the server, which gathers records into messages. */
#pragma once

#include "model/record.h"

#include <stdbool.h>

struct channel {
	int fd;     /* blocking: a slow server holds the worker up, and nothing is lost */
	int error;  /* once set, the server is gone */
	bool begun; /* messages of an unfinished batch are out */
	size_t used;
	struct record_header *values; /* the last record, if it is a RECORD_VALUES that can grow */
	_Alignas(8) unsigned char buffer[MESSAGE_MAX];
};

/* Starts a record and returns the place of its body. */
void *channel_reserve(struct channel *channel, enum record_type type, unsigned sampler, size_t size);
void channel_put(struct channel *channel, enum record_type type, unsigned sampler, const void *body,
                 size_t size);

/* Ends the batch, if there is one. Returns channel->error. */
int channel_flush(struct channel *channel);
