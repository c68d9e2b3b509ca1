/*
 * The rows that hold the most, by RANKING_HELD. A row that does not change is not sent again, so history
 * would otherwise miss a large process that sleeps.
 */
#pragma once

#include "common/ranking.h"
#include "store/table_rows.h"

/* A zeroed one is empty. */
struct table_holders {
	struct contender *leaders; /* their items are the held rows, until the table next changes */
	size_t count, capacity;
	uint32_t seconds; /* since all rows were searched */
	bool in_doubt;    /* a leader has gone or shrunk since, so a row that was passed over may now lead */
};

/* To be called once for each second of the table. */
void table_holders_update(struct table_holders *holders, const struct table_rows *rows);
