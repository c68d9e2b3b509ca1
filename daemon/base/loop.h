/* sd-event timers, as the daemon uses them: monotonic, exact, and set again and again. */
#pragma once

#include "base/clock.h"

#include <systemd/sd-event.h>

static inline int loop_add_timer(sd_event *event, sd_event_source **ret, sd_event_time_handler_t callback,
                                 void *user)
{
	/* An accuracy of 0 would mean 250 ms. */
	return sd_event_add_time(event, ret, CLOCK_MONOTONIC, UINT64_MAX, 1, callback, user);
}

/* INT64_MAX means never. */
static inline void loop_set_timer(sd_event_source *timer, int64_t due_ns)
{
	uint64_t due_us = due_ns > 0 ? due_ns / NS_PER_US + 1 : 1;

	sd_event_source_set_time(timer, due_ns == INT64_MAX ? UINT64_MAX : due_us);
	sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}
