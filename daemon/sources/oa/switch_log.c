#include "sources/oa/switch_log.h"
#include "base/clock.h"

#include <stdlib.h>

/* A report can be newer than the anchor by the length of one drain, and older by what the buffer holds. */
#define AHEAD_MAX_NS NS_PER_S
#define BEHIND_MAX_NS (30 * NS_PER_S)

int64_t oa_anchor_time_ns(const struct oa_anchor *anchor, uint32_t ticks)
{
	int64_t age_ns = anchor->ticks_hz
	                         ? (int32_t)(anchor->ticks - ticks) * NS_PER_S / (int64_t)anchor->ticks_hz
	                         : 0;

	return age_ns < -AHEAD_MAX_NS || age_ns > BEHIND_MAX_NS ? anchor->time_ns : anchor->time_ns - age_ns;
}

const struct oa_switch *oa_switch_log_at(const struct oa_switch_log *log, uint64_t position)
{
	return position < log->added ? &log->entries[position % OA_SWITCH_LOG_ENTRIES] : NULL;
}

void oa_switch_log_add(struct oa_switch_log *log, struct oa_switch entry)
{
	const struct oa_switch *last = oa_switch_log_at(log, log->added - 1);

	if (last && entry.time_ns <= last->time_ns)
		entry.time_ns = last->time_ns + 1;
	if (!log->entries)
		log->entries = calloc(OA_SWITCH_LOG_ENTRIES, sizeof(entry));
	if (!log->entries)
		return;
	log->entries[log->added++ % OA_SWITCH_LOG_ENTRIES] = entry;
	if (log->added > OA_SWITCH_LOG_ENTRIES)
		log->entries[log->added % OA_SWITCH_LOG_ENTRIES].lost = true;
}

void oa_switch_log_clear(struct oa_switch_log *log)
{
	free(log->entries);
	*log = (struct oa_switch_log){ 0 };
}

uint64_t oa_switch_log_seek(const struct oa_switch_log *log, int64_t since_ns)
{
	uint64_t low = log->added > OA_SWITCH_LOG_ENTRIES ? log->added - OA_SWITCH_LOG_ENTRIES : 0;
	uint64_t high = log->added;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (log->entries[middle % OA_SWITCH_LOG_ENTRIES].time_ns < since_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
