/* What the daemon knows of the hardware's condition: incidents, error counts and fabric ports. */
#include <math.h>
#include <string.h>

#include "base/when.h"
#include "common/tables/incidents.h"
#include "doctor/check.h"

#define LOOK_BACK_SECONDS 86400

static void check_kind(struct json_object *checks, struct json_object *rows, const char *kind)
{
	struct json_object *latest = NULL;
	bool error = false;
	double count = 0;
	char remedy[96];

	for (size_t i = 0; i < field_count(rows); i++) {
		struct json_object *row = field_at(rows, i);

		if (strcmp(field_string(row, "kind", ""), kind) != 0)
			continue;
		latest = latest ?: row;
		count += fmax(field_number(row, "count"), 0);
		error |= strcmp(field_string(row, "severity", ""), incident_severities[SEVERITY_ERROR]) == 0;
	}
	snprintf(remedy, sizeof(remedy), "hwmonctl incidents --since -24h --kind %s", kind);
	if (latest)
		check_add(checks,
		          error || strcmp(kind, incident_kinds[INCIDENT_LINK_DEGRADED]) == 0 ? GRADE_WARN
		                                                                             : GRADE_INFO,
		          "incidents", error ? "errors" : "warnings", remedy,
		          "%.0f %s in the last day; the latest at %s, on %s: %s", count, kind,
		          when_format(field_number(latest, "last_time"), false).text,
		          field_string(latest, "device", field_string(latest, "workload", "this machine")),
		          field_string(latest, "detail", ""));
}

static void check_incidents(struct json_object *checks, struct session *session)
{
	struct json_object *params =
		field_set_string(field_set_number(NULL, "since", -LOOK_BACK_SECONDS), "sort", "last");
	AUTO_JSON struct json_object *result = NULL;

	if (session_call(session, "incidents", params, &result) < 0)
		return;
	for (enum incident_kind kind = 0; kind < INCIDENT_KIND_COUNT; kind++)
		check_kind(checks, field_array(result, "incidents"), incident_kinds[kind]);
}

/* These counts reach back to before hwmond started, so they may be in no incident. */
static void check_counts(struct json_object *checks, struct session *session)
{
	static const struct {
		const char *metric, *label, *noun, *remedy;
	} counts[] = {
		{ "memory_errors", "controller", "memory",
		  "find the module: grep . /sys/devices/system/edac/mc/mc*/*/dimm_[cu]e_count" },
		{ "pcie_errors", "device", "PCIe",
		  "see journalctl -k -g AER, and check the card and its slot" },
	};
	struct json_object *params = NULL;
	AUTO_JSON struct json_object *snapshot = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		params = field_append_string(params, "metrics", counts[i].metric);
	session_call(session, "snapshot", params, &snapshot);
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		for (size_t k = 0; k < field_count(field_entries(snapshot, counts[i].metric)); k++) {
			struct json_object *entry = field_at(field_entries(snapshot, counts[i].metric), k);
			const char *severity = field_string(entry, "severity", "");
			bool harmless = strcmp(severity, "correctable") == 0;

			if (field_number(entry, "value") > 0)
				check_add(checks, harmless ? GRADE_INFO : GRADE_WARN, "health", "errors",
				          counts[i].remedy, "%s has counted %.0f %s %s errors since boot",
				          field_string(entry, counts[i].label, "?"),
				          field_number(entry, "value"), severity, counts[i].noun);
		}
}

static void check_ports(struct json_object *checks, struct session *session)
{
	AUTO_JSON struct json_object *topology = NULL;

	session_call(session, "topology", NULL, &topology);
	for (size_t i = 0; i < field_count(field_array(topology, "fabric")); i++) {
		struct json_object *port = field_at(field_array(topology, "fabric"), i);
		const char *id = field_string(port, "id", "?"),
			   *state = field_string(port, "state", "active");

		/* Many adapters have a second port that nobody cabled. */
		if (strcmp(state, "down") == 0)
			check_add(checks, GRADE_INFO, "fabric", state, NULL, "%s has no link", id);
		else if (strcmp(state, "active") != 0)
			check_add(checks, GRADE_WARN, "fabric", state,
			          "check that the fabric's subnet manager runs: sudo sminfo",
			          "%s has a link, but no subnet manager has made it active", id);
	}
}

void hardware_check(struct json_object *checks, struct session *session)
{
	check_ports(checks, session);
	check_counts(checks, session);
	check_incidents(checks, session);
}
