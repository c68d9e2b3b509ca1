/* Who had the CPU while a party waited for it. */
#pragma once

#include "analysis/finding.h"

/* All are seconds per second. */
struct holders {
	double waited;  /* in all, without the time that a quota held it */
	double foreign; /* behind work other than its own */
	double own;     /* behind its own; 0 if unknown */
	double quota;
	struct party chief; /* who had the most of `foreign` */
	double behind_chief;
	enum certainty certainty; /* without `waits`, the chief is the likeliest user of CPU time */
	double chief_share;       /* of the waits that were seen to be behind others */
};

struct holders holders_of(const struct evidence *evidence, const struct party *victim);
