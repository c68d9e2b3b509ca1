/* A rule looks at the evidence and adds what it finds. Each is a file in rules/ and a line in analysis.c. */
#pragma once

#include "analysis/finding.h"

/* A load that lasts for less than this share of a span is not worth a remark. */
#define NOTABLE_TIME 0.2
/* The seconds that a victim must lose each second, unless the rule knows better. */
#define NOTABLE_LOSS 0.1

#define SIGNALS_MAX 4

/* A series that rises while a rule may have something to find. */
struct signal {
	struct pick pick;
	double floor;  /* below this, the rule is not run */
	bool level;    /* it is a level such as a load, and not time lost: the floor is never lowered */
	bool fallback; /* it counts only where those before it have no value */
	const struct resource *resource; /* in place of all the above: its load and limit */
};

struct rule {
	void (*run)(const struct evidence *evidence, struct findings *findings);
	/* Patterns for the normal span, beyond the signals and, for remarks, all loads. Ends with NULL. */
	const char *const *reads;

	/*
	 * Without a cause, the rule remarks on the load, from series alone. With one, it says who lost time
	 * to whom: it is run on each stretch in which a signal is up, or without signals on the whole window.
	 */
	const char *cause;
	struct signal signals[SIGNALS_MAX];
	const char *loss; /* optional: the column with a victim's loss, which dates a finding exactly */
	bool of_job;      /* it is run once, if there is a job, and gets only that and the window */
	bool cpu_only;    /* of a workload it reads only the CPU time, quota and wait, which is quicker */
};

#define READS(...) ((const char *const[]){ __VA_ARGS__, NULL })
