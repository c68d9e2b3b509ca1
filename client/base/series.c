#include "base/series.h"

#include <math.h>
#include <string.h>

#include "base/report.h"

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

static void copy_element(struct json_object *to, const char *key, struct json_object *list, size_t index)
{
	field_set(to, key, json_object_get(field_at(list, index)));
}

/* The entry of one series for the step of `length` around `middle`; NULL if it has none yet. */
static struct json_object *entry_at(const struct series_walk *walk, double middle, double length)
{
	static const char *const extremes[] = { "min", "max" };
	struct json_object *values = field_array(walk->entry, "values"), *entry;
	struct series_axis own = { series_start(walk), series_step(walk), field_count(values) };
	double position = (middle - own.start) / own.step, value;
	size_t index;

	if (!(position >= 0) || own.count == 0)
		return NULL;
	/* While a coarser step is incomplete, the one before it stands, as in a snapshot. */
	index = position < (double)own.count ? (size_t)position : own.count - 1;
	value = field_as_number(field_at(values, index));
	entry = must(json_object_new_object());
	for (struct member member = { 0 }; field_next(walk->entry, &member);)
		if (field_is_label(member.key, member.value))
			field_set(entry, member.key, json_object_get(member.value));
	copy_element(entry, "value", values, index);
	if (own.step != length) {
		field_set_number(entry, "interval", own.step);
		field_set_number(entry, "time", series_axis_time(&own, index + 1));
	}
	if (isnan(value))
		return field_set_string(
			entry, "reason",
			series_gap_reason(walk, series_axis_time(&own, index) + own.step / 2));
	for (size_t i = 0; i < ARRAY_SIZE(extremes); i++)
		if (fabs(field_as_number(field_at(field_array(walk->entry, extremes[i]), index)) - value) > 0)
			copy_element(entry, extremes[i], field_array(walk->entry, extremes[i]), index);
	if (field_as_number(field_at(field_array(walk->entry, "coverage"), index)) < 1)
		copy_element(entry, "coverage", field_array(walk->entry, "coverage"), index);
	return field_is_true(walk->entry, "estimate") ? field_set_bool(entry, "estimate", true) : entry;
}

/* The step of the buckets whose values the history repeats at that time, or NAN. */
static double coarser_step(struct json_object *history, double time)
{
	struct json_object *stretches = field_array(history, "coarser");

	for (size_t i = 0; i < field_count(stretches); i++) {
		struct json_object *stretch = field_at(stretches, i);

		if (field_number(stretch, "from") <= time && time < field_number(stretch, "until"))
			return field_number(stretch, "step");
	}
	return NAN;
}

struct json_object *series_sample_at(struct json_object *history, const struct series_axis *axis,
                                     size_t index)
{
	struct json_object *sample = field_set_number(NULL, "time", series_axis_time(axis, index + 1));
	struct json_object *metrics = must(json_object_new_object());
	double middle = series_axis_time(axis, index) + axis->step / 2,
	       coarser = coarser_step(history, middle);

	for (struct series_walk walk = { history }; series_next(&walk);) {
		struct json_object *entry = entry_at(&walk, middle, axis->step);

		if (entry)
			field_append(metrics, walk.metric, entry);
	}
	field_set_number(sample, "interval", axis->step);
	field_set(sample, "tier", json_object_get(field_get(history, "tier")));
	if (!isnan(coarser))
		field_set_number(sample, "coarser", coarser);
	if (field_get(history, "left_out"))
		field_set(sample, "left_out", json_object_get(field_get(history, "left_out")));
	return field_set(sample, "metrics", metrics);
}
