#include "analysis/edges.h"

#include "base/report.h"

#define STEPS_MAX 180
#define MARGIN_SECONDS_MIN 30
/* Of the victim's mean within the episode. */
#define LOW 0.33
#define HIGH 0.7

/* The victim's figure as each slice's heat. The caller frees them. */
static struct slice *read_slices(struct inquiry *inquiry, const char *column, const struct party *victim,
                                 struct window window, double finest, size_t *ret_count)
{
	const char *table = victim->name ? "tasks" : "workloads";
	struct json_object *params = victim->name ? field_set_number(NULL, "pid", victim->pid)
	                                          : field_set_string(NULL, "name", victim->workload);
	struct listing steps;
	struct slice *slices;

	field_set_number(params, "step", finest * ceil((window.until - window.since) / finest / STEPS_MAX));
	field_append_string(params, "fields", column);
	steps.list = field_array(inquiry_ask(inquiry, table, window, params), "steps");
	slices = must(calloc(field_count(steps.list) + 1, sizeof(*slices)));
	FOREACH_ROW(result, steps) {
		double until = field_number(result, "time"), step = field_number(result, "interval");

		slices[result_index] =
			(struct slice){ { until - step, until },
			                step,
			                row_amount(field_at(field_array(result, table), 0), column) };
	}
	*ret_count = field_count(steps.list);
	return slices;
}

static struct window find_high(const struct slice *slices, size_t count, struct window whole)
{
	size_t first = 0, end = count;
	double mean = 0;

	while (first < end && slices[first].window.until <= whole.since)
		first++;
	while (first < end && slices[end - 1].window.since >= whole.until)
		end--;
	for (size_t i = first; i < end; i++)
		mean += slices[i].heat / (double)(end - first);
	if (!(mean > 0))
		return whole;
	/* An end moves only over slices that are known, and not for one that merely reaches across it. */
	while (slices[first].heat < LOW * mean)
		whole.since = slices[++first].window.since;
	while (slices[end - 1].heat < LOW * mean)
		whole.until = slices[--end - 1].window.until;
	while (first > 0 && slices[first - 1].heat >= HIGH * mean)
		whole.since = slices[--first].window.since;
	while (end < count && slices[end].heat >= HIGH * mean)
		whole.until = slices[end++].window.until;
	return whole;
}

bool edges_fit(struct inquiry *inquiry, const char *column, const struct party *victim, struct window room,
               struct episode *episode)
{
	struct window whole = episode->window, high;
	double margin = fmax(fmax(whole.until - whole.since, episode->step), MARGIN_SECONDS_MIN);
	AUTO_FREE struct slice *slices = NULL;
	size_t count;

	/* Processes that count as one, such as those of a job, have no row to follow. */
	if (inquiry->question.pid_count > 1 || (victim->name ? !victim->pid : !victim->workload))
		return false;
	room = (struct window){ fmax(room.since, whole.since - margin),
		                fmin(room.until, whole.until + margin) };
	slices = read_slices(inquiry, column, victim, room, episode->step, &count);
	high = find_high(slices, count, whole);
	high = (struct window){ fmax(high.since, room.since), fmin(high.until, room.until) };
	if (!(high.since < high.until) || (high.since == whole.since && high.until == whole.until))
		return false;
	episode->window = high;
	if (high.since > whole.since + episode->step || high.since < episode->onset)
		episode->onset = high.since;
	return true;
}

struct evidence edges_focus(const struct evidence *evidence, const char *column, const struct party *victim)
{
	struct window window = evidence->window;
	double look_back = fmax(2 * MARGIN_SECONDS_MIN, evidence_seconds(evidence));
	struct episode episode = { { fmax(evidence->onset, window.since - look_back), window.until },
		                   evidence->onset,
		                   evidence->step };
	struct evidence focused = *evidence;

	if (edges_fit(evidence->inquiry, column, victim, episode.window, &episode) &&
	    episode.window.until > window.since) {
		focused.window =
			(struct window){ fmax(episode.window.since, window.since), episode.window.until };
		focused.onset = episode.onset;
	}
	return focused;
}
