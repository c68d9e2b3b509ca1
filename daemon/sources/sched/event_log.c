#include "sources/sched/event_log.h"

#include "base/map.h"

#include <hwmond/cleanup.h>
#include <string.h>
#include <sys/mman.h>

#define CHUNK_BYTES (LOG_CHUNK_RECORDS * sizeof(struct log_record))
#define CHUNKS_MIN 2

/* This kind of record gives a pid. The record after it is that thread's name from here on. */
#define KIND_NAME EVENT_KIND_COUNT

_Static_assert(sizeof(struct log_record) == sizeof(((struct trace_event *)0)->name),
               "a name fills one record");

int event_log_init(struct event_log *log, size_t bytes)
{
	size_t count = bytes / CHUNK_BYTES < CHUNKS_MIN ? CHUNKS_MIN : bytes / CHUNK_BYTES;
	AUTO_FREE struct log_chunk *chunks = NULL;
	void *memory;

	*log = (struct event_log){ 0 };
	if (bytes == 0)
		return 0;
	chunks = calloc(count, sizeof(*chunks));
	if (!chunks)
		return -ENOMEM;
	memory = mmap(NULL, count * CHUNK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return -errno;
	madvise(memory, count * CHUNK_BYTES, MADV_NOHUGEPAGE);
	*log = (struct event_log){
		.memory = memory, .chunks = TAKE(chunks), .chunk_count = count, .oldest = 1
	};
	return 0;
}

void event_log_done(struct event_log *log)
{
	if (log->memory)
		munmap(log->memory, log->chunk_count * CHUNK_BYTES);
	free(log->chunks);
	*log = (struct event_log){ 0 };
}

static struct log_chunk *chunk_numbered(const struct event_log *log, uint32_t number)
{
	return &log->chunks[number % log->chunk_count];
}

void event_log_next_chunk(struct event_log *log)
{
	log->newest++;
	if (log->newest - log->oldest == log->chunk_count)
		log->oldest++;
	log->current = chunk_numbered(log, log->newest);
	*log->current = (struct log_chunk){
		.start_ns = log->time_ns,
		.end_ns = log->time_ns,
		.records = log->memory + (log->current - log->chunks) * LOG_CHUNK_RECORDS,
	};
}

void event_log_name(struct event_log *log, int32_t pid, const char name[static 16])
{
	struct log_record *records = log->current->records + log->current->used;

	records[0] = (struct log_record){ .kind = KIND_NAME, .pid = pid };
	memcpy(&records[1], name, sizeof(records[1]));
	log->current->used += 2;
}

void event_log_mark(struct event_log *log, enum event_kind kind, int64_t time_ns, unsigned cpu,
                    uint64_t number)
{
	struct log_record record = { .kind = kind, .cpu = cpu, .number = number <= UINT32_MAX ? number : 0 };

	if (event_log_reserve(log, time_ns))
		event_log_add(log, record);
}

void event_log_expire(struct event_log *log, int64_t before_ns)
{
	while (log->current && log->oldest != log->newest &&
	       chunk_numbered(log, log->oldest)->end_ns < before_ns)
		madvise(chunk_numbered(log, log->oldest++)->records, CHUNK_BYTES, MADV_DONTNEED);
}

static void find_name(const struct map *names, int32_t pid, unsigned cpu, char ret[static 16])
{
	const char *name = map_get(names, (uint32_t)pid);

	if (pid == 0)
		snprintf(ret, 16, "swapper/%u", cpu);
	else if (name)
		memcpy(ret, name, strnlen(name, 16));
}

static struct trace_event expand(const struct log_record *record, int64_t time_ns, const struct map *names)
{
	struct trace_event event = { .time_ns = time_ns, .kind = record->kind, .cpu = record->cpu };

	if (record->kind != EVENT_SWITCH && record->kind != EVENT_WAKEUP) {
		event.number = record->number;
		return event;
	}
	event.pid = record->pid;
	event.next_pid = record->next_pid;
	event.state = record->state;
	find_name(names, event.next_pid, record->cpu, event.next_name);
	if (record->kind == EVENT_SWITCH)
		find_name(names, event.pid, record->cpu, event.name);
	return event;
}

static bool read_chunk(const struct log_chunk *chunk, int64_t since_ns, int64_t until_ns,
                       bool (*take)(void *user, const struct trace_event *event), void *user)
{
	struct map names = { 0 };
	bool more = true;

	for (size_t i = 0; more && i < chunk->used; i++) {
		const struct log_record *record = &chunk->records[i];
		int64_t time_ns = chunk->start_ns + record->offset_ns;

		if (record->kind == KIND_NAME) {
			map_put(&names, (uint32_t)record->pid, &chunk->records[++i]);
		} else if (time_ns >= since_ns) {
			struct trace_event event = expand(record, time_ns, &names);

			more = time_ns < until_ns && take(user, &event);
		}
	}
	map_clear(&names, NULL);
	return more;
}

void event_log_read(const struct event_log *log, int64_t since_ns, int64_t until_ns,
                    bool (*take)(void *user, const struct trace_event *event), void *user)
{
	for (uint32_t number = log->oldest; log->current && number != log->newest + 1; number++) {
		const struct log_chunk *chunk = chunk_numbered(log, number);

		if (chunk->end_ns >= since_ns && !read_chunk(chunk, since_ns, until_ns, take, user))
			return;
	}
}
