#include "sources/system/device_list.h"

#include "base/array.h"
#include "sources/system/patterns.h"

#include <hwmond/cleanup.h>
#include <string.h>
#include <sys/param.h>

/* A device must be this much busier than one that has series to take its place, so that ties do not flap. */
#define INCUMBENT_FACTOR 2

static uint64_t name_key(const char *name)
{
	return map_hash(name, strlen(name));
}

static struct device *find(const struct device_list *list, const char *name)
{
	struct device *device = map_get(&list->by_name, name_key(name));

	return device && strcmp(device->facts.name, name) == 0 ? device : NULL;
}

void device_list_begin(struct device_list *list)
{
	size_t kept = 0;

	for (size_t i = 0; i < list->count; i++) {
		struct device *device = list->items[i];

		if (device->absences >= DEVICE_MISSES_MAX && !device->followed) {
			free(map_remove(&list->by_name, name_key(device->facts.name)));
			continue;
		}
		device->listed = device->counting = false;
		list->items[kept++] = device;
	}
	list->count = kept;
	list->overflow = 0;
	list->disk = NULL;
}

static struct device *add(struct device_list *list, const char name[static DEVICE_NAME_MAX])
{
	AUTO_FREE struct device *device = NULL;

	if (list->count == DEVICE_ROWS_MAX || map_get(&list->by_name, name_key(name)) ||
	    ARRAY_RESERVE(list->items, list->capacity, list->count + 1) < 0)
		return NULL;
	device = calloc(1, sizeof(*device));
	if (!device || map_put(&list->by_name, name_key(name), device) < 0)
		return NULL;
	memcpy(device->facts.name, name, DEVICE_NAME_MAX);
	device->facts.named_like_partition =
		list->has_partitions && list->disk && proc_is_partition(name, list->disk->facts.name);
	device->ignored = patterns_match(list->ignore, name);
	device->misses = DEVICE_MISSES_MAX;
	return list->items[list->count++] = TAKE(device);
}

void device_list_add_row(struct device_list *list, const struct device_row *row)
{
	static const uint64_t zeros[DEVICE_COUNTERS_MAX];
	struct device *device = find(list, row->name) ?: add(list, row->name);

	if (!device) {
		list->overflow++;
		return;
	}
	if (!device->facts.named_like_partition)
		list->disk = device;
	device->listed = true;
	/* Some drivers show zeros while the link is down, and the old totals after: that is no baseline. */
	device->counting = memcmp(row->counters, zeros, sizeof(zeros)) != 0;
	memcpy(device->now, row->counters, sizeof(device->now));
}

static void inspect(struct device_list *list, struct device *device)
{
	struct device_facts before = device->facts;

	list->inspect(list->root_fd, list->ignore, &device->facts);
	list->facts_changed |= before.kind != device->facts.kind || before.hardware != device->facts.hardware;
	device->inspected = true;
}

/* A port joins a bond, or a name passes to another device, without any sign in the table. */
static void inspect_in_turn(struct device_list *list, size_t inspections)
{
	for (size_t i = 0; i < list->count && inspections > 0; i++) {
		struct device *device = list->items[list->next_inspection++ % list->count];

		if (device->counting && device->inspected) {
			inspect(list, device);
			inspections--;
		}
	}
}

static bool is_left_out(const struct device_list *list, const struct device *device)
{
	return device->ignored || device->facts.kind == DEVICE_PARTITION ||
	       (device->facts.kind == DEVICE_STACKED && list->ignores_stacked);
}

static const struct device *find_head(const struct device_list *list, const struct device *path)
{
	char name[DEVICE_NAME_MAX];

	return relations_path_head(path->facts.name, name) ? find(list, name) : NULL;
}

/*
 * From Linux 6.2, an NVMe namespace counts the work of its paths again; before, its row stays at zero. A path
 * whose namespace cannot be found follows the other paths. Returns how many are no longer wanted.
 */
static size_t drop_counted_paths(struct device_list *list)
{
	size_t dropped = 0;

	for (int pass = 0; pass < 2 && (pass == 0 || dropped > 0); pass++)
		for (size_t i = 0; i < list->count; i++) {
			struct device *path = list->items[i];
			const struct device *head;

			if (!path->wanted || path->facts.kind != DEVICE_PATH)
				continue;
			head = find_head(list, path);
			path->wanted = head ? !head->wanted : pass == 0;
			dropped += !path->wanted;
		}
	return dropped;
}

size_t device_list_end(struct device_list *list, size_t inspections)
{
	size_t wanted = 0;

	inspect_in_turn(list, inspections);
	for (size_t i = 0; i < list->count; i++) {
		struct device *device = list->items[i];

		if (device->counting && !device->ignored && device->misses > 0)
			inspect(list, device);
		device->misses = device->counting ? 0 : MIN(device->misses + 1, DEVICE_MISSES_MAX);
		device->absences = device->listed ? 0 : device->absences + 1;
		device->wanted =
			(device->counting || (device->followed && device->misses < DEVICE_MISSES_MAX)) &&
			!is_left_out(list, device);
		wanted += device->wanted;
	}
	return list->has_partitions ? wanted - drop_counted_paths(list) : wanted;
}

struct candidate {
	struct device *device;
	double merits[5]; /* the first that differs decides */
};

static int compare_candidates(const void *first, const void *second)
{
	const struct candidate *a = first, *b = second;

	for (size_t i = 0; i < ARRAY_SIZE(a->merits); i++)
		if (a->merits[i] != b->merits[i])
			return a->merits[i] > b->merits[i] ? -1 : 1;
	return 0;
}

void device_list_choose(struct device_list *list, size_t wanted, size_t limit)
{
	AUTO_FREE struct candidate *candidates = wanted > limit ? calloc(wanted, sizeof(*candidates)) : NULL;
	size_t count = 0;

	for (size_t i = 0; i < list->count; i++) {
		struct device *device = list->items[i];
		double rate =
			device->followed ? device->recent_rate * INCUMBENT_FACTOR + 1 : device->recent_rate;

		device->chosen = device->wanted && count < limit;
		if (device->wanted && candidates)
			candidates[count] = (struct candidate){
				device,
				{ device->counting, device->facts.hardware, rate, device->total_bytes,
				  -(double)i },
			};
		count += device->wanted;
	}
	if (!candidates)
		return;
	qsort(candidates, count, sizeof(*candidates), compare_candidates);
	for (size_t i = 0; i < count; i++)
		candidates[i].device->chosen = i < limit;
}

void device_list_clear(struct device_list *list)
{
	map_clear(&list->by_name, free);
	free(list->items);
}
