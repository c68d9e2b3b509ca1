#include "prometheus/workloads.h"

#include <hwmond/utf8.h>
#include <math.h>
#include <string.h>

#include "base/report.h"
#include "base/units.h"

static struct json_object *question(long count)
{
	return field_set_string(field_set_number(NULL, "limit", (double)count), "sort", "overall");
}

struct json_object *workloads_fetch(struct session *session, long count, double window, double now)
{
	struct json_object *answer = NULL;

	if (window > 0) {
		double until = floor(now / window) * window;
		struct json_object *params = field_set_number(question(count), "since", until - window);

		session_call(session, "workloads", field_set_number(params, "until", until), &answer);
	}
	if (!answer)
		session_call(session, "workloads", question(count), &answer);
	return answer;
}

static struct json_object *labels_of(struct json_object *row)
{
	static const char *const texts[] = { "kind", "name", "cgroup" };
	struct json_object *labels = NULL;
	double uid = field_number(row, "uid");

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		AUTO_FREE char *text = must(strdup(field_string(row, texts[i], "")));

		utf8_make_printable(text, strlen(text));
		labels = field_set_string(labels, texts[i], text);
	}
	return field_set_string(labels, "uid", isnan(uid) ? "" : units_exact(uid).text);
}

static void add(struct json_object *list, struct json_object *taken_labels, struct json_object *row)
{
	AUTO_JSON struct json_object *entry = field_set(NULL, "labels", taken_labels);

	/* Names that differ only in what cannot be printed would make the scrape invalid. */
	for (size_t i = 0; i < field_count(list); i++)
		if (json_object_equal(field_get(field_at(list, i), "labels"), taken_labels))
			return;
	json_object_array_add(list, json_object_get(field_set(entry, "row", json_object_get(row))));
}

struct json_object *workloads_label(struct json_object *answer)
{
	struct json_object *rows = field_array(answer, "workloads"), *list = must(json_object_new_array());

	for (size_t i = 0; i < field_count(rows); i++)
		add(list, labels_of(field_at(rows, i)), field_at(rows, i));
	add(list, field_set_string(field_set_string(NULL, "kind", "others"), "name", "others"),
	    field_object(answer, "others"));
	return list;
}
