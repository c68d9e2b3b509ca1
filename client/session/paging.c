#include "session/paging.h"

#include <sys/param.h>

#include "base/progress.h"
#include "session/merge.h"

#define PARTS_MAX 1024

struct pager {
	struct asker asker;
	struct json_object *params;
	struct merge *merge;
	struct series_axis axis;
	struct progress progress;
	size_t done, steps; /* The next piece starts after `done` steps, and has at most `steps`. */
	unsigned parts;
};

/* A question about no metric costs nothing, and fixes the window and the step for all pages. */
static int fetch_outline(struct pager *pager)
{
	AUTO_JSON struct json_object *question = NULL, *outline = NULL;
	const char *text = NULL;
	int r;

	for (struct member member = { 0 }; field_next(pager->params, &member);)
		question = field_set(question, member.key, json_object_get(member.value));
	question = field_set_string(question, "metrics", "-");
	r = asker_ask(pager->asker, "history", question, &text);
	if (r < 0)
		return r;
	outline = json_tokener_parse(text);
	if (!series_axis_of(outline, &pager->axis))
		return -E2BIG;
	if ((double)pager->axis.count < field_number(outline, "count"))
		return -EFBIG;
	pager->merge = merge_new(text, &pager->axis);
	return 0;
}

/* Parts mix the series up. Without a snapshot to give their order, the answer is still whole. */
static void fetch_order(struct pager *pager)
{
	struct json_object *patterns = field_get(pager->params, "metrics");
	AUTO_JSON struct json_object *question =
		patterns ? field_set(NULL, "metrics", json_object_get(patterns)) : NULL;
	const char *text = NULL;

	if (asker_ask(pager->asker, "snapshot", question, &text) == 0)
		merge_set_order(pager->merge, text);
}

static int fetch_piece(struct pager *pager)
{
	size_t steps = MIN(pager->steps, pager->axis.count - pager->done);

	field_set_number(pager->params, "since", series_axis_time(&pager->axis, pager->done));
	field_set_number(pager->params, "until", series_axis_time(&pager->axis, pager->done + steps));
	for (unsigned part = 0; part < pager->parts; part++) {
		const char *page = NULL;
		int r;

		if (pager->parts > 1)
			field_set_number(field_set_number(pager->params, "part", part), "parts",
			                 pager->parts);
		r = asker_ask(pager->asker, "history", pager->params, &page);
		if (r < 0 || (r = merge_add(pager->merge, page)) < 0)
			return r;
		progress_show(&pager->progress,
		              ((double)pager->done + (double)steps * (part + 1) / pager->parts) /
		                      (double)pager->axis.count);
	}
	pager->done += steps;
	return 0;
}

static bool ask_for_less(struct pager *pager)
{
	if (pager->steps > 1) {
		pager->steps = (pager->steps + 1) / 2;
		return true;
	}
	/* Whoever asked for a part divides the series already. */
	if (pager->parts == 1 && field_get(pager->params, "parts"))
		return false;
	if (pager->parts == 1)
		fetch_order(pager);
	return (pager->parts *= 2) <= PARTS_MAX;
}

int paging_fetch(struct asker asker, const char *params, bool with_progress, char **ret)
{
	AUTO_JSON struct json_object *parsed = json_tokener_parse(params ? params : "{}");
	struct pager pager = { asker, parsed, .parts = 1 };
	int r = json_object_is_type(parsed, json_type_object) ? fetch_outline(&pager) : -E2BIG;
	AUTO(merge_free) struct merge *merge = pager.merge;

	if (r < 0)
		return r;
	field_set_number(parsed, "step", pager.axis.step);
	pager.progress = progress_start(with_progress ? "fetching history" : NULL);
	pager.steps = (pager.axis.count + 1) / 2;
	while (r == 0 && pager.done < pager.axis.count)
		if ((r = fetch_piece(&pager)) == -E2BIG && ask_for_less(&pager))
			r = 0;
	progress_clear(&pager.progress);
	if (r == 0)
		*ret = merge_finish(merge);
	return r;
}
