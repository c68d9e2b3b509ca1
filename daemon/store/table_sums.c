#include "store/table_sums.h"

#include "common/ranking.h"
#include "model/place.h"

#include <hwmond/cleanup.h>
#include <string.h>

struct row_sum {
	uint64_t key;
	bool spared;       /* by evict_least_busy() */
	union field row[]; /* its texts follow */
};

void table_sums_clear(struct table_sums *sums)
{
	map_clear(&sums->rows, free);
	*sums = (struct table_sums){ 0 };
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
	*sum = (struct row_sum){ row_key(table, row, table->key_count) };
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

uint64_t table_sums_owner(const struct table *table, const union field *row)
{
	const struct owner *owner = &table->owner;
	double ids[2] = { owner->uid ? table_field(table, row, owner->uid).number : 0,
		          owner->guarded ? table_field(table, row, owner->guarded).number : 0 };

	return map_hash(ids, sizeof(ids)) ^
	       (owner->place ? place_outermost(table_field(table, row, owner->place).text) : 0);
}

/* One for each row. NULL for lack of memory. */
static struct contender *list_contenders(const struct table_sums *sums, const struct table *table)
{
	struct contender *contenders = calloc(sums->rows.count + 1, sizeof(*contenders)), *next = contenders;
	struct row_sum *sum;

	for (size_t cursor = 0; contenders && (sum = map_next(&sums->rows, &cursor)); next++) {
		*next = ranking_score(table, sum->row);
		next->item = sum;
		next->key = sum->key;
		next->owner = table_sums_owner(table, sum->row);
		sum->spared = false;
	}
	return contenders;
}

/* Keeps a quarter for the owners' shares, and a quarter for the busiest of the others. */
static void evict_least_busy(struct table_sums *sums, const struct table *table)
{
	AUTO_FREE struct contender *contenders = list_contenders(sums, table);
	size_t count = sums->rows.count, others = 0;
	int ranked = contenders ? ranking_order(contenders, count, table->kept_per_owner) : -ENOMEM;

	for (int i = 0; i < ranked && i < FOLLOWED_MAX / 4; i++)
		((struct row_sum *)contenders[i].item)->spared = true;
	if (ranked < 0 || ranking_order(contenders, count, SIZE_MAX) < 0)
		return;
	for (size_t i = 0; i < count; i++)
		if (!((struct row_sum *)contenders[i].item)->spared && ++others > FOLLOWED_MAX / 4) {
			free(map_remove(&sums->rows, contenders[i].key));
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
		free(earlier);
	}
}

void table_sums_add_row(struct table_sums *sums, const struct table *table, const union field *row)
{
	follow(sums, table, row_sum_new(table, row));
}

void table_sums_add_totals(struct table_sums *sums, const struct table *table, const union field *totals)
{
	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].summed)
			sums->totals[i].number = number_merge(table->columns[i].merge, sums->totals[i].number,
			                                      totals[i].number);
}

union field *table_sums_next(struct table_sums *sums, size_t *cursor, uint64_t *ret_key)
{
	struct row_sum *sum = map_next(&sums->rows, cursor);

	if (!sum)
		return NULL;
	*ret_key = sum->key;
	return sum->row;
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
	if (later->span.seconds > 0) {
		table_sums_add_totals(sums, table, later->totals);
		sums->span.seconds += later->span.seconds;
		sums->span.elapsed += later->span.elapsed;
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
	bool empty = sums->span.seconds == 0 || (table->lifetime == ROWS_LOGGED && sums->rows.count == 0);
	AUTO_FREE struct contender *contenders = empty ? NULL : list_contenders(sums, table);
	int ranked =
		contenders ? ranking_order(contenders, sums->rows.count, table->kept_per_owner) : -ENOMEM;
	struct table_bucket *bucket;
	union field row[COLUMNS_MAX];

	if (ranked < 0)
		return NULL;
	memcpy(row, sums->totals, sizeof(row));
	row_scale_means(table, row, 1 / sums->span.elapsed);
	bucket = table_bucket_new(table, number, (struct bucket_counts){ sums->span.seconds, population },
	                          row);
	for (size_t i = 0; i < (size_t)ranked && i < table->kept; i++) {
		memcpy(row, ((struct row_sum *)contenders[i].item)->row, table->column_count * sizeof(*row));
		row_scale_means(table, row, 1 / sums->span.elapsed);
		bucket = table_bucket_add(bucket, table, row);
	}
	return bucket;
}
