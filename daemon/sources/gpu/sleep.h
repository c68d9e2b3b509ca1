/*
 * Lets GPUs sleep. Most readings take a runtime-PM reference, which wakes a suspended device and restarts the
 * autosuspend timer of an idle one. The files read here belong to the driver core or DRM, and do neither.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Below this load a GPU counts as idle: asking for the load can itself cause a little. */
#define IDLE_BELOW_RATIO 0.02

/* These take the device's directory in sysfs. */
bool device_asleep(int device_fd);
bool device_may_suspend(int device_fd);

/* A lit display keeps the device awake, so reading it then costs nothing. */
bool device_drives_display(int device_fd);

/* The autosuspend delay, or -1 if the device does not suspend or has no timer that a reading restarts. */
int64_t device_suspend_delay_ms(int device_fd);

/* When an awake device may be read. A zeroed pace allows it now. */
struct pace {
	int64_t rest_until_ns;
	bool has_baseline; /* counters need two readings, so no rest follows the first */
};

static inline bool pace_allows(const struct pace *pace, int64_t now_ns)
{
	return now_ns >= pace->rest_until_ns;
}

/*
 * Notes a whole second's reading. An idle device, or one whose load is NAN, then rests for longer than
 * delay_ms, unless that is negative.
 */
void pace_note_reading(struct pace *pace, int64_t now_ns, double load, int64_t delay_ms);

/* Ends the rest: something that can be seen without touching the device shows that it is in use. */
static inline void pace_note_use(struct pace *pace)
{
	pace->rest_until_ns = 0;
}
