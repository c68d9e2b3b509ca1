#include "sources/workloads/files.h"

#include "base/file.h"
#include "sources/system/lines.h"

#include <ctype.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#define TEXT_MAX 8192
#define INNER_CGROUPS_MAX 32

static uint64_t number_at(const char *text)
{
	return text && isdigit((unsigned char)*text) ? strtoull(text, NULL, 10) : CGROUP_UNKNOWN;
}

static uint64_t number_after(const char *text, const char *word)
{
	const char *at = strstr(text, word);

	return number_at(at ? at + strlen(word) : NULL);
}

static double level_of(uint64_t number)
{
	return number > UINT64_C(1) << 53 ? NAN : (double)number;
}

/* Unknown only if both are. */
static uint64_t sum_of(uint64_t a, uint64_t b)
{
	return a == CGROUP_UNKNOWN ? b : b == CGROUP_UNKNOWN ? a : a + b;
}

uint64_t cgroup_parse_key(const char *text, const char *key)
{
	size_t length = strlen(key);

	for (const char *at = text; (at = strstr(at, key)); at += length)
		if ((at == text || at[-1] == '\n') && at[length] == ' ')
			return number_at(at + length + 1);
	return CGROUP_UNKNOWN;
}

uint64_t cgroup_parse_stall_us(const char *text)
{
	return strncmp(text, "some ", strlen("some ")) == 0 ? number_after(text, " total=") : CGROUP_UNKNOWN;
}

double cgroup_parse_quota(const char *text)
{
	double period_us = level_of(number_after(text, " "));

	return period_us > 0 ? level_of(number_at(text)) / period_us : NAN;
}

void disks_forget(struct disks *disks)
{
	map_clear(&disks->stacked, NULL);
}

static bool is_stacked(struct disks *disks, uint32_t major, uint32_t minor)
{
	static const bool answers[] = { false, true };
	uint64_t key = (uint64_t)major << 32 | minor;
	const bool *known = map_get(&disks->stacked, key);

	if (!known) {
		AUTO(closedir)
		DIR *lower = file_list(disks->root_fd, "sys/dev/block/%u:%u/slaves", major, minor);

		known = &answers[file_list_next(lower) != NULL];
		map_put(&disks->stacked, key, (void *)known);
	}
	return *known;
}

void cgroup_parse_io(const char *line, struct disks *disks, uint64_t counters[static CGROUP_COUNTER_COUNT])
{
	uint64_t major = number_at(line), minor = number_after(line, ":");

	if (major > UINT32_MAX || minor > UINT32_MAX || is_stacked(disks, major, minor))
		return;
	counters[CGROUP_READ_BYTES] = sum_of(counters[CGROUP_READ_BYTES], number_after(line, " rbytes="));
	counters[CGROUP_WRITTEN_BYTES] =
		sum_of(counters[CGROUP_WRITTEN_BYTES], number_after(line, " wbytes="));
}

struct io_stat {
	struct disks *disks;
	uint64_t *counters;
};

static bool take_io_line(const char *line, void *user)
{
	const struct io_stat *io = user;

	cgroup_parse_io(line, io->disks, io->counters);
	return true;
}

static void read_io(int dir_fd, struct disks *disks, uint64_t *counters)
{
	AUTO_CLOSE int fd = file_open(dir_fd, O_RDONLY, "io.stat");

	counters[CGROUP_READ_BYTES] = counters[CGROUP_WRITTEN_BYTES] = 0;
	if (fd < 0 || lines_read(fd, take_io_line, &(struct io_stat){ disks, counters }) < 0)
		counters[CGROUP_READ_BYTES] = counters[CGROUP_WRITTEN_BYTES] = CGROUP_UNKNOWN;
}

/* A file that cannot be read is empty, so that all its figures are unknown. */
static const char *text_of(int dir_fd, const char *name, char buffer[static TEXT_MAX])
{
	return file_read_text(dir_fd, buffer, TEXT_MAX, "%s", name) < 0 ? "" : buffer;
}

static void read_memory(int dir_fd, enum cgroup_extent extent, struct cgroup_reading *reading)
{
	char buffer[TEXT_MAX];
	const char *text = text_of(dir_fd, "memory.events", buffer);
	uint64_t *counters = reading->counters;

	counters[CGROUP_OOM_KILLS] = cgroup_parse_key(text, "oom_kill");
	counters[CGROUP_LIMIT_HITS] = sum_of(cgroup_parse_key(text, "high"), cgroup_parse_key(text, "max"));
	reading->memory_limit_bytes = level_of(number_at(text_of(dir_fd, "memory.max", buffer)));
	if (extent != EXTENT_ALL)
		return;
	reading->memory_bytes = level_of(number_at(text_of(dir_fd, "memory.current", buffer)));
	text = isnan(reading->memory_bytes) ? "" : text_of(dir_fd, "memory.stat", buffer);
	counters[CGROUP_RECLAIMED_PAGES] = cgroup_parse_key(text, "pgsteal");
	reading->dirty = level_of(sum_of(cgroup_parse_key(text, "file_dirty"),
	                                 cgroup_parse_key(text, "file_writeback"))) > 0;
}

void cgroup_read(int dir_fd, const char *cpu_stat, enum cgroup_extent extent, struct disks *disks,
                 struct cgroup_reading *ret)
{
	static const char *const pressures[] = { "cpu.pressure", "memory.pressure", "io.pressure" };
	char buffer[TEXT_MAX];

	*ret = (struct cgroup_reading){ .memory_bytes = NAN, .cpu_limit = NAN };
	memset(ret->counters, 0xff, sizeof(ret->counters));
	ret->counters[CGROUP_CPU_US] = cgroup_parse_key(cpu_stat, "usage_usec");
	ret->counters[CGROUP_THROTTLED_US] = cgroup_parse_key(cpu_stat, "throttled_usec");
	if (ret->counters[CGROUP_THROTTLED_US] != CGROUP_UNKNOWN)
		ret->cpu_limit = cgroup_parse_quota(text_of(dir_fd, "cpu.max", buffer));
	read_memory(dir_fd, extent, ret);
	read_io(dir_fd, disks, ret->counters);
	for (size_t i = 0; extent == EXTENT_ALL && i < ARRAY_SIZE(pressures); i++)
		ret->counters[CGROUP_CPU_STALL_US + i] =
			cgroup_parse_stall_us(text_of(dir_fd, pressures[i], buffer));
}

void cgroup_add_inner_throttling(int dir_fd, struct cgroup_reading *reading)
{
	uint64_t *throttled_us = &reading->counters[CGROUP_THROTTLED_US];
	AUTO(closedir) DIR *dir = NULL;
	char text[TEXT_MAX];
	struct stat status;
	size_t count = 0;

	if (*throttled_us == CGROUP_UNKNOWN || fstat(dir_fd, &status) < 0 || status.st_nlink == 2)
		return;
	dir = file_list(dir_fd, ".");
	FOREACH_DIRENT(entry, dir)
		if (entry->d_type == DT_DIR && count++ < INNER_CGROUPS_MAX &&
		    file_read_text(dir_fd, text, sizeof(text), "%s/cpu.stat", entry->d_name) > 0)
			*throttled_us = sum_of(*throttled_us, cgroup_parse_key(text, "throttled_usec"));
}
