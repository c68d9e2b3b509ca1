/* The line reader and the decoders of /proc's tables. */
#include "fuzz/fuzz.h"
#include "sources/system/cpu_shares.h"
#include "sources/system/lines.h"
#include "sources/system/relations.h"

#include <assert.h>
#include <hwmond/cleanup.h>
#include <string.h>
#include <sys/mman.h>

static bool take_line(const char *text, void *userdata)
{
	AUTO_FREE char *line = strdup(text); /* so that a read past its end is caught */
	struct device_row row;
	struct cpu_times times;
	enum memory_field field;
	uint64_t total;
	unsigned cpu;
	double bytes, load[LOAD_WINDOW_COUNT];
	char head[DEVICE_NAME_MAX];
	bool full;

	assert(!strchr(line, '\n'));
	if (proc_parse_cpu(line, &cpu, &times)) {
		const struct cpu_times before = { { 50, 50, 50, 50, 50, 50, 50, 50 } };
		struct share busy = cpu_shares_measure(&before, &times, 100).busy;

		assert(busy.value >= 0 && busy.value <= 1);
	}
	proc_parse_load(line, load);
	proc_parse_pressure(line, &full, &total);
	if (proc_parse_memory(line, &field, &bytes))
		assert(field < MEMINFO_FIELD_COUNT && bytes >= 0);
	if (proc_parse_disk(line, &row) || proc_parse_interface(line, &row)) {
		assert(row.name[0] && strlen(row.name) < DEVICE_NAME_MAX);
		proc_is_partition(row.name, userdata);
		relations_path_head(row.name, head);
		memcpy(userdata, row.name, DEVICE_NAME_MAX);
	}
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("table", MFD_CLOEXEC);
	char previous[DEVICE_NAME_MAX] = "";
	/* Some inputs follow a long run of NULs, so that they cross the end of the buffer. */
	off_t offset = size > 0 && data[0] >= 128 ? LINES_BUFFER_SIZE + 192 - data[0] : 0;

	if (pwrite(fd, data, size, offset) == (ssize_t)size)
		lines_read(fd, take_line, previous);
	return 0;
}
