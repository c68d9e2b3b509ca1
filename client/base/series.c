#include "base/series.h"

#include <math.h>
#include <string.h>

/* No reply holds more points, so no honest one has more steps. */
#define STEPS_MAX 500000

bool series_next(struct series_walk *walk)
{
	walk->index++;
	while (walk->index >= field_count(walk->member.value)) {
		if (!field_next(field_object(walk->result, "metrics"), &walk->member))
			return false;
		walk->index = 0;
	}
	walk->metric = walk->member.key;
	walk->entry = field_at(walk->member.value, walk->index);
	return true;
}

size_t series_count(struct json_object *result)
{
	size_t count = 0;

	for (struct series_walk walk = { result }; series_next(&walk);)
		count++;
	return count;
}

static void append(struct series_text *to, const char *text)
{
	size_t used = strlen(to->text);

	snprintf(to->text + used, sizeof(to->text) - used, "%s", text);
}

static bool append_labels(struct series_text *to, struct json_object *entry, const char *before,
                          const char *between)
{
	bool any = false;

	for (struct member member = { 0 }; field_next(entry, &member);) {
		if (!field_is_label(member.key, member.value))
			continue;
		append(to, any ? between : before);
		append(to, member.key);
		append(to, "=");
		append(to, json_object_get_string(member.value));
		any = true;
	}
	return any;
}

struct series_text series_labels(const struct series_walk *walk)
{
	struct series_text labels = { "" };

	append_labels(&labels, walk->entry, "", " ");
	return labels;
}

struct series_text series_name(const struct series_walk *walk)
{
	struct series_text name = { "" };

	append(&name, walk->metric);
	if (append_labels(&name, walk->entry, "{", ","))
		append(&name, "}");
	return name;
}

static double own_or_shared(const struct series_walk *walk, const char *key)
{
	return field_number(field_get(walk->entry, key) ? walk->entry : walk->result, key);
}

double series_start(const struct series_walk *walk)
{
	return own_or_shared(walk, "start");
}

double series_step(const struct series_walk *walk)
{
	return own_or_shared(walk, "step");
}

const char *series_gap_reason(const struct series_walk *walk, double time)
{
	struct json_object *gaps = field_array(walk->entry, "gaps");
	size_t low = 0, high = field_count(gaps);

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (field_number(field_at(gaps, middle), "until") > time)
			high = middle;
		else
			low = middle + 1;
	}
	if (!(field_number(field_at(gaps, low), "from") <= time))
		return "absent";
	return field_string(field_at(gaps, low), "reason", "absent");
}

bool series_axis_of(struct json_object *history, struct series_axis *ret)
{
	double start = field_number(history, "start"), step = field_number(history, "step");
	int64_t count = field_integer(history, "count", 0);

	if (!(start >= 0 && step >= 0.001 && count > 0 && start + step * (double)count < 1e12))
		return false;
	*ret = (struct series_axis){ start, step, count < STEPS_MAX ? (size_t)count : STEPS_MAX };
	return true;
}

double series_axis_time(const struct series_axis *axis, size_t index)
{
	return round((axis->start + (double)index * axis->step) * 1000) / 1000;
}
