/* Memory and swap from /proc/meminfo, and each NUMA node's memory from its own meminfo. */
#include "base/file.h"
#include "sources/system/collector.h"
#include "sources/system/lines.h"
#include "sources/system/proc.h"

#include <fcntl.h>

#define HOST_SERIES (SYSTEM_SWAP_USED - SYSTEM_MEMORY_TOTAL + 1)
#define NODE_SERIES (SYSTEM_NUMA_CACHED - SYSTEM_NUMA_TOTAL + 1)

#define HOST_FIELDS ((1U << MEMINFO_FIELD_COUNT) - 1 - (1U << MEMINFO_FILE_PAGES))
#define NODE_FIELDS                                                                                          \
	(1U << MEMINFO_TOTAL | 1U << MEMINFO_FREE | 1U << MEMINFO_FILE_PAGES | 1U << MEMINFO_RECLAIMABLE)

struct meminfo {
	int fd;
	bool failed;
	unsigned wanted, missing;          /* a bit for each field: reading ends when none is missing */
	double bytes[MEMINFO_FIELD_COUNT]; /* NAN where the file has no such line, which leaves a gap */
	int series[HOST_SERIES];           /* in the order of their metrics */
};

struct memory {
	struct output *out;
	size_t count;
	struct meminfo files[];
};

static bool take_line(const char *line, void *userdata)
{
	struct meminfo *file = userdata;
	enum memory_field field;
	double bytes;

	if (!proc_parse_memory(line, &field, &bytes))
		return true;
	file->bytes[field] = bytes;
	file->missing &= ~(1U << field);
	return file->missing != 0;
}

static void meminfo_read(struct meminfo *file)
{
	for (size_t i = 0; i < MEMINFO_FIELD_COUNT; i++)
		file->bytes[i] = NAN;
	file->missing = file->wanted;
	file->failed = lines_read(file->fd, take_line, file) < 0;
}

/* For the lesser terms of a sum, which emulated kernels leave out. */
static double or_zero(double bytes)
{
	return isnan(bytes) ? 0 : bytes;
}

/* A value, and the total that it is a part of. lxcfs works parts out by subtraction, which can underflow. */
struct part {
	double bytes, whole;
};

static void emit(struct output *out, const struct meminfo *file, const struct part *parts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (isnan(parts[i].bytes))
			output_missing(out, file->series[i], file->failed ? STATE_FAILED : STATE_UNSUPPORTED);
		else if (parts[i].bytes > parts[i].whole)
			output_missing(out, file->series[i], STATE_IMPOSSIBLE);
		else
			output_gauge(out, file->series[i], parts[i].bytes);
}

static struct memory *memory_new(struct output *out, size_t capacity)
{
	struct memory *memory = calloc(1, sizeof(*memory) + capacity * sizeof(struct meminfo));

	if (memory)
		memory->out = out;
	return memory;
}

static void memory_close(void *state)
{
	struct memory *memory = state;

	for (size_t i = 0; i < memory->count; i++)
		close_fd(&memory->files[i].fd);
	free(memory);
}

static void *host_open(const struct collector_context *context)
{
	AUTO_CLOSE int fd = file_open(context->root_fd, O_RDONLY, "proc/meminfo");
	struct memory *memory = fd < 0 ? NULL : memory_new(context->out, 1);

	if (!memory)
		return NULL;
	memory->files[memory->count++] = (struct meminfo){ .fd = take_fd(&fd), .wanted = HOST_FIELDS };
	for (size_t i = 0; i < HOST_SERIES; i++)
		memory->files[0].series[i] =
			output_series(context->out, &system_metrics[SYSTEM_MEMORY_TOTAL + i], NULL);
	return memory;
}

static int host_sample(void *state, const struct tick *tick)
{
	struct memory *memory = state;
	const double *bytes = memory->files[0].bytes;

	meminfo_read(&memory->files[0]);
	const double total = bytes[MEMINFO_TOTAL] > 0 ? bytes[MEMINFO_TOTAL] : NAN;
	const struct part parts[HOST_SERIES] = {
		{ bytes[MEMINFO_TOTAL], NAN },
		{ bytes[MEMINFO_AVAILABLE], total },
		{ bytes[MEMINFO_FREE], total },
		{ bytes[MEMINFO_CACHED] + or_zero(bytes[MEMINFO_BUFFERS]) +
		          or_zero(bytes[MEMINFO_RECLAIMABLE]),
		  total },
		{ bytes[MEMINFO_DIRTY], total },
		{ bytes[MEMINFO_SWAP_TOTAL], NAN },
		{ bytes[MEMINFO_SWAP_TOTAL] - bytes[MEMINFO_SWAP_FREE], bytes[MEMINFO_SWAP_TOTAL] },
	};

	emit(memory->out, &memory->files[0], parts, HOST_SERIES);
	return 0;
}

static void *nodes_open(const struct collector_context *context)
{
	const struct cpu_topology *topology = context->topology;
	AUTO_FREE struct memory *memory =
		topology && context->settings->numa ? memory_new(context->out, topology->node_count) : NULL;

	for (size_t i = 0; memory && i < topology->node_count; i++) {
		struct meminfo *file = &memory->files[memory->count];

		file->fd = file_open(context->root_fd, O_RDONLY, "sys/devices/system/node/node%d/meminfo",
		                     topology->nodes[i]);
		if (file->fd < 0)
			continue;
		memory->count++;
		file->wanted = NODE_FIELDS;
		meminfo_read(file);
		for (size_t j = 0; j < NODE_SERIES; j++)
			file->series[j] = output_series(context->out, &system_metrics[SYSTEM_NUMA_TOTAL + j],
			                                LABELS(LABEL_NUMBER(topology->nodes[i])));
	}
	return memory && memory->count > 0 ? TAKE(memory) : NULL;
}

static int nodes_sample(void *state, const struct tick *tick)
{
	struct memory *memory = state;

	for (struct meminfo *file = memory->files; file < memory->files + memory->count; file++) {
		if (tick->whole_second)
			meminfo_read(file);
		const double *bytes = file->bytes;
		const struct part parts[NODE_SERIES] = {
			{ bytes[MEMINFO_TOTAL], NAN },
			{ bytes[MEMINFO_FREE], bytes[MEMINFO_TOTAL] },
			{ bytes[MEMINFO_FILE_PAGES] + or_zero(bytes[MEMINFO_RECLAIMABLE]),
			  bytes[MEMINFO_TOTAL] },
		};

		emit(memory->out, file, parts, NODE_SERIES);
	}
	return 0;
}

const struct collector collector_memory = { "memory", host_open, host_sample, memory_close };
const struct collector collector_numa = { "NUMA nodes", nodes_open, nodes_sample, memory_close };
