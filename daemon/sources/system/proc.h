/* Decoders for single lines of the kernel's tables. Each returns false for a line that is not its kind. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The columns of /proc/stat, in clock ticks. Guest time is part of user and nice. */
enum cpu_time {
	CPU_TIME_USER,
	CPU_TIME_NICE,
	CPU_TIME_SYSTEM,
	CPU_TIME_IDLE,
	CPU_TIME_IOWAIT,
	CPU_TIME_IRQ,
	CPU_TIME_SOFTIRQ,
	CPU_TIME_STEAL,
	CPU_TIME_COUNT,
};

struct cpu_times {
	uint64_t ticks[CPU_TIME_COUNT];
	unsigned count; /* emulated kernels can end the line after idle; the other columns are then 0 */
};

bool proc_parse_cpu(const char *line, unsigned *ret_cpu, struct cpu_times *ret);

#define LOAD_WINDOW_COUNT 3

bool proc_parse_load(const char *line, double ret[static LOAD_WINDOW_COUNT]);

enum memory_field {
	MEMINFO_TOTAL,
	MEMINFO_FREE,
	MEMINFO_AVAILABLE,
	MEMINFO_BUFFERS,
	MEMINFO_CACHED,
	MEMINFO_SWAP_TOTAL,
	MEMINFO_SWAP_FREE,
	MEMINFO_DIRTY,
	MEMINFO_FILE_PAGES,
	MEMINFO_RECLAIMABLE,
	MEMINFO_FIELD_COUNT,
};

/* A line of /proc/meminfo, or of a node's meminfo. */
bool proc_parse_memory(const char *line, enum memory_field *ret_field, double *ret_bytes);

/* A line of a file in /proc/pressure. */
bool proc_parse_pressure(const char *line, bool *ret_full, uint64_t *ret_total_us);

#define DEVICE_NAME_MAX 48
#define DEVICE_COUNTERS_MAX 8

enum disk_counter {
	DISK_READS,
	DISK_WRITES,
	DISK_READ_SECTORS,
	DISK_WRITE_SECTORS,
	DISK_READ_MS,
	DISK_WRITE_MS,
	DISK_BUSY_MS,
};

enum interface_counter {
	INTERFACE_RECEIVED_BYTES,
	INTERFACE_SENT_BYTES,
	INTERFACE_RECEIVED_PACKETS,
	INTERFACE_SENT_PACKETS,
	INTERFACE_RECEIVE_ERRORS,
	INTERFACE_SEND_ERRORS,
	INTERFACE_RECEIVE_DROPS,
	INTERFACE_SEND_DROPS,
};

struct device_row {
	char name[DEVICE_NAME_MAX];
	uint64_t counters[DEVICE_COUNTERS_MAX];
};

bool proc_parse_disk(const char *line, struct device_row *ret);
bool proc_parse_interface(const char *line, struct device_row *ret);

/* By the kernel's naming rule: sda1 is a partition of sda, and nvme0n1p1, but not nvme0n10, of nvme0n1. */
bool proc_is_partition(const char *name, const char *disk);
