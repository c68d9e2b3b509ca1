#include "sources/oa/journal.h"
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

const struct oa_journal_entry *oa_journal_at(const struct oa_journal *journal, uint64_t position)
{
	return position < journal->added ? &journal->entries[position % OA_JOURNAL_ENTRIES] : NULL;
}

void oa_journal_add(struct oa_journal *journal, struct oa_journal_entry entry)
{
	const struct oa_journal_entry *last = oa_journal_at(journal, journal->added - 1);

	if (last && entry.time_ns <= last->time_ns)
		entry.time_ns = last->time_ns + 1;
	if (!journal->entries)
		journal->entries = calloc(OA_JOURNAL_ENTRIES, sizeof(entry));
	if (journal->entries)
		journal->entries[journal->added++ % OA_JOURNAL_ENTRIES] = entry;
}

void oa_journal_clear(struct oa_journal *journal)
{
	free(journal->entries);
	*journal = (struct oa_journal){ 0 };
}

uint64_t oa_journal_seek(const struct oa_journal *journal, int64_t since_ns)
{
	uint64_t low = journal->added > OA_JOURNAL_ENTRIES ? journal->added - OA_JOURNAL_ENTRIES : 0;
	uint64_t high = journal->added;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (journal->entries[middle % OA_JOURNAL_ENTRIES].time_ns < since_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
