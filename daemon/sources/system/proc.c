#include "sources/system/proc.h"

#include <hwmond/cleanup.h>
#include <string.h>

static bool is_digit(char letter)
{
	return letter >= '0' && letter <= '9';
}

static const char *skip_blanks(const char *text)
{
	while (*text == ' ' || *text == '\t')
		text++;
	return text;
}

/* Scans `count` numbers. Returns what follows them, or NULL if there are fewer or one is too large. */
static const char *scan_numbers(const char *text, uint64_t *ret, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t number = 0;

		text = skip_blanks(text);
		if (!is_digit(*text))
			return NULL;
		for (; is_digit(*text); text++)
			if (__builtin_mul_overflow(number, 10, &number) ||
			    __builtin_add_overflow(number, *text - '0', &number))
				return NULL;
		ret[i] = number;
	}
	return text;
}

/* Copies the name that ends with `stop`, and returns what follows it, or NULL. */
static const char *scan_name(const char *text, char stop, char ret[static DEVICE_NAME_MAX])
{
	const char *start = skip_blanks(text), *end = strchr(start, stop);

	if (!end || end == start || end - start >= DEVICE_NAME_MAX)
		return NULL;
	*(char *)mempcpy(ret, start, end - start) = '\0';
	return end + 1;
}

bool proc_parse_cpu(const char *line, unsigned *ret_cpu, struct cpu_times *ret)
{
	struct cpu_times times = { 0 };
	uint64_t cpu;

	if (strncmp(line, "cpu", 3) != 0 || !is_digit(line[3]))
		return false;
	line = scan_numbers(line + 3, &cpu, 1);
	while (line && *skip_blanks(line) && times.count < CPU_TIME_COUNT)
		line = scan_numbers(line, &times.ticks[times.count++], 1);
	if (!line || times.count <= CPU_TIME_IDLE || cpu > INT32_MAX)
		return false;
	*ret_cpu = (unsigned)cpu;
	*ret = times;
	return true;
}

bool proc_parse_load(const char *line, double ret[static LOAD_WINDOW_COUNT])
{
	for (size_t i = 0; i < LOAD_WINDOW_COUNT; i++) {
		char *end;

		line = skip_blanks(line);
		if (!is_digit(*line))
			return false;
		ret[i] = strtod(line, &end);
		line = end;
	}
	return true;
}

bool proc_parse_memory(const char *line, enum memory_field *ret_field, double *ret_bytes)
{
	static const char *const keys[MEMINFO_FIELD_COUNT] = {
		"MemTotal:",  "MemFree:",  "MemAvailable:", "Buffers:",   "Cached:",
		"SwapTotal:", "SwapFree:", "Dirty:",        "FilePages:", "SReclaimable:",
	};
	uint64_t number;

	if (line[0] == 'N' && strncmp(line, "Node ", 5) == 0) {
		line = scan_numbers(line + 5, &number, 1);
		if (!line)
			return false;
		line = skip_blanks(line);
	}
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (line[0] != keys[i][0] || strncmp(line, keys[i], strlen(keys[i])) != 0)
			continue;
		if (!scan_numbers(line + strlen(keys[i]), &number, 1))
			return false;
		*ret_field = i;
		*ret_bytes = (double)number * 1024;
		return true;
	}
	return false;
}

bool proc_parse_pressure(const char *line, bool *ret_full, uint64_t *ret_total_us)
{
	const char *total = strstr(line, " total=");
	bool full = strncmp(line, "full ", 5) == 0;

	if (!total || (!full && strncmp(line, "some ", 5) != 0) || !scan_numbers(total + 7, ret_total_us, 1))
		return false;
	*ret_full = full;
	return true;
}

/* The columns are those of Linux's Documentation/admin-guide/iostats.rst. */
bool proc_parse_disk(const char *line, struct device_row *ret)
{
	uint64_t columns[10];

	line = scan_numbers(line, columns, 2);
	line = line ? scan_name(line, ' ', ret->name) : NULL;
	if (!line || !scan_numbers(line, columns, ARRAY_SIZE(columns)))
		return false;
	ret->counters[DISK_READS] = columns[0];
	ret->counters[DISK_READ_SECTORS] = columns[2];
	ret->counters[DISK_READ_MS] = columns[3];
	ret->counters[DISK_WRITES] = columns[4];
	ret->counters[DISK_WRITE_SECTORS] = columns[6];
	ret->counters[DISK_WRITE_MS] = columns[7];
	ret->counters[DISK_BUSY_MS] = columns[9];
	ret->counters[DISK_BUSY_MS + 1] = 0;
	return true;
}

/* Each direction has eight columns, which begin with bytes, packets, errors and drops. */
bool proc_parse_interface(const char *line, struct device_row *ret)
{
	uint64_t columns[12];

	line = scan_name(line, ':', ret->name);
	if (!line || !scan_numbers(line, columns, ARRAY_SIZE(columns)))
		return false;
	ret->counters[INTERFACE_RECEIVED_BYTES] = columns[0];
	ret->counters[INTERFACE_SENT_BYTES] = columns[8];
	ret->counters[INTERFACE_RECEIVED_PACKETS] = columns[1];
	ret->counters[INTERFACE_SENT_PACKETS] = columns[9];
	ret->counters[INTERFACE_RECEIVE_ERRORS] = columns[2];
	ret->counters[INTERFACE_SEND_ERRORS] = columns[10];
	ret->counters[INTERFACE_RECEIVE_DROPS] = columns[3];
	ret->counters[INTERFACE_SEND_DROPS] = columns[11];
	return true;
}

bool proc_is_partition(const char *name, const char *disk)
{
	size_t length = strlen(disk);

	if (length == 0 || strncmp(name, disk, length) != 0)
		return false;
	name += length;
	if (is_digit(disk[length - 1]) && *name++ != 'p')
		return false;
	return is_digit(*name) && name[strspn(name, "0123456789")] == '\0';
}
