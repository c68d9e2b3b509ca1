#include "recording/events.h"

#include "common/query/events.h"

static void write_page(struct json_out *out, struct span page, int64_t since_ms, int64_t until_ms)
{
	double base = scan_number(scan_find(page, "base"));
	double since_ns = ((double)since_ms - base * 1e3) * 1e6;
	double until_ns = ((double)until_ms - base * 1e3) * 1e6;
	struct span event;

	json_exact(out, "base", base);
	json_open(out, "events", '[');
	for (struct scan scan = scan_array(scan_find(page, "events")); scan_element(&scan, &event);) {
		double ns = scan_number(scan_find(event, "ns"));

		if (ns >= since_ns && ns < until_ns)
			json_raw(out, NULL, event.text, event.size);
	}
	json_close(out, ']');
}

int recorded_events_answer(struct request *request, struct recording *recording)
{
	struct notes *pages = &recording->notes[NOTE_EVENTS];
	struct events_cursor cursor;
	int r = events_parse(request, &cursor);
	size_t page;

	if (r < 0)
		return r;
	page = (size_t)cursor.context++;
	if (pages->count == 0)
		return request_fail(request, ERROR_UNAVAILABLE,
		                    "the recording holds no events; record as root with --events");
	if (page >= pages->count)
		return events_refuse_cursor(request);
	write_page(request->out, notes_text(pages, &recording->storage, page), cursor.since, cursor.until);
	events_write_cursor(request->out, page + 1 < pages->count ? &cursor : NULL);
	return 0;
}
