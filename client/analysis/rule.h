/* A rule looks at the evidence and adds what it finds. Each is a file in rules/ and a line in analysis.c. */
#pragma once

#include "analysis/resources.h"
#include "analysis/span.h"

/* What lasts for less than this share of a span is no finding. */
#define NOTABLE_TIME 0.2

/* A command's own figures, with its children's. */
struct job_figures {
	double seconds, cpu_seconds, system_seconds;
	double wait_seconds, wait_coverage; /* NAN and 0 if its processes were not sampled */
};

struct evidence {
	struct span normal;
	struct span sensitive;         /* power, IPC and OA, whose step can be longer */
	const struct job_figures *job; /* optional */
};

struct finding {
	const char *label;               /* what is waited for; NULL for a remark that names no shortage */
	const struct resource *resource; /* optional */
	double severity;                 /* 0 at the limit, 1 when saturated */
	double time_share,
		coverage;    /* as `near` and `coverage` of a statistic; NAN if it is about the whole span */
	char brief[96];      /* the evidence, to follow the label */
	char statement[192]; /* the same, to begin a sentence */
	const char *advice;  /* optional, to follow a colon */
};

struct findings {
	struct finding *list;
	size_t count;
	bool measured; /* some load was known, so that finding no shortage means something */
};

struct rule {
	void (*run)(const struct evidence *evidence, struct findings *findings);
	const char *const
		*reads; /* metrics of the normal span, beyond the resources' loads; ends with NULL */
};

/* Appends a finding about the whole span, for the rule to fill in. It lives until the next call. */
PRINTF_LIKE(3, 4)
struct finding *findings_add(struct findings *findings, const char *advice, const char *statement, ...);

/* Makes the finding one of a shortage: a load reached its limit for part of the span. */
PRINTF_LIKE(5, 6)
void finding_set_shortage(struct finding *finding, const char *label, struct statistics load, double limit,
                          const char *brief, ...);

bool findings_have_shortage(const struct findings *findings);
void findings_release(struct findings *findings);
