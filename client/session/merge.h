/*
 * Joins pages of a history into the answer that one request would have had. It works on text, which takes a
 * twentieth of the memory of a tree.
 */
#pragma once

#include "base/series.h"

struct merge;

/* `outline` is the answer for the whole window without any series, and `axis` its steps. */
struct merge *merge_new(const char *outline, const struct series_axis *axis);
void merge_free(struct merge *merge);
DEFINE_CLEANUP(struct merge *, merge_free)

/* Series keep the order in which they are first seen. This shows those of a snapshot. */
void merge_set_order(struct merge *merge, const char *snapshot);

/* Each series' pages come in order of time, and may overlap. Returns 0, or -EFBIG beyond MERGE_BYTES_MAX. */
#define MERGE_BYTES_MAX (128u << 20)
int merge_add(struct merge *merge, const char *page);

/* Ends the merge. The caller frees the text. */
char *merge_finish(struct merge *merge);
