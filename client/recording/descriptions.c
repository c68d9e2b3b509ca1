#include "recording/descriptions.h"

static bool is(const char *text, const char *wanted)
{
	return text && strcmp(text, wanted) == 0;
}

static void describe_metric(struct recording *recording, struct recorded_metric *metric, struct span json)
{
	struct query_metric *about = &metric->about;
	struct span label;

	about->undescribed = false;
	about->unit = recording_copy_string(recording, scan_find(json, "unit"));
	about->help = recording_copy_string(recording, scan_find(json, "help"));
	about->scope = recording_copy_string(recording, scan_find(json, "scope"));
	about->source = recording_copy_string(recording, scan_find(json, "source"));
	about->kind = recording_copy_string(recording, scan_find(json, "kind"));
	about->estimate = recording_copy_string(recording, scan_find(json, "estimate"));
	about->sensitive = span_is(scan_find(json, "sensitive"), "true");
	about->has_total = is(about->kind, "rate");
	about->whole_numbers = is(about->kind, "gauge") && is(about->unit, "bytes");
	for (struct scan scan = scan_array(scan_find(json, "labels")); scan_element(&scan, &label);)
		if (*label.text == '"')
			recording_label(recording, metric, scan_inside(label));
}

/* Makes it the last of the described metrics, which come first. */
static void move_up(struct recording *recording, struct recorded_metric *metric)
{
	size_t index = metric->about.index;

	for (; index > 0 && recording->metrics[index - 1]->about.undescribed; index--) {
		recording->metrics[index] = recording->metrics[index - 1];
		recording->metrics[index]->about.index = index;
	}
	recording->metrics[index] = metric;
	metric->about.index = index;
}

void descriptions_apply(struct recording *recording, struct span describe)
{
	struct span name, json;

	for (struct scan scan = scan_object(scan_find(describe, "metrics"));
	     scan_member(&scan, &name, &json);) {
		struct recorded_metric *metric = recording_metric(recording, name);

		if (metric && metric->about.undescribed) {
			describe_metric(recording, metric, json);
			move_up(recording, metric);
		}
	}
}
