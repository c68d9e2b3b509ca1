#include "analysis/edges.h"

#define STEPS_MAX 120
#define LOW 0.33 /* of the victim's mean */

static double loss_in(struct json_object *step, const char *table, const char *column)
{
	return row_amount(field_at(field_array(step, table), 0), column);
}

bool edges_trim(struct inquiry *inquiry, const char *column, struct json_object *victim,
                struct episode *episode)
{
	struct window whole = episode->window, high = { NAN, NAN };
	const char *table = row_text(victim, "name") ? "tasks" : "workloads";
	double step = episode->step * ceil((whole.until - whole.since) / episode->step / STEPS_MAX), sum = 0;
	struct json_object *params;
	struct listing steps;

	/* Processes that count as one, such as those of a job, have no row to follow. */
	if (inquiry->question.pid_count > 1 ||
	    !field_get(victim, row_text(victim, "name") ? "pid" : "workload"))
		return false;
	params = field_get(victim, "pid")
	                 ? field_set_number(NULL, "pid", field_number(victim, "pid"))
	                 : field_set_string(NULL, "name", field_string(victim, "workload", ""));
	field_append_string(field_set_number(params, "step", step), "fields", column);
	steps.list = field_array(inquiry_ask(inquiry, table, whole, params), "steps");
	FOREACH_ROW(result, steps)
		sum += loss_in(result, table, column);
	FOREACH_ROW(result, steps) {
		double until = field_number(result, "time"), since = until - field_number(result, "interval");

		if (loss_in(result, table, column) > LOW * sum / (double)field_count(steps.list))
			high = (struct window){ fmin(high.since, since), fmax(high.until, until) };
	}
	high = (struct window){ fmax(high.since, whole.since), fmin(high.until, whole.until) };
	if (!(high.since < high.until) || (high.since == whole.since && high.until == whole.until))
		return false;
	episode->window = high;
	if (high.since > whole.since + step)
		episode->onset = high.since;
	return true;
}
