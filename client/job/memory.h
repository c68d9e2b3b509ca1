/* The memory of a whole job, and which NUMA nodes hold it. */
#pragma once

#include "base/field.h"
#include "job/tree.h"

/* A zeroed one is empty. */
struct memory {
	double bytes, peak_bytes;
	/* From the last walk through the page tables: what the resident sets count more than once. */
	double repeated_bytes;
	uint64_t walked_pids; /* a hash */
	double walk_due;
	double local_byte_seconds, remote_byte_seconds, placed_seconds, placed_at;
};

/* `now` is in seconds since the job began. */
void memory_add(struct memory *memory, const struct tree *tree, double now);
void memory_describe(const struct memory *memory, double max_rss_bytes, struct json_object *job);
