/* What rules find: remarks on the load, and causes of lost time. */
#pragma once

#include "analysis/party.h"
#include "analysis/resources.h"

struct finding {
	/* A remark on the load. */
	const char *label;               /* what is waited for; NULL for a remark that names no shortage */
	const struct resource *resource; /* optional */
	double severity;                 /* 0 at the limit, 1 when saturated */
	double time_share,
		coverage;    /* as `near` and `coverage` of a statistic; NAN if it is about the whole span */
	char brief[96];      /* the evidence, to follow the label */
	char statement[192]; /* the same, to begin a sentence */
	const char *advice;  /* optional, to follow a colon */

	/* A cause. */
	struct json_object *account; /* as in `why --json` */
	char *key;                   /* findings of one rule and key that follow each other are one */
	struct window window;
	double onset, step; /* as in its evidence */
	double lost;        /* seconds, of all victims; NAN if unknown */
	bool destructive;   /* work was killed, which ranks above any delay */
};

struct findings {
	struct finding *list;
	size_t count;
	bool measured; /* some figure was known, so that finding nothing means something */
};

#define AUTO_FINDINGS __attribute__((cleanup(findings_release)))
void findings_release(struct findings *findings);

/* Appends a remark about the whole span, for the rule to fill in. It lives until the next is added. */
PRINTF_LIKE(3, 4)
struct finding *findings_add(struct findings *findings, const char *advice, const char *statement, ...);

/* Makes the remark one of a shortage: a load reached its limit for part of the span. */
PRINTF_LIKE(5, 6)
void finding_set_shortage(struct finding *finding, const char *label, struct statistics load, double limit,
                          const char *brief, ...);

bool findings_have_shortage(const struct findings *findings);

/* The cause that has this key, added over the evidence's window if it is new. It lives as a remark does. */
struct finding *findings_cause(struct findings *findings, const struct evidence *evidence, const char *key);
/* The same, with one cause for each culprit. */
struct finding *findings_cause_by(struct findings *findings, const struct evidence *evidence,
                                  const struct party *culprit);
/* Takes a cause out of the list that holds it. */
void findings_take(struct findings *findings, struct finding *finding);

/* `lost` is in seconds, or NAN. Returns true if it is the worst victim so far, which the summary is about. */
bool finding_add_victim(struct finding *finding, const struct party *victim, double lost);
bool finding_has_victim(const struct finding *finding, const struct party *victim);
void finding_mark_estimate(struct finding *finding);

enum certainty {
	LIKELIEST,
	CERTAIN,
};

void finding_blame(struct finding *finding, const struct party *culprit, enum certainty certainty);

/* Whole sentences. Setting the summary starts the evidence anew. */
PRINTF_LIKE(2, 3) void finding_say(struct finding *finding, const char *format, ...);
PRINTF_LIKE(2, 3) void finding_say_more(struct finding *finding, const char *format, ...);
PRINTF_LIKE(2, 3) void finding_advise(struct finding *finding, const char *format, ...);

/* Each adds to the evidence, unless the value is unknown. */
void finding_cite(struct finding *finding, struct pick pick, double value);
void finding_cite_column(struct finding *finding, const struct party *party, const char *column);
/* The picked series that has the highest mean. */
void finding_cite_highest(struct finding *finding, struct span span, struct pick pick);

/* For sentences. */
#define SECONDS(value) units_format(value, UNITS_SECONDS).text
#define BYTES(value) units_format(value, UNITS_BYTES).text
#define BYTE_RATE(value) units_format(value, UNITS_BYTES_PER_SECOND).text
