/* The protocol's results, made from a recording and written as JSON. */
#pragma once

#include "base/field.h"
#include "recording/recording.h"

struct question {
	const struct recording *recording;
	struct json_object *params;
	int64_t now_ms;
	FILE *out;
	struct parse_error *error;
};

/* These return 0, or an error as hwmond_call() would. */
int answer_describe(const struct question *question);
int answer_history(const struct question *question);
int answer_tasks(const struct question *question);
int answer_events(const struct question *question);

/*
 * The members of a snapshot, without its braces: frame `index` as it was recorded, or, if `interval_ms` is
 * longer than that frame's, all frames merged in the aligned interval around it.
 */
void answer_sample(const struct question *question, size_t index, int64_t interval_ms);

PRINTF_LIKE(3, 4) int answer_refuse(const struct question *question, int error, const char *format, ...);
bool answer_wants(const struct question *question, const char *metric);
/* A parameter that is a time, where zero or less counts back from now. */
int64_t answer_time_ms(const struct question *question, const char *key, int64_t fallback_ms);

static inline int64_t round_up_to(int64_t value, int64_t step)
{
	return (value + step - 1) / step * step;
}
