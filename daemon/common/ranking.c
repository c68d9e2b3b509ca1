#include "common/ranking.h"

#include <float.h>
#include <hwmond/cleanup.h>
#include <math.h>
#include <sys/param.h>

struct contender ranking_score(const struct table *table, const union field *row)
{
	/* A row of a log counts for being there. */
	struct contender contender = { .scores = { table->lifetime == ROWS_LOGGED ? FLT_MIN : 0 } };

	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];

		if (column->weight > 0)
			contender.scores[column->ranking] += (float)(column->weight * fmax(row[i].number, 0));
	}
	return contender;
}

static int compare_numbers(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int compare_scores(const void *first, const void *second, void *user)
{
	const struct contender *a = *(struct contender *const *)first,
			       *b = *(struct contender *const *)second;
	enum ranking ranking = *(const enum ranking *)user;

	return (a->scores[ranking] < b->scores[ranking]) - (a->scores[ranking] > b->scores[ranking])
	               ?: compare_numbers(a->key, b->key);
}

static int compare_owners(const void *first, const void *second, void *ranking)
{
	return compare_numbers((*(struct contender *const *)first)->owner,
	                       (*(struct contender *const *)second)->owner)
	               ?: compare_scores(first, second, ranking);
}

static int compare_ranks(const void *first, const void *second)
{
	const struct contender *a = first, *b = second;

	return compare_numbers(a->rank, b->rank) ?: compare_numbers(a->key, b->key);
}

/* Moves each owner's best to the front, and returns their number. */
static size_t limit_owners(struct contender **field, size_t count, enum ranking ranking, size_t per_owner)
{
	size_t kept = 0, share = 0;

	qsort_r(field, count, sizeof(*field), compare_owners, &ranking);
	for (size_t i = 0; i < count; i++) {
		share = kept > 0 && field[kept - 1]->owner == field[i]->owner ? share + 1 : 1;
		if (share <= per_owner)
			field[kept++] = field[i];
	}
	return kept;
}

int ranking_order(struct contender *contenders, size_t count, size_t per_owner)
{
	AUTO_FREE struct contender **field = calloc(count + 1, sizeof(*field));
	int ranked = 0;

	if (!field)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		contenders[i].rank = RANK_NONE;
	for (enum ranking ranking = 0; ranking < RANKING_COUNT; ranking++) {
		size_t entered = 0;

		for (size_t i = 0; i < count; i++)
			if (contenders[i].scores[ranking] > 0)
				field[entered++] = &contenders[i];
		if (entered > per_owner)
			entered = limit_owners(field, entered, ranking, per_owner);
		qsort_r(field, entered, sizeof(*field), compare_scores, &ranking);
		for (size_t i = 0; i < entered; i++) {
			ranked += field[i]->rank == RANK_NONE;
			field[i]->rank = MIN(field[i]->rank, i * RANKING_COUNT + ranking);
		}
	}
	if (count > 1)
		qsort(contenders, count, sizeof(*contenders), compare_ranks);
	return ranked;
}
