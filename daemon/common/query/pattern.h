/*
 * A pattern for series, as in Prometheus but with a glob for the name:
 * `disk_*{device=~"nvme.*",direction=read}`. A value's quotes may be double, single or, as a shell leaves
 * them, missing.
 */
#pragma once

#include <hwmond/cleanup.h>
#include <stdbool.h>
#include <stdint.h>

#define LABELS_MAX 16

/* Of one series. A label that it lacks counts as empty. */
struct labels {
	size_t count;
	const char *const *names;
	const char *values[LABELS_MAX];
};

struct pattern_problem {
	char text[256];
};

struct pattern;

/* These return 0, -ENOMEM, or -EINVAL with a problem that does not repeat the pattern. */
int pattern_parse(const char *text, struct pattern **ret, struct pattern_problem *problem);
/* For triggers: parses what *text starts with, and moves it on. The name is no glob; the values of = and !=
 * are. */
int pattern_parse_selector(const char **text, struct pattern **ret, struct pattern_problem *problem);

void pattern_free(struct pattern *pattern);
DEFINE_CLEANUP(struct pattern *, pattern_free)

/* The glob before the braces; "*" if there is none. */
const char *pattern_name(const struct pattern *pattern);
/* The labels that it tests, and NULL past the last. */
const char *pattern_label(const struct pattern *pattern, size_t index);

/*
 * Whether some series of this metric could match, judged by the names of its labels (`values` is not read).
 * With NULL, only the metric's name is judged. `steps` may be NULL; the work done is added to it.
 */
bool pattern_names(const struct pattern *pattern, const char *metric, const struct labels *labels,
                   uint64_t *steps);
/* Whether the labels match, for a metric that the pattern names. */
bool pattern_matches(const struct pattern *pattern, const struct labels *labels, uint64_t *steps);
