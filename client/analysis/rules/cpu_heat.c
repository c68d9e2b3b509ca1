/* A CPU package was too hot for its full clock. */
#include <string.h>

#include "analysis/rule.h"
#include "analysis/saturation.h"

#define THROTTLED "cpu_thermal_throttled_seconds_per_second"
#define SECONDS_MIN 2
#define SLOWDOWN 0.5 /* while it is throttled; the kernel does not say how far */

/* The kernel books the time when an episode ends, so the incidents say when it was. */
static struct window find_window(const struct evidence *evidence)
{
	struct listing incidents = evidence_rows(evidence, "incidents");
	struct window all = { NAN, NAN };

	FOREACH_ROW(row, incidents) {
		struct window window = evidence_incident_window(evidence, row);

		if (strcmp(field_string(row, "kind", ""), "thermal_throttle") == 0 &&
		    strncmp(field_string(row, "device", ""), "socket", 6) == 0)
			all = (struct window){ fmin(all.since, window.since), fmax(all.until, window.until) };
	}
	return all;
}

static void run(const struct evidence *evidence, struct findings *findings)
{
	struct highest hottest = span_highest(evidence->normal, PICK(THROTTLED));
	double seconds = hottest.mean * evidence_seconds(evidence);
	struct evidence hot = *evidence;
	struct finding *finding;

	findings->measured = hottest.series;
	if (!(seconds >= SECONDS_MIN))
		return;
	hot.window = find_window(evidence);
	hot.window.since = fmax(hot.window.since, evidence->window.since);
	hot.window.until =
		fmin(fmax(hot.window.until, hot.window.since + ceil(seconds)), evidence->window.until);
	if (seconds < NOTABLE_LOSS * evidence_seconds(&hot) || !saturation_concerns(&hot))
		return;
	finding = findings_cause(findings, &hot, "");
	saturation_slow_all(finding, &hot, SLOWDOWN * fmin(seconds / evidence_seconds(&hot), 1), NULL);
	finding_say(finding, "The CPUs of socket %s were too hot, and were slowed for %s.",
	            series_label(hottest.series, "socket"), SECONDS(seconds));
	finding_cite_highest(finding, evidence->normal, PICK(THROTTLED));
	finding_advise(finding, "Check the fans, the heat sink and the air that reaches the machine.");
}

const struct rule rule_cpu_heat = { run, READS(THROTTLED), "thermal" };
