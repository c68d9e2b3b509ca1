/* Values over time: a row for each moment and a column for each series, as CSV or for people. */
#pragma once

#include "base/series.h"

/* More columns than this do not suit a screen. */
#define GRID_TABLE_COLUMNS_MAX 12

struct grid;

struct grid *grid_new(bool csv, bool fractions);
void grid_free(struct grid *grid);
DEFINE_CLEANUP(struct grid *, grid_free)

/* The column of a series, added if it is new. `suffix` is "", or tells its minimum and maximum apart. */
size_t grid_column(struct grid *grid, const struct series_walk *walk, const char *suffix);
/* The same, but -1 if it is new. */
int64_t grid_find_column(const struct grid *grid, const struct series_walk *walk, const char *suffix);
void grid_set(struct grid *grid, size_t column, double value);

/* Ends a row, in which columns not set are unknown. The titles come first, and again after a new column. */
void grid_end_row(struct grid *grid, double time);
void grid_flush(struct grid *grid);
