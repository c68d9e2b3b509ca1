#include "store/table_bucket.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static struct table_bucket *append(struct table_bucket *bucket, const void *bytes, size_t size)
{
	struct table_bucket *longer = bucket ? realloc(bucket, sizeof(*bucket) + bucket->size + size) : NULL;

	if (!longer) {
		free(bucket);
		return NULL;
	}
	memcpy(longer->packed + longer->size, bytes, size);
	longer->size += size;
	return longer;
}

struct table_bucket *table_bucket_new(const struct table *table, int64_t number, struct bucket_counts counts,
                                      const union field *sums)
{
	struct table_bucket *bucket = malloc(sizeof(*bucket));

	counts.rows = 0;
	if (bucket)
		*bucket = (struct table_bucket){ number, counts };
	for (size_t i = 0; i < table->column_count; i++)
		if (table->columns[i].summed)
			bucket = append(bucket, &sums[i].number, sizeof(double));
	return bucket;
}

struct table_bucket *table_bucket_add(struct table_bucket *bucket, const struct table *table,
                                      const union field *row)
{
	unsigned char packed[ROW_PACKED_MAX];

	bucket = append(bucket, packed, row_pack(table, table_kept_columns(table), row, packed));
	if (bucket)
		bucket->counts.rows++;
	return bucket;
}

bool bucket_walk_open(const struct table *table, uint64_t columns, const unsigned char *packed, size_t size,
                      struct bucket_walk *ret, union field *ret_sums)
{
	*ret = (struct bucket_walk){ table, columns, packed, packed + size };
	for (size_t i = 0; i < table->column_count; i++) {
		ret_sums[i].number = 0;
		if (!table->columns[i].summed)
			continue;
		if ((size_t)(ret->end - ret->at) < sizeof(double))
			return false;
		memcpy(&ret_sums[i].number, ret->at, sizeof(double));
		ret->at += sizeof(double);
	}
	return true;
}

bool bucket_walk_next(struct bucket_walk *walk, union field *ret)
{
	ssize_t size = row_unpack(walk->table, walk->columns, walk->at, walk->end - walk->at, ret);

	if (size > 0)
		walk->at += size;
	return size > 0;
}
