#include "store/table_sums.h"

#include <hwmond/cleanup.h>
#include <math.h>
#include <string.h>

struct row_sum {
	uint64_t key;
	double busyness;
	bool chosen;
	union field row[]; /* its texts follow */
};

void table_sums_clear(struct table_sums *sums)
{
	map_clear(&sums->rows, free);
	*sums = (struct table_sums){ 0 };
}

static double busyness_of(const struct table *table, const union field *row)
{
	double busyness = 0;

	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].weight > 0)
			busyness += table->columns[i].weight * fmax(row[i].number, 0);
	return busyness;
}

static size_t kept_length(const struct column *column, const char *text)
{
	return strnlen(text, column->kept_bytes ?: FIELD_TEXT_MAX);
}

static struct row_sum *row_sum_new(const struct table *table, const union field *row)
{
	size_t size = table->column_count * sizeof(*row), texts_size = 0;
	uint64_t texts = 0, kept = table_kept_columns(table);
	struct row_sum *sum;
	char *at;

	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].type == COLUMN_TEXT && (kept & COLUMN_BIT(i)) && row[i].text) {
			texts |= COLUMN_BIT(i);
			texts_size += kept_length(&table->columns[i], row[i].text) + 1;
		}
	sum = malloc(sizeof(*sum) + size + texts_size);
	if (!sum)
		return NULL;
	*sum = (struct row_sum){ row_key(table, row, table->key_count), busyness_of(table, row) };
	at = mempcpy(sum->row, row, size);
	for (size_t i = 0; i < table->column_count; i++)
		if (texts & COLUMN_BIT(i)) {
			sum->row[i].text = at;
			at = mempcpy(at, row[i].text, kept_length(&table->columns[i], row[i].text));
			*at++ = '\0';
		} else if (table->columns[i].type == COLUMN_TEXT) {
			sum->row[i].text = NULL;
		}
	return sum;
}

static int compare_busiest_first(const void *a, const void *b)
{
	const struct row_sum *x = *(struct row_sum *const *)a, *y = *(struct row_sum *const *)b;

	return (x->busyness < y->busyness) - (x->busyness > y->busyness)
	               ?: (x->key > y->key) - (x->key < y->key);
}

static uint64_t owner_of(const struct table *table, const union field *row)
{
	double owner[2] = { table->owner.uid ? table_field(table, row, table->owner.uid).number : 0,
		            table->owner.guarded ? table_field(table, row, table->owner.guarded).number : 0 };

	return map_hash(owner, sizeof(owner));
}

/* Returns all rows, the busiest first. Each owner's busiest are `chosen`, up to `most` in all. */
static struct row_sum **rank(const struct table_sums *sums, const struct table *table, size_t most)
{
	AUTO_FREE struct row_sum **ranked = calloc(sums->rows.count + 1, sizeof(*ranked));
	AUTO_FREE size_t *shares = calloc(most + 1, sizeof(*shares));
	size_t cursor = 0, count = 0;
	struct map owners = { 0 };

	if (!ranked || !shares)
		return NULL;
	while ((ranked[count] = map_next(&sums->rows, &cursor)))
		ranked[count++]->chosen = false;
	qsort(ranked, count, sizeof(*ranked), compare_busiest_first);
	for (size_t i = 0; i < count && most > 0; i++) {
		uint64_t owner = owner_of(table, ranked[i]->row);
		size_t *share = map_get(&owners, owner);

		if (!share && map_put(&owners, owner, share = &shares[owners.count]) < 0)
			break;
		ranked[i]->chosen = ++*share <= table->kept_per_owner;
		most -= ranked[i]->chosen;
	}
	map_clear(&owners, NULL);
	return TAKE(ranked);
}

/* Keeps a quarter for the owners' shares, and a quarter for the busiest of the others. */
static void evict_least_busy(struct table_sums *sums, const struct table *table)
{
	AUTO_FREE struct row_sum **ranked = rank(sums, table, FOLLOWED_MAX / 4);
	size_t others = 0;

	for (struct row_sum **sum = ranked; sum && *sum; sum++)
		if (!(*sum)->chosen && ++others > FOLLOWED_MAX / 4) {
			free(map_remove(&sums->rows, (*sum)->key));
			sums->evicted++;
		}
}

/* Takes ownership of `later`. */
static void follow(struct table_sums *sums, const struct table *table, struct row_sum *later)
{
	struct row_sum *earlier = later ? map_get(&sums->rows, later->key) : NULL;

	if (!earlier && sums->rows.count >= FOLLOWED_MAX)
		evict_least_busy(sums, table);
	if (!later || (earlier && !row_keys_are_equal(table, earlier->row, later->row, table->key_count)) ||
	    map_put(&sums->rows, later->key, later) < 0) {
		sums->evicted++;
		free(later);
	} else if (earlier) {
		row_merge(table, later->row, earlier->row);
		later->busyness = busyness_of(table, later->row);
		free(earlier);
	}
}

void table_sums_add_row(struct table_sums *sums, const struct table *table, const union field *row)
{
	if (table->lifetime == ROWS_LOGGED || busyness_of(table, row) > 0)
		follow(sums, table, row_sum_new(table, row));
}

void table_sums_add_totals(struct table_sums *sums, const struct table *table, const union field *totals)
{
	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].summed)
			sums->totals[i].number = number_merge(table->columns[i].merge, sums->totals[i].number,
			                                      totals[i].number);
}

void table_sums_stamp(struct table_sums *sums, const struct table *table, double time)
{
	struct row_sum *sum;

	for (size_t cursor = 0; (sum = map_next(&sums->rows, &cursor));) {
		sum->row[table->time - table->columns].number = time;
		sum->row[table->last_time - table->columns].number = time;
	}
}

void table_sums_take(struct table_sums *sums, const struct table *table, struct table_sums *later)
{
	struct row_sum *sum;

	for (size_t cursor = 0; (sum = map_next(&later->rows, &cursor));)
		follow(sums, table, sum);
	map_clear(&later->rows, NULL);
	if (later->seconds > 0) {
		table_sums_add_totals(sums, table, later->totals);
		sums->seconds += later->seconds;
		sums->population = later->population;
		sums->evicted += later->evicted;
	}
	table_sums_clear(later);
}

struct table_bucket *table_sums_make_bucket(const struct table_sums *sums, const struct table *table,
                                            int64_t number)
{
	uint32_t population =
		table->lifetime == ROWS_UNTIL_GONE ? sums->population : sums->rows.count + sums->evicted;
	bool empty = sums->seconds == 0 || (table->lifetime == ROWS_LOGGED && sums->rows.count == 0);
	AUTO_FREE struct row_sum **ranked = empty ? NULL : rank(sums, table, table->kept);
	struct table_bucket *bucket;
	union field row[COLUMNS_MAX];

	if (!ranked)
		return NULL;
	memcpy(row, sums->totals, sizeof(row));
	row_scale_means(table, row, 1.0 / sums->seconds);
	bucket = table_bucket_new(table, number, (struct bucket_counts){ sums->seconds, population }, row);
	for (struct row_sum **sum = ranked; *sum; sum++) {
		if (!(*sum)->chosen)
			continue;
		memcpy(row, (*sum)->row, table->column_count * sizeof(*row));
		row_scale_means(table, row, 1.0 / sums->seconds);
		bucket = table_bucket_add(bucket, table, row);
	}
	return bucket;
}
