#include "common/query/rows_steps.h"

#include <sys/param.h>

int rows_write_steps(const struct row_listing *blank, rows_lister *list, void *user)
{
	const struct rows_question *question = &blank->question;
	struct json_out *out = question->request->out;
	int64_t step_ms = question->step_ms, until_ms = MIN(question->until_ms, question->request->now_ms);
	int64_t at_ms = question->since_ms / step_ms * step_ms, start_ms = 0, end_ms = 0;

	if ((until_ms - at_ms) / step_ms > ROWS_STEPS_MAX)
		return request_fail(question->request, ERROR_LIMIT,
		                    "the window has more than %d steps; ask for a longer \"step\"",
		                    ROWS_STEPS_MAX);
	json_open(out, "steps", '[');
	while (at_ms < until_ms) {
		AUTO_LISTING struct row_listing listing = *blank;
		int r;

		listing.question.since_ms = at_ms;
		listing.question.until_ms = at_ms = (at_ms / step_ms + 1) * step_ms;
		r = list(user, &listing);
		/* Where only longer steps are left, each is given once. */
		if (r == ERROR_UNAVAILABLE || (r == 0 && listing.start_ms < end_ms))
			continue;
		json_open(out, NULL, '{');
		r = r < 0 ? r : rows_write(&listing);
		if (r < 0)
			return r;
		json_close(out, '}');
		start_ms = end_ms ? start_ms : listing.start_ms;
		end_ms = listing.end_ms;
		at_ms = MAX(at_ms, end_ms);
	}
	json_close(out, ']');
	json_seconds(out, "time", end_ms ?: until_ms);
	json_seconds(out, "interval", end_ms - start_ms);
	return 0;
}
