/* The line reader and the decoders of /proc's tables. */
#include "fuzz/fuzz.h"
#include "sources/system/lines.h"
#include "sources/system/proc.h"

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
	double bytes;
	bool full;

	assert(!strchr(line, '\n'));
	proc_parse_cpu(line, &cpu, &times);
	proc_parse_pressure(line, &full, &total);
	if (proc_parse_memory(line, &field, &bytes))
		assert(field < MEMINFO_FIELD_COUNT && bytes >= 0);
	if (proc_parse_disk(line, &row) || proc_parse_interface(line, &row)) {
		assert(row.name[0] && strlen(row.name) < DEVICE_NAME_MAX);
		proc_is_partition(row.name, userdata);
		memcpy(userdata, row.name, DEVICE_NAME_MAX);
	}
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("table", MFD_CLOEXEC);
	size_t length = size > 64 && data[0] % 32 == 0 ? size + 2 * LINES_BUFFER_SIZE : size;
	AUTO_FREE uint8_t *table = malloc(length + 1);
	char previous[DEVICE_NAME_MAX] = "";

	/* Some inputs are repeated, so that they also cross the ends of the buffer. */
	for (size_t i = 0; i < length; i++)
		table[i] = data[i % size];
	if (write(fd, table, length) != (ssize_t)length)
		return 0;
	lines_read(fd, take_line, previous);
	return 0;
}
