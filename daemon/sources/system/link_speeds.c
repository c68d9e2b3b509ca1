#include "sources/system/link_speeds.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "sources/lane.h"

#include <math.h>
#include <string.h>

#define INTERVAL_NS (10 * NS_PER_S)
#define FIRST_PATIENCE_NS (50 * NS_PER_MS)

/* Drivers that do not know say -1, or the same in 16 or 32 bits. */
#define MEGABITS_UNKNOWN_16 65535
#define MEGABITS_MOST 100000000

struct link_scan {
	int root_fd;
	struct link_speed_list list;
};

static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

static double read_speed(int interfaces_fd, const char *name)
{
	char state[16];
	int64_t megabits;

	/* Asking an adapter that has no link could wake it. */
	if (file_read_text(interfaces_fd, state, sizeof(state), "%s/operstate", name) < 0 ||
	    strcmp(state, "up") != 0 || file_read_i64(interfaces_fd, &megabits, "%s/speed", name) < 0)
		return NAN;
	return megabits > 0 && megabits <= MEGABITS_MOST && megabits != MEGABITS_UNKNOWN_16
	               ? (double)megabits * 1e6 / 8
	               : NAN;
}

static void scan_links(void *data)
{
	struct link_scan *scan = data;
	struct link_speed_list *list = &scan->list;
	AUTO(closedir) DIR *dir = file_list(scan->root_fd, "sys/class/net");

	list->count = 0;
	FOREACH_DIRENT(entry, dir) {
		if (strlen(entry->d_name) >= IFNAMSIZ ||
		    !file_exists(dirfd(dir), "%s/device", entry->d_name) ||
		    ARRAY_RESERVE(list->items, list->capacity, list->count + 1) < 0)
			continue;
		memcpy(list->items[list->count].name, entry->d_name, strlen(entry->d_name) + 1);
		list->items[list->count++].bytes_per_second = read_speed(dirfd(dir), entry->d_name);
	}
	if (list->count > 1)
		qsort(list->items, list->count, sizeof(*list->items), compare_names);
}

static void take_list(struct link_speeds *speeds)
{
	struct link_speed_list old = speeds->list;

	speeds->list = speeds->scan->list;
	speeds->scan->list = old;
	speeds->generation++;
	speeds->pending = false;
}

void link_speeds_poll(struct link_speeds *speeds, int64_t now_ns)
{
	static const struct lane_job job = { scan_links, free };
	bool first = !speeds->lane;

	if (first && (speeds->scan = calloc(1, sizeof(*speeds->scan)))) {
		speeds->scan->root_fd = speeds->root_fd;
		speeds->lane = lane_new("link speeds", &job, speeds->scan);
	}
	if (!speeds->lane || !speeds->scan)
		return;
	if (!speeds->pending && now_ns >= speeds->due_ns) {
		speeds->pending = lane_start(speeds->lane) == 0;
		speeds->due_ns = now_ns + INTERVAL_NS;
	}
	if (speeds->pending && lane_wait(speeds->lane, first ? now_ns + FIRST_PATIENCE_NS : 0))
		take_list(speeds);
}

double link_speeds_find(const struct link_speeds *speeds, const char *name)
{
	const struct link_speed *found =
		speeds->list.count > 0
			? bsearch(name, speeds->list.items, speeds->list.count, sizeof(*found), compare_names)
			: NULL;

	return found ? found->bytes_per_second : NAN;
}
