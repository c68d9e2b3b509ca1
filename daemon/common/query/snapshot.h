/* The newest values, for `snapshot` and for a subscription's samples. */
#pragma once

#include "common/query/selection.h"

extern const struct param snapshot_params[], subscribe_params[];

/* The metrics of one snapshot that have been encoded so far. A zeroed one has none. */
struct snapshot_text {
	struct json_out text;
	struct {
		uint32_t start, end; /* both 0 until it is encoded */
	} * metrics;
	struct json_out all; /* empty until all are asked for */
};

/* Keeps the memory. */
void snapshot_text_forget(struct snapshot_text *text);
void snapshot_text_free(struct snapshot_text *text);

/*
 * Writes the members of a snapshot; selection_check() then tells whether it is whole. Metrics that are
 * selected with all their series come from `shared`, if that is given, or are added to it.
 */
void snapshot_write(struct json_out *out, struct query_reader *reader, struct metric_selection *selection,
                    bool totals, struct snapshot_text *shared);

/* What `subscribe` asks for. Returns 0 or request_fail(). */
int subscribe_parse(struct request *request, struct query_reader *reader,
                    struct metric_selection *ret_selection, int64_t *ret_interval_ms);
