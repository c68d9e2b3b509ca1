/* Who waited for a CPU, and behind whom. It is sampled once a second, whatever the period. */
#pragma once

#include "common/table.h"

#define WAIT_ROWS_MAX 65536

enum wait_column {
	WAIT_PID,
	WAIT_NAME,
	WAIT_UID,
	WAIT_GUARDED,
	WAIT_WORKLOAD_CGROUP,
	WAIT_WORKLOAD,
	WAIT_CAUSE,
	WAIT_BY_PID,
	WAIT_BY_NAME,
	WAIT_BY_UID,
	WAIT_BY_GUARDED,
	WAIT_BY_WORKLOAD_CGROUP,
	WAIT_BY_WORKLOAD,
	WAIT_REMAINDER,
	WAIT_SECONDS,
	WAIT_LONGEST,
	WAIT_COUNT,
	WAIT_ESTIMATE,
	WAIT_BY_ANOTHER_USER,
	WAIT_PLACE,
	WAIT_BY_PLACE,
	WAIT_COLUMN_COUNT,
};

extern const struct table table_waits;
