#include "common/query/selection.h"

#include "common/nearest.h"

#include <fnmatch.h>
#include <string.h>

/* About as long as the largest history takes. Ordinary patterns need 5 to 50 steps for a series. */
#define MATCHING_STEPS_MAX 8000000

_Static_assert(STRINGS_MAX <= 64, "a walk has a bit for each pattern");

static bool can_match(struct metric_selection *selection, const struct pattern *pattern,
                      const struct query_metric *metric)
{
	struct labels labels = { metric->label_count, metric->labels };

	return selection->steps <= MATCHING_STEPS_MAX &&
	       pattern_names(pattern, metric->name, &labels, &selection->steps);
}

/* With a glob, it is enough that one of its metrics has the label. */
static int check_label(struct request *request, struct query_reader *reader, const struct pattern *pattern,
                       const char *label)
{
	struct nearest nearest = { .word = label };
	struct query_metric metric;
	bool named = false;

	for (size_t i = 0; i < reader->metric_count; i++) {
		if (!reader->read->metric(reader, i, &metric) ||
		    fnmatch(pattern_name(pattern), metric.name, 0) != 0)
			continue;
		named = true;
		for (size_t k = 0; k < metric.label_count; k++)
			if (strcmp(metric.labels[k], label) == 0)
				return 0;
	}
	for (size_t i = 0; named && i < reader->metric_count; i++)
		if (reader->read->metric(reader, i, &metric) &&
		    fnmatch(pattern_name(pattern), metric.name, 0) == 0)
			for (size_t k = 0; k < metric.label_count; k++)
				nearest_offer(&nearest, metric.labels[k]);
	if (nearest.best)
		return request_fail(request, ERROR_PARAMS,
		                    "%s has no label \"%.40s\"; did you mean \"%.40s\"?",
		                    pattern_name(pattern), label, nearest.best);
	return named ? request_fail(request, ERROR_PARAMS, "%s has no label \"%.40s\", nor any other",
	                            pattern_name(pattern), label)
	             : 0;
}

static void keep_text(struct metric_selection *selection, const char *text)
{
	size_t size = strlen(text) + 1;
	char *texts = realloc(selection->texts, selection->text_size + size);

	selection->out_of_memory |= !texts;
	if (!texts)
		return;
	memcpy(texts + selection->text_size, text, size);
	selection->texts = texts;
	selection->text_size += size;
	selection->pattern_count++;
}

static int add_pattern(struct metric_selection *selection, struct request *request,
                       struct query_reader *reader, const char *text)
{
	AUTO(pattern_free) struct pattern *pattern = NULL;
	struct pattern_problem problem;
	struct query_metric metric;
	enum extent extent;
	int r = pattern_parse(text, &pattern, &problem);

	if (r < 0)
		return request_fail(request, r == -EINVAL ? ERROR_PARAMS : ERROR_INTERNAL,
		                    "cannot use the pattern '%.100s': %s", text, problem.text);
	for (size_t i = 0; pattern_label(pattern, i); i++)
		if ((r = check_label(request, reader, pattern, pattern_label(pattern, i))) < 0)
			return r;
	extent = pattern_label(pattern, 0) ? EXTENT_SOME : EXTENT_ALL;
	if (extent == EXTENT_SOME)
		keep_text(selection, text);
	for (size_t i = 0; i < reader->metric_count; i++)
		if (selection->extents[i] < extent && reader->read->metric(reader, i, &metric) &&
		    can_match(selection, pattern, &metric))
			selection->extents[i] = extent;
	return 0;
}

int selection_parse(struct request *request, struct query_reader *reader, struct metric_selection *ret)
{
	const char *text;

	if (!param_string_at(request, "metrics", 0))
		return 0;
	ret->extents = calloc(reader->metric_count + 1, 1);
	ret->out_of_memory = !ret->extents;
	for (size_t i = 0; ret->extents && (text = param_string_at(request, "metrics", i)); i++) {
		int r = add_pattern(ret, request, reader, text);

		if (r < 0)
			return r;
	}
	return selection_check(ret, request);
}

int selection_check(const struct metric_selection *selection, struct request *request)
{
	if (selection->out_of_memory)
		return request_fail(request, ERROR_INTERNAL,
		                    "there is no memory for the patterns; try again later");
	if (selection->steps > MATCHING_STEPS_MAX)
		return request_fail(request, ERROR_LIMIT,
		                    "the patterns take too long to match; name fewer metrics, or use simpler "
		                    "regular expressions");
	return 0;
}

void selection_rest(struct metric_selection *selection)
{
	for (size_t i = 0; selection->patterns && i < selection->pattern_count; i++)
		pattern_free(selection->patterns[i]);
	free(TAKE(selection->patterns));
	selection->steps = 0;
	selection->out_of_memory = false;
}

void selection_free(struct metric_selection *selection)
{
	selection_rest(selection);
	free(selection->extents);
	free(selection->texts);
	*selection = (struct metric_selection){ 0 };
}

static bool make_patterns(struct metric_selection *selection)
{
	const char *text = selection->texts;
	struct pattern_problem problem;

	if (selection->patterns)
		return !selection->out_of_memory;
	selection->patterns = calloc(selection->pattern_count, sizeof(struct pattern *));
	selection->out_of_memory |= !selection->patterns;
	for (size_t i = 0; selection->patterns && i < selection->pattern_count; i++, text += strlen(text) + 1)
		selection->out_of_memory |= pattern_parse(text, &selection->patterns[i], &problem) < 0;
	return !selection->out_of_memory;
}

bool selection_open(struct metric_selection *selection, struct query_reader *reader, size_t metric,
                    struct selection_walk *ret)
{
	enum extent extent = selection_extent(selection, metric);

	if (extent == EXTENT_NONE)
		return false;
	*ret = (struct selection_walk){ .selection = selection, .reader = reader };
	if (!reader->read->metric(reader, metric, &ret->metric))
		return false;
	if (extent == EXTENT_ALL)
		return true;
	for (size_t i = 0; i < selection->pattern_count && make_patterns(selection); i++)
		if (can_match(selection, selection->patterns[i], &ret->metric))
			ret->patterns |= UINT64_C(1) << i;
	return ret->patterns;
}

/* FNV-1a, with the terminator. */
static uint64_t hash_text(uint64_t hash, const char *text)
{
	do
		hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
	while (*text++);
	return hash;
}

/* By hash and not by position, so that a series keeps its part while others come and go. */
static bool is_in_part(const struct selection_walk *walk)
{
	uint64_t hash;

	if (walk->selection->parts <= 1)
		return true;
	hash = hash_text(UINT64_C(0xcbf29ce484222325), walk->metric.name);
	for (size_t i = 0; i < walk->series.labels.count; i++)
		hash = hash_text(hash, walk->series.labels.values[i]);
	return (hash ^ hash >> 32) % walk->selection->parts == walk->selection->part;
}

static bool labels_match(const struct selection_walk *walk)
{
	struct metric_selection *selection = walk->selection;

	for (uint64_t rest = walk->patterns; rest && selection->steps <= MATCHING_STEPS_MAX; rest &= rest - 1)
		if (pattern_matches(selection->patterns[__builtin_ctzll(rest)], &walk->series.labels,
		                    &selection->steps))
			return true;
	return !walk->patterns;
}

bool selection_next(struct selection_walk *walk)
{
	while (walk->next < walk->metric.series_count) {
		walk->reader->read->series(walk->reader, &walk->metric, walk->next++, &walk->series);
		if (is_in_part(walk) && labels_match(walk))
			return true;
	}
	return false;
}

/* Writes nothing unless the cap affects a selected metric. The first entry also opens the list. */
static void write_cap(struct json_out *out, const struct query_cap *cap,
                      const struct metric_selection *selection, struct query_reader *reader,
                      bool *list_is_open)
{
	struct query_metric metric;
	bool any = false;

	for (size_t i = 0; i < reader->metric_count; i++) {
		if (selection_extent(selection, i) == EXTENT_NONE ||
		    !reader->read->metric(reader, i, &metric) || !reader->read->affects(reader, cap, &metric))
			continue;
		if (!*list_is_open)
			json_open(out, "left_out", '[');
		if (!any) {
			json_open(out, NULL, '{');
			left_out_write_members(out, &cap->left_out);
			json_open(out, "metrics", '[');
		}
		*list_is_open = any = true;
		json_string(out, NULL, metric.name);
	}
	if (any) {
		json_close(out, ']');
		json_close(out, '}');
	}
}

void selection_write_left_out(const struct metric_selection *selection, struct query_reader *reader,
                              const struct query_span *span, struct json_out *out)
{
	struct query_cap caps[QUERY_CAPS_MAX];
	bool any = false;

	for (size_t i = 0, count = reader->read->caps(reader, span, caps); i < count; i++)
		write_cap(out, &caps[i], selection, reader, &any);
	if (any)
		json_close(out, ']');
}
