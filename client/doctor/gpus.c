/* The errors that GPUs have had, and what to do about each. */
#include <string.h>

#include "common/xid.h"
#include "doctor/check.h"

static const struct {
	const char *metric, *label, *value; /* which series, if above 0 */
	enum grade grade;
	const char *what, *remedy;
} signs[] = {
	{ "gpu_errors", "severity", "uncorrectable", GRADE_WARN,
	  "has had uncorrectable errors since its driver loaded",
	  "see hwmonctl incidents; reset the GPU, and replace it if they return" },
	{ "gpu_memory_repair_ratio", "state", "pending", GRADE_WARN,
	  "waits for a reset to replace bad memory",
	  "end its jobs, run hwmonctl pause -s gpu -- nvidia-smi --gpu-reset, or reboot" },
	{ "gpu_memory_repair_ratio", "state", "failed", GRADE_FAIL, "could not replace bad memory",
	  "replace the card" },
};

void gpus_check_errors(struct json_object *checks, struct session *session)
{
	AUTO_JSON struct json_object *snapshot = NULL;
	struct json_object *entries;

	/* Naming metrics would count as watching them, which keeps some GPUs awake. */
	if (session_call(session, "snapshot", NULL, &snapshot) < 0)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		entries = field_entries(snapshot, signs[i].metric);
		for (size_t k = 0; k < field_count(entries); k++) {
			struct json_object *entry = field_at(entries, k);
			const char *block = field_string(entry, "block", NULL);

			if (field_number(entry, "value") > 0 &&
			    strcmp(field_string(entry, signs[i].label, ""), signs[i].value) == 0)
				check_add(checks, signs[i].grade, "gpu", "errors", signs[i].remedy,
				          "%s %s%s%s", field_string(entry, "gpu", "?"), signs[i].what,
				          block ? ", in: " : "", block ?: "");
		}
	}
	entries = field_entries(snapshot, "gpu_last_xid");
	for (size_t k = 0; k < field_count(entries); k++) {
		unsigned xid = (unsigned)field_integer(field_at(entries, k), "value", 0);

		if (xid > 0)
			check_add(checks, xid_is_notice(xid) ? GRADE_INFO : GRADE_WARN, "gpu", "errors",
			          "see hwmonctl incidents, and dmesg for the process",
			          "the last error of %s was XID %u: %s",
			          field_string(field_at(entries, k), "gpu", "?"), xid, xid_meaning(xid));
	}
}
