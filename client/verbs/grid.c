#include "verbs/grid.h"

#include <math.h>
#include <string.h>

#include "base/aligned.h"
#include "base/csv.h"
#include "base/report.h"
#include "base/when.h"

/* Fits "1.25 GB/s", so that columns seldom widen as rows come. */
#define VALUE_WIDTH 9

struct column {
	char *name, *metric, *labels;
	enum units units;
	double value;
};

struct grid {
	bool csv, fractions;
	struct column *columns;
	size_t count, titled;
	struct json_object *index; /* Names to column numbers. */
	struct aligned *table;
};

struct grid *grid_new(bool csv, bool fractions)
{
	struct grid *grid = must(calloc(1, sizeof(*grid)));

	*grid = (struct grid){ .csv = csv, .fractions = fractions };
	return grid;
}

void grid_free(struct grid *grid)
{
	if (!grid)
		return;
	for (size_t i = 0; i < grid->count; i++) {
		free(grid->columns[i].name);
		free(grid->columns[i].metric);
		free(grid->columns[i].labels);
	}
	free(grid->columns);
	json_object_put(grid->index);
	aligned_free(grid->table);
	free(grid);
}

static char *join(const char *text, const char *suffix)
{
	char *joined;

	if (asprintf(&joined, "%s%s%s", text, *text && *suffix ? " " : "", suffix) < 0)
		report_out_of_memory();
	return joined;
}

int64_t grid_find_column(const struct grid *grid, const struct series_walk *walk, const char *suffix)
{
	AUTO_FREE char *name = join(series_name(walk).text, suffix);

	return field_integer(grid->index, name, -1);
}

size_t grid_column(struct grid *grid, const struct series_walk *walk, const char *suffix)
{
	AUTO_FREE char *name = join(series_name(walk).text, suffix);
	int64_t found = field_integer(grid->index, name, -1);

	if (found >= 0)
		return (size_t)found;
	grid->index = field_set_number(grid->index, name, (double)grid->count);
	grid->columns = must(reallocarray(grid->columns, grid->count + 1, sizeof(*grid->columns)));
	grid->columns[grid->count] =
		(struct column){ TAKE(name), join(walk->metric, ""), join(series_labels(walk).text, suffix),
		                 units_of(walk->metric), NAN };
	return grid->count++;
}

void grid_set(struct grid *grid, size_t column, double value)
{
	grid->columns[column].value = value;
}

static void print_csv_row(const struct grid *grid, double time)
{
	if (grid->titled != grid->count) {
		fputs("time", stdout);
		for (size_t i = 0; i < grid->count; i++) {
			putchar(',');
			csv_print_text(stdout, grid->columns[i].name);
		}
		putchar('\n');
	}
	fputs(units_exact(time).text, stdout);
	for (size_t i = 0; i < grid->count; i++)
		printf(",%s", isnan(grid->columns[i].value) ? "" : units_exact(grid->columns[i].value).text);
	putchar('\n');
}

static void start_table(struct grid *grid)
{
	AUTO_FREE char *alignments = must(calloc(grid->count + 2, 1));
	bool labelled = false;

	grid_flush(grid);
	aligned_free(grid->table);
	memset(alignments, 'r', grid->count + 1);
	alignments[0] = 'l';
	grid->table = aligned_new(alignments);
	aligned_add(grid->table, "TIME");
	for (size_t i = 0; i < grid->count; i++) {
		const struct column *column = &grid->columns[i];

		aligned_add(grid->table,
		            i > 0 && strcmp(column->metric, column[-1].metric) == 0 ? "" : column->metric);
		labelled |= *column->labels != '\0';
	}
	for (size_t i = 0; labelled && i <= grid->count; i++)
		aligned_add(grid->table, i == 0 ? "" : grid->columns[i - 1].labels);
}

static void add_table_row(struct grid *grid, double time)
{
	if (!grid->table || grid->titled != grid->count)
		start_table(grid);
	aligned_add(grid->table, when_format(time, grid->fractions).text);
	for (size_t i = 0; i < grid->count; i++)
		aligned_addf(grid->table, "%*s", VALUE_WIDTH,
		             units_format(grid->columns[i].value, grid->columns[i].units).text);
}

void grid_end_row(struct grid *grid, double time)
{
	if (grid->csv)
		print_csv_row(grid, time);
	else
		add_table_row(grid, time);
	grid->titled = grid->count;
	for (size_t i = 0; i < grid->count; i++)
		grid->columns[i].value = NAN;
}

void grid_flush(struct grid *grid)
{
	if (grid->table)
		aligned_print(grid->table, stdout);
}
