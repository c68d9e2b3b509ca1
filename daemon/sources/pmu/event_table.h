/* The event tables in conf/events/, narrowed to one CPU model. docs/counters.md describes their language. */
#pragma once

#include "model/source.h"
#include "sources/pmu/formula.h"
#include "sources/system/topology.h"

#define RULE_EVENTS_MAX FORMULA_VARIABLES_MAX
#define RULE_EMITS_MAX 12
#define TABLE_WORDS_MAX 128
#define TABLE_PROBLEM_MAX 200

/* A name that conditions can test, and that formulas can read: a model, a setting, a trait of the machine. */
struct table_word {
	const char *name;
	double value; /* 0 is false */
	bool model;
};

struct definition {
	const char *name, *text;
	int rule;     /* the one rule that sees it, or -1 */
	bool formula; /* else an event's terms */
};

struct rule_event {
	const char *name;
	unsigned group;
	bool whole;       /* its group cannot be split */
	bool joins;       /* its group may be added to the first one of its CPU */
	bool never_still; /* a count of zero is a placeholder */
	const char *pmu;  /* if set, it is counted once for the host, in this PMU */
};

struct rule_emit {
	const struct metric *metric;
	const char *labels[METRIC_LABELS_MAX]; /* NULL for those that follow from the CPU */
	const char *numerator, *denominator;   /* only ratios have the second */
	bool estimate;
};

enum rule_spread {
	SPREAD_EVERY_CPU, /* of the PMU's mask */
	SPREAD_SOCKET,
	SPREAD_HOST,
};

struct rule {
	const char *feature; /* of several rules for one feature, the first that works is used */
	bool applies;
	bool turns;       /* its groups count only in turns */
	bool yields;      /* they do so where counters are scarce */
	const char *pmus; /* patterns */
	const char *each; /* a formula: how often the rule is repeated, or NULL */
	enum rule_spread spread;
	double limit; /* counts per second that no event can reach, or 0 */
	struct rule_event events[RULE_EVENTS_MAX];
	struct rule_emit emits[RULE_EMITS_MAX];
	unsigned event_count, group_count, emit_count;
};

struct event_table {
	const struct source *source;
	struct cpu_identity identity;
	struct table_word words[TABLE_WORDS_MAX];
	struct definition *definitions;
	struct rule *rules;
	char **texts; /* own every string above */
	size_t word_count, definition_count, definition_capacity, rule_count, rule_capacity, text_count,
		text_capacity;
	char problem[TABLE_PROBLEM_MAX];
};

/* `options` end with a NULL name; their names must outlive the table. Returns NULL without memory. */
struct event_table *event_table_new(const struct source *source, const struct cpu_identity *identity,
                                    const struct table_word *options);
void event_table_free(struct event_table *table);
DEFINE_CLEANUP(struct event_table *, event_table_free)

/* Adds one file. On failure, `problem` gives the file's name, the line and the fault. */
int event_table_parse(struct event_table *table, const char *file_name, const char *text);

/* Adds events/models.conf and events/SOURCE.conf. */
int event_table_load(struct event_table *table, int data_fd);

/* Both return NULL if there is no such name. `rule` is a position, or -1 for outside all rules. */
const struct definition *event_table_definition(const struct event_table *table, int rule, const char *name);
const struct table_word *event_table_word(const struct event_table *table, const char *name);

bool event_table_knows_model(const struct event_table *table);

/* Returns NULL if the source has no such metric. */
const struct metric *source_metric(const struct source *source, const char *name);
