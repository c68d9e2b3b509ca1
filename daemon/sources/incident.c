#include "sources/incident.h"

#include "base/counter.h"

#include <stdarg.h>

#define DETAIL_MAX 160

/* A larger step is a register that read as all ones. */
#define ERRORS_MOST (COUNTER_BITS(31) - 1)

void incident_report_victim(struct output *out, struct incident incident,
                            const struct incident_victim *victim, const char *detail)
{
	const union field row[INCIDENT_COLUMN_COUNT] = {
		[INCIDENT_KIND].text = incident_kinds[incident.kind],
		[INCIDENT_SEVERITY].text = incident_severities[incident.severity],
		[INCIDENT_DEVICE].text = incident.device,
		[INCIDENT_WORKLOAD_CGROUP].text = victim->workload_cgroup,
		[INCIDENT_WORKLOAD].text = victim->workload,
		[INCIDENT_DETAIL].text = detail,
		[INCIDENT_AUDIENCE].number = victim->audience,
		[INCIDENT_UID].number = victim->uid,
		[INCIDENT_NAME].text = victim->name,
		[INCIDENT_PID].number = victim->pid,
		[INCIDENT_COUNT].number = (double)incident.count,
	};

	if (incident.count > 0)
		output_row(out, &table_incidents, row);
}

void incident_report(struct output *out, struct incident incident, const char *detail_format, ...)
{
	const struct incident_victim nobody = { .audience = UID_HOST, .uid = NAN, .pid = NAN };
	char detail[DETAIL_MAX];
	va_list args;

	if (incident.count == 0)
		return;
	va_start(args, detail_format);
	vsnprintf(detail, sizeof(detail), detail_format, args);
	va_end(args);
	incident_report_victim(out, incident, &nobody, detail);
}

uint64_t error_counter_rise(struct error_counter *counter, uint64_t now)
{
	uint64_t rise = 0;

	if (counter->known)
		counter_step(counter->last, now, COUNTER_NEVER_WRAPS, ERRORS_MOST, &rise);
	*counter = (struct error_counter){ now, true };
	return rise;
}
