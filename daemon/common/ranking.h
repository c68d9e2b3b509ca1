/* Which rows matter most: the first by each of a table's rankings, then the second by each, and so on. */
#pragma once

#include "common/table.h"

#define RANK_NONE UINT32_MAX

struct contender {
	void *item;
	uint64_t key; /* it breaks ties */
	uint64_t owner;
	float scores[RANKING_COUNT];
	uint32_t rank; /* lower is better; RANK_NONE for one that is in no ranking */
};

/* A contender with the row's scores. */
struct contender ranking_score(const struct table *table, const union field *row);

/*
 * Sets the ranks, and sorts by them. Each owner has `per_owner` rows in each ranking at most. Returns the
 * number of those that have a rank, or -ENOMEM.
 */
int ranking_order(struct contender *contenders, size_t count, size_t per_owner);
