#include "server/join/coarse_shares.h"

#include <hwmond/cleanup.h>

void coarse_shares_clear(struct coarse_shares *coarse)
{
	map_clear(&coarse->parties, free);
	claims_free(&coarse->claims);
	*coarse = (struct coarse_shares){ 0 };
}

/* The first is the remainder, which also stands in where there is no memory. */
static uint32_t party_of(struct coarse_shares *coarse, uint64_t key)
{
	uint32_t *party = map_get(&coarse->parties, key);

	if (party)
		return *party;
	party = malloc(sizeof(*party));
	if (party && map_put(&coarse->parties, key, party) == 0)
		return *party = coarse->parties.count - 1;
	free(party);
	return 0;
}

void coarse_shares_add(struct coarse_shares *coarse, const struct claims *claims, const uint64_t *keys)
{
	party_of(coarse, keys[0]);
	for (size_t i = 0; i < claims->placement.count; i++) {
		struct stay stay = claims->placement.stays[i];

		stay.party = party_of(coarse, keys[stay.party]);
		placement_add(&coarse->claims.placement, stay);
	}
	placement_merge(&coarse->claims.placement);
	for (size_t i = 0; i < claims->gpu_count; i++) {
		struct gpu_claim claim = claims->gpus[i];

		claim.party = party_of(coarse, keys[claim.party]);
		claims_add_gpu(&coarse->claims, &claim);
	}
	coarse->seconds++;
}

static void take_means(struct claims *claims, double seconds)
{
	for (size_t i = 0; i < claims->placement.count; i++)
		claims->placement.stays[i].seconds /= seconds;
	for (size_t i = 0; i < claims->gpu_count; i++) {
		claims->gpus[i].busy_ratio /= seconds;
		claims->gpus[i].open_ratio /= seconds;
	}
}

static void write_shares(union field *row, const union field *shares, double seconds)
{
	const struct column *columns = table_workloads.columns;

	for (size_t i = 0; i < WORKLOAD_COLUMN_COUNT; i++)
		if (columns[i].coarse)
			row[columns[i].coarse - columns].number = shares[i].number * seconds;
		else if (columns[i].type == COLUMN_FLAG && shares[i].number > 0)
			row[i].number = 1;
}

void coarse_shares_close(struct coarse_shares *coarse, const struct hardware *hardware, enum level level,
                         struct table_sums *step)
{
	/* One more party, which claims nothing, stands for the workloads that did not run. */
	size_t idle = coarse->parties.count;
	AUTO_FREE workload_row *shares = idle > 0 ? calloc(idle + 1, sizeof(*shares)) : NULL;
	union field *row;
	uint64_t key;

	if (shares) {
		take_means(&coarse->claims, coarse->seconds);
		hardware_divide(hardware, level, &coarse->claims, shares, idle + 1);
	}
	for (size_t cursor = 0; shares && (row = table_sums_next(step, &cursor, &key));) {
		const uint32_t *party = map_get(&coarse->parties, key);

		write_shares(row, shares[party ? *party : idle], step->span.elapsed);
	}
	coarse_shares_clear(coarse);
}
