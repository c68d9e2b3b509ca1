#include "analysis/search.h"

#include <string.h>

#include "analysis/edges.h"
#include "analysis/fetch.h"
#include "base/report.h"

#define RUNS_MAX 32
/* The machine's signals do not say which runs touch one victim, so more are looked at. */
#define SUBJECT_RUNS_MAX 64
#define EVIDENCE_POINTS 1000
#define JOIN_SECONDS 5
/* What is shorter, or costs less, is the noise of any machine. Both shrink in a short window. */
#define SECONDS_MIN 3
#define LOST_SECONDS_MIN 1

struct search {
	struct inquiry *inquiry;
	const struct rule *rule;
	struct json_object *params; /* of all that the rule reads */
	double columns;
};

static int judge(struct search *search, struct episode episode, struct findings *findings)
{
	struct inquiry *inquiry = search->inquiry;
	AUTO(cache_free) struct series_cache *cache = NULL;
	struct evidence evidence = { .job = inquiry->question.job,
		                     .inquiry = inquiry,
		                     .window = episode.window,
		                     .onset = episode.onset,
		                     .step = episode.step };
	int r = 0;

	if (search->params && search->columns == 0)
		r = signals_count_columns(inquiry->session, search->params, EVIDENCE_POINTS,
		                          &search->columns);
	if (search->params && r == 0)
		r = fetch_window(inquiry->session, field_get(search->params, "metrics"), episode.window, 1,
		                 search->columns, &cache, &evidence.normal);
	if (r < 0)
		return r;
	inquiry_tidy(inquiry);
	search->rule->run(&evidence, findings);
	return inquiry->error;
}

static double seconds_min(const struct question *question)
{
	return fmin(SECONDS_MIN, (question->window.until - question->window.since) / 2);
}

static void keep_if_notable(const struct question *question, struct finding *finding, struct findings *kept)
{
	double lost_min = fmin(LOST_SECONDS_MIN, (question->window.until - question->window.since) / 5);

	if (finding->window.until - finding->window.since >= seconds_min(question) &&
	    !(finding->lost * question_leniency(question, 1, 1) < lost_min))
		findings_take(kept, finding);
}

/* The time around a window that no other finding about this victim has. */
static struct window room_around(struct window window, struct window room, const struct party *victim,
                                 const struct findings *others)
{
	for (const struct finding *other = others->list; other && other < others->list + others->count;
	     other++) {
		if (!finding_has_victim(other, victim))
			continue;
		if (other->window.since < window.since)
			room.since = fmax(room.since, fmin(other->window.until, window.since));
		if (other->window.until > window.until)
			room.until = fmin(room.until, fmax(other->window.since, window.until));
	}
	return room;
}

/* Judges neighbours anew as one stretch, so that the sentences and figures are about all of it. */
static int join(struct search *search, const struct findings *all, struct finding *first, struct finding *end,
                struct findings *kept)
{
	const struct question *question = &search->inquiry->question;
	struct episode whole = { { first->window.since, end[-1].window.until }, first->onset, first->step };
	AUTO_FINDINGS struct findings again = { 0 };
	struct party victim = party_of_entry(field_at(field_array(first->account, "victims"), 0));
	struct window room = room_around(
		whole.window, room_around(whole.window, question->window, &victim, all), &victim, kept);
	bool changed = end - first > 1;
	int r;

	if (search->rule->loss)
		changed |= edges_fit(search->inquiry, search->rule->loss, &victim, room, &whole);
	r = changed ? judge(search, whole, &again) : 0;
	for (size_t i = 0; i < again.count; i++)
		if (strcmp(again.list[i].key, first->key) == 0) {
			keep_if_notable(question, &again.list[i], kept);
			return r;
		}
	for (; first < end; first++)
		keep_if_notable(question, first, kept);
	return r;
}

static int by_key_and_time(const void *a, const void *b)
{
	const struct finding *left = a, *right = b;

	return strcmp(left->key, right->key)
	               ?: (left->window.since > right->window.since) -
	                          (left->window.since < right->window.since);
}

static bool continues(const struct finding *finding, const struct finding *before)
{
	return strcmp(finding->key, before->key) == 0 &&
	       finding->window.since - before->window.until <= JOIN_SECONDS;
}

static int judge_episodes(struct search *search, struct episodes episodes, struct findings *kept)
{
	AUTO_FINDINGS struct findings all = { 0 };
	int r = 0;

	for (size_t i = 0; r == 0 && i < episodes.count; i++) {
		AUTO_FINDINGS struct findings some = { 0 };

		r = judge(search, episodes.list[i], &some);
		for (size_t j = 0; j < some.count; j++)
			findings_take(&all, &some.list[j]);
	}
	if (all.count > 1)
		qsort(all.list, all.count, sizeof(*all.list), by_key_and_time);
	for (size_t first = 0, end = 1; r == 0 && first < all.count; first = end++) {
		while (end < all.count && continues(&all.list[end], &all.list[end - 1]))
			end++;
		r = join(search, &all, all.list + first, all.list + end, kept);
	}
	return r;
}

static int follow_signals(struct search *search, struct slices parts, struct findings *ret)
{
	const struct question *question = &search->inquiry->question;
	struct episodes episodes;
	struct slices slices;
	int r = signals_read(search->inquiry, search->rule, parts, &slices);

	for (size_t i = 0; i < slices.count; i++)
		ret->measured |= !isnan(slices.list[i].heat);
	episodes = episodes_find(slices.list, slices.count, seconds_min(question),
	                         question_has_subject(question) ? SUBJECT_RUNS_MAX : RUNS_MAX);
	if (r == 0)
		r = judge_episodes(search, episodes, ret);
	if (episodes.left_out > 0)
		inquiry_note(
			search->inquiry,
			"The %zu mildest stretches with signs of the cause %s were not examined; ask about a "
			"shorter window.",
			episodes.left_out, search->rule->cause);
	free(episodes.list);
	free(slices.list);
	return r;
}

int search_run(struct inquiry *inquiry, const struct rule *rule, struct slices parts, struct findings *ret)
{
	AUTO_JSON struct json_object *params = signals_add_patterns(rule, NULL);
	struct window window = inquiry->question.window;
	bool has_signals = params;
	struct search search = { inquiry, rule };

	for (const char *const *pattern = rule->reads; pattern && *pattern; pattern++)
		params = field_append_string(params, "metrics", *pattern);
	search.params = params;
	inquiry->cpu_only = rule->cpu_only;
	if (has_signals)
		return follow_signals(&search, parts, ret);
	return judge(&search, (struct episode){ window, window.since, parts.count ? parts.list->step : 1 },
	             ret);
}
