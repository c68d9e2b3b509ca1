/* A device failed, or a link went down or narrow. A few corrected errors cost nothing, and are no finding. */
#include <string.h>

#include "analysis/gpu_users.h"
#include "analysis/rule.h"

#define CORRECTED_MIN 100

static const struct kind {
	const char *name, *what, *remedy;
	bool gpu;    /* its users are the victims */
	bool always; /* a finding even as a warning */
} kinds[] = {
	{ "gpu_reset", "was reset",
	  "The kernel's log names the job that hung. Work on this GPU must be restarted.", true },
	{ "gpu_xid", "reported a fault",
	  "Look the XID up in NVIDIA's catalog, which says whether the program or the card is at fault.",
	  true },
	{ "gpu_error", "reported errors", "Drain the GPU and reset it. Replace it if the errors return.",
	  true },
	{ "memory_error", "reported memory errors", "Replace the module if the errors return." },
	{ "pcie_error", "reported PCIe errors", "Reseat the card, and check its riser and cables." },
	{ "fabric_error", "reported link errors", "Check the cable and the switch's port." },
	{ "link_down", "lost its link", "Check the cable or slot, and the other end.", .always = true },
	{ "link_degraded", "runs below its link's width or speed",
	  "Reseat the card or cable, and check the slot's settings.", .always = true },
};

static const struct kind *kind_of(struct json_object *row)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (strcmp(field_string(row, "kind", ""), kinds[i].name) == 0)
			return &kinds[i];
	return NULL;
}

static void add(const struct evidence *evidence, const struct kind *kind, struct json_object *row,
                struct findings *findings)
{
	const char *device = row_text(row, "device") ?: "A device", *detail = row_text(row, "detail");
	bool error = strcmp(field_string(row, "severity", ""), "error") == 0;
	double count = fmax(row_amount(row, "count"), 1);
	struct evidence around = *evidence;
	AUTO_PARTIES struct parties parties = { 0 };
	struct finding *finding;
	char key[640], times[32] = "";

	if (!error && !kind->always && count < CORRECTED_MIN)
		return;
	/* Rows come newest first, so a device's later trouble stands for its earlier. */
	snprintf(key, sizeof(key), "%s %d %.512s", kind->name, error, device);
	finding = findings_cause(findings, evidence, key);
	around.window = evidence_incident_window(evidence, row);
	if (row_text(finding->account, "summary")) {
		finding->window.since = fmin(finding->window.since, around.window.since);
		return;
	}
	finding->window = around.window;
	finding->destructive = error;
	around.window.since -= 2;
	if (kind->gpu && error)
		parties = parties_asked_about(&around);
	for (size_t i = 0; i < parties.count; i++)
		if (row_gpu(parties.list[i].row) > 0 && gpu_is_open_in(&around, &parties.list[i], device))
			finding_add_victim(finding, &parties.list[i], NAN);
	/* For a subject that it is not known to have hit, it is background. */
	if (question_has_subject(&evidence->inquiry->question) &&
	    !field_count(field_array(finding->account, "victims")))
		finding->destructive = false;
	if (count > 1)
		snprintf(times, sizeof(times), " (%.0f times)", count);
	finding_say(finding, "%s%s %s%s%s%s.", kind->gpu ? "GPU " : "", device, kind->what, times,
	            detail ? ": " : "", detail ?: "");
	finding_cite(finding,
	             PICK("incidents", FOLD_SUM, "kind", kind->name, "device", row_text(row, "device")),
	             count);
	finding_advise(finding, "%s", kind->remedy);
}

static void run(const struct evidence *evidence, struct findings *findings)
{
	struct listing incidents = evidence_rows(evidence, "incidents");

	/* An empty list says nothing unless the source health, which has this metric, was watching. */
	findings->measured = !isnan(span_mean(evidence->normal, PICK("oom_kills_per_second")));
	FOREACH_ROW(row, incidents)
		if (kind_of(row))
			add(evidence, kind_of(row), row, findings);
}

const struct rule rule_hardware = { run, READS("oom_kills_per_second"), "hardware" };
