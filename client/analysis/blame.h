/* Who most likely caused a shortage, where the kernel does not say. */
#pragma once

#include "analysis/party.h"

struct suspect {
	struct party party;
	double use; /* 0 if there is no suspect */
};

/*
 * The party, other than the victim's own, that uses the most; one that was not there before counts more.
 * `victim` may be NULL.
 */
struct suspect blame_likeliest(const struct evidence *evidence, row_measure *measure,
                               const struct party *victim);
/* The same, without the workloads whose `column` is known and does not hold `word`. */
struct suspect blame_likeliest_among(const struct evidence *evidence, row_measure *measure,
                                     const struct party *victim, const char *column, const char *word);

/* Names the program in a workload that uses the most, if the caller can see one that matters. */
struct party blame_program(const struct evidence *evidence, struct party workload, row_measure *measure);

/* Adds to the number under `key`, and returns the new sum. The caller owns *tally, which starts as NULL. */
double tally_add(struct json_object **tally, const char *key, double amount);
