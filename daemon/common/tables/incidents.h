/* What went wrong in the hardware, and whom the kernel killed. sources/incident.h writes it. */
#pragma once

#include "common/table.h"

enum incident_column {
	INCIDENT_KIND,
	INCIDENT_SEVERITY,
	INCIDENT_DEVICE,
	INCIDENT_WORKLOAD_CGROUP,
	INCIDENT_WORKLOAD,
	INCIDENT_DETAIL,
	INCIDENT_AUDIENCE,
	INCIDENT_UID,
	INCIDENT_NAME,
	INCIDENT_PID,
	INCIDENT_TIME,
	INCIDENT_LAST_TIME,
	INCIDENT_COUNT,
	INCIDENT_COLUMN_COUNT,
};

enum incident_kind {
	INCIDENT_GPU_RESET,
	INCIDENT_GPU_XID,
	INCIDENT_GPU_ERROR, /* ECC, RAS, remapped rows, NVLink and XGMI */
	INCIDENT_MEMORY_ERROR,
	INCIDENT_PCIE_ERROR,
	INCIDENT_FABRIC_ERROR,
	INCIDENT_LINK_DOWN,
	INCIDENT_LINK_DEGRADED,
	INCIDENT_THERMAL_THROTTLE,
	INCIDENT_OOM_KILL,
	INCIDENT_KIND_COUNT,
};

enum incident_severity {
	SEVERITY_WARNING, /* it was corrected, or only cost speed */
	SEVERITY_ERROR,   /* work or data may have been lost */
	SEVERITY_COUNT,
};

extern const struct table table_incidents;
extern const char *const incident_kinds[INCIDENT_KIND_COUNT], *const incident_severities[SEVERITY_COUNT];
