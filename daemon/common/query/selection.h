/* The series that the parameter `metrics` means. */
#pragma once

#include "common/query/reader.h"
#include "common/query/request.h"

enum extent {
	EXTENT_NONE,
	EXTENT_SOME, /* the labels decide */
	EXTENT_ALL,
};

/* A zeroed one means every series. */
struct metric_selection {
	uint8_t *extents; /* for each metric of the reader */
	char *texts;      /* the patterns that test labels, each terminated */
	size_t text_size, pattern_count;
	struct pattern **patterns; /* made from the texts while they are needed */
	uint64_t steps;            /* of matching, for the current answer */
	uint64_t part, parts;      /* if `parts` is set: only the series whose hash leaves this remainder */
	bool out_of_memory;
};

/* These two return 0 or request_fail(). *ret is zeroed beforehand, and must be freed either way. */
int selection_parse(struct request *request, struct query_reader *reader, struct metric_selection *ret);
/* After walking: whether the walks were complete. */
int selection_check(const struct metric_selection *selection, struct request *request);

/* Keeps only what it takes to use the selection again, which is about the size of its request. */
void selection_rest(struct metric_selection *selection);
void selection_free(struct metric_selection *selection);
#define AUTO_SELECTION __attribute__((cleanup(selection_free)))

static inline enum extent selection_extent(const struct metric_selection *selection, size_t metric)
{
	return selection->extents ? selection->extents[metric] : EXTENT_ALL;
}

/* `if (selection_open(..., &walk)) while (selection_next(&walk))` visits one metric's selected series. */
struct selection_walk {
	struct query_metric metric;
	struct query_series series;

	struct metric_selection *selection;
	struct query_reader *reader;
	uint64_t patterns; /* a bit for each that names the metric */
	size_t next;
};

bool selection_open(struct metric_selection *selection, struct query_reader *reader, size_t metric,
                    struct selection_walk *ret);
bool selection_next(struct selection_walk *walk);

/* Writes `left_out`, for the caps that bite on the selected metrics. `span` is NULL for the present. */
void selection_write_left_out(const struct metric_selection *selection, struct query_reader *reader,
                              const struct query_span *span, struct json_out *out);
