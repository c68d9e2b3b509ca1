#include "archive/tasks_v1.h"

#include "common/tables/tasks.h"

#include <math.h>
#include <string.h>

#define ROWS_KEPT_MAX 48
#define RATE_COUNT 4 /* the columns from TASK_CPU on */

struct stored_row {
	int32_t pid;
	uint32_t uid;
	double rss_bytes, gpu_memory_bytes;
	float rates[RATE_COUNT];
	float gpu_busy_ratio;
	uint8_t guarded;
	char name[27];
};

struct stored_bucket {
	int64_t number;
	double rss_bytes;
	double rates[RATE_COUNT]; /* of all processes, listed or not */
	uint32_t processes;
	uint32_t row_count;
};

_Static_assert(sizeof(struct stored_row) == 72 && sizeof(struct stored_bucket) == 56,
               "stored in history files");
_Static_assert(TASK_CPU + RATE_COUNT - 1 == TASK_PREEMPTED,
               "the rates are stored in the order of their columns");

static struct table_bucket *decode_row(struct table_bucket *bucket, const unsigned char *bytes)
{
	union field row[TASK_COLUMN_COUNT];
	struct stored_row stored;

	memcpy(&stored, bytes, sizeof(stored));
	stored.name[sizeof(stored.name) - 1] = '\0';
	for (size_t i = 0; i < TASK_COLUMN_COUNT; i++)
		row[i] = field_unknown(&table_tasks.columns[i]);
	row[TASK_PID].number = stored.pid;
	row[TASK_UID].number = stored.uid;
	row[TASK_GUARDED].number = stored.guarded != 0;
	row[TASK_NAME].text = stored.name;
	row[TASK_RSS].number = row[TASK_RSS_PEAK].number = stored.rss_bytes;
	row[TASK_GPU_BUSY].number = stored.gpu_busy_ratio;
	row[TASK_GPU_MEMORY].number = stored.gpu_memory_bytes;
	for (size_t i = 0; i < RATE_COUNT; i++)
		row[TASK_CPU + i].number = stored.rates[i];
	return table_bucket_add(bucket, &table_tasks, row);
}

bool tasks_v1_decode(const void *bytes, size_t size, int64_t number, uint32_t seconds,
                     struct table_bucket **ret)
{
	union field sums[TASK_COLUMN_COUNT] = { [TASK_DISK_READ] = { NAN }, [TASK_DISK_WRITE] = { NAN } };
	struct stored_bucket head;

	if (size < sizeof(head))
		return false;
	memcpy(&head, bytes, sizeof(head));
	if (head.row_count > ROWS_KEPT_MAX || head.number != number ||
	    size != sizeof(head) + head.row_count * sizeof(struct stored_row))
		return false;
	sums[TASK_RSS].number = head.rss_bytes;
	for (size_t i = 0; i < RATE_COUNT; i++)
		sums[TASK_CPU + i].number = head.rates[i];
	*ret = table_bucket_new(&table_tasks, number, (struct bucket_counts){ seconds, head.processes },
	                        sums);
	for (size_t at = sizeof(head); at < size; at += sizeof(struct stored_row))
		*ret = decode_row(*ret, (const unsigned char *)bytes + at);
	return true;
}
