#include "recording/rows.h"

#include "common/query/rows_recorded.h"

/* As in the daemon, a time means the step that it falls in. Without such a step, the one before it stands. */
static bool find_result(void *user, const struct table *table, int64_t time_ms, struct span *ret_result)
{
	struct recording *recording = user;
	struct notes *notes = recording_rows_of(recording, table);
	size_t next = notes_after(notes, time_ms);

	if (notes->count == 0)
		return false;
	if (next == notes->count || (next > 0 && notes_start_ms(notes, next) >= time_ms))
		next--;
	*ret_result = notes_text(notes, &recording->storage, next);
	return true;
}

int recorded_rows_answer(struct request *request, struct recording *recording, const struct table *table)
{
	return rows_answer_recorded(request, table, find_result, recording);
}
