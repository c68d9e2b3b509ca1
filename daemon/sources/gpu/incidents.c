#include "sources/gpu/incidents.h"

#include "base/file.h"
#include "common/xid.h"

#include <limits.h>
#include <string.h>

static void follow_figure(struct error_counter *counter, struct output *out, const char *gpu,
                          const struct gpu_figure *figure)
{
	struct incident incident = { INCIDENT_GPU_ERROR, SEVERITY_WARNING, gpu };
	const char *first = figure->labels[0], *second = figure->labels[1];
	unsigned xid;

	/* XIDs are counted by hwmond itself, from 0. */
	counter->known |= figure->metric == GPU_XID_ERRORS;
	incident.count = error_counter_rise(counter, (uint64_t)figure->value);
	switch (figure->metric) {
	case GPU_XID_ERRORS:
		xid = strtoul(first, NULL, 10);
		incident.kind = INCIDENT_GPU_XID;
		incident.severity = xid_is_notice(xid) ? SEVERITY_WARNING : SEVERITY_ERROR;
		incident_report(out, incident, "XID %u: %s", xid, xid_meaning(xid));
		break;
	case GPU_ERRORS:
		incident.severity = strcmp(second, "uncorrectable") == 0 ? SEVERITY_ERROR : SEVERITY_WARNING;
		incident_report(out, incident, "%s %s error", second, first);
		break;
	case GPU_REMAPPED_ROWS:
		incident_report(out, incident, "row of memory remapped after %s errors", first);
		break;
	case GPU_RETIRED_PAGES:
		incident_report(out, incident, "page of memory retired");
		break;
	case GPU_REPAIR:
		incident.severity = strcmp(first, "failed") == 0 ? SEVERITY_ERROR : SEVERITY_WARNING;
		incident_report(out, incident, "repair of memory %s", first);
		break;
	case GPU_THROTTLED:
		incident.kind = INCIDENT_THERMAL_THROTTLE;
		incident.count = strcmp(first, "thermal") == 0 && figure->value > 0;
		incident_report(out, incident, "GPU slowed by heat, counted in seconds");
		break;
	default:
		break;
	}
}

void gpu_incidents_follow(struct gpu_incidents *incidents, struct output *out, const char *gpu,
                          const struct gpu_figures *figures, bool lost, int64_t now_ns)
{
	for (size_t i = 0; i < figures->count; i++)
		if (gpu_figure_reason(&figures->items[i], now_ns) == STATE_RUNNING)
			follow_figure(&incidents->counters[i], out, gpu, &figures->items[i]);
		else if (!figures->items[i].serial)
			incidents->counters[i].known = false;
	incident_report(
		out, (struct incident){ INCIDENT_GPU_RESET, SEVERITY_ERROR, gpu, lost && !incidents->lost },
		"the GPU no longer answers, and needs a reset");
	incidents->lost = lost;
}

static const char *event_value(const char *event, const char *key)
{
	for (const char *field = event; *field; field += strlen(field) + 1)
		if (strncmp(field, key, strlen(key)) == 0)
			return field + strlen(key);
	return "";
}

/* The dump itself is left alone. Its link names the device, and others than GPUs leave dumps too. */
static bool is_dump_of(int root_fd, const struct drm_card *card, const char *event)
{
	char target[PATH_MAX];

	return strncmp(event, "add@", strlen("add@")) == 0 &&
	       strcmp(event_value(event, "SUBSYSTEM="), "devcoredump") == 0 &&
	       file_read_link(root_fd, target, sizeof(target), "sys%s/failing_device",
	                      event_value(event, "DEVPATH=")) > 0 &&
	       strcmp(basename(target), card->id) == 0;
}

/* WEDGED is in the kernel's Documentation/gpu/drm-uapi.rst, and RESET is i915's own. */
void gpu_incidents_from_event(struct output *out, int root_fd, const struct drm_card *card, const char *event)
{
	const struct incident incident = { INCIDENT_GPU_RESET, SEVERITY_ERROR, card->id, 1 };
	const char *recovery = event_value(event, "WEDGED=");

	if (is_dump_of(root_fd, card, event))
		incident_report(out, incident,
		                "the GPU hung, and its driver left a dump in /sys/class/devcoredump");
	if (strcmp(basename(event), card->card) != 0)
		return;
	if (strcmp(recovery, "none") == 0 || strcmp(event_value(event, "RESET="), "1") == 0)
		incident_report(out, incident, "the driver reset the GPU");
	else if (recovery[0])
		incident_report(out, incident, "the GPU is wedged; its driver asks for: %s", recovery);
}
