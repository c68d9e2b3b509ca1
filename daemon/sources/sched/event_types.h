/* The scheduler's single events. metrics.c declares what `events` shows of each. */
#pragma once

#include "model/trace_event.h"

enum event_kind {
	EVENT_SWITCH,
	EVENT_WAKEUP,    /* cpu and pid of the waker; next_pid and next_name of the woken */
	EVENT_LOST,      /* `number` events of the CPU before this one are missing (0: an unknown number) */
	EVENT_THROTTLED, /* tracing stops here, to keep its budget */
	EVENT_RESUMED,   /* and starts again */
	EVENT_KIND_COUNT,
};
