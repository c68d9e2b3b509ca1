/* The state of a source, and the reason for a missing value. History files store these numbers: only append.
 */
#pragma once

enum state {
	STATE_PENDING,     /* no measurement yet */
	STATE_RUNNING,     /* as a reason: none, the value is there */
	STATE_ABSENT,      /* no such hardware or kernel interface */
	STATE_UNSUPPORTED, /* it is there, but hwmond or the kernel cannot read it */
	STATE_DENIED,
	STATE_DISABLED,
	STATE_ASLEEP,
	STATE_IDLE, /* nothing happened that could be measured, or nobody needs it */
	STATE_BUSY, /* another program holds it */
	STATE_PAUSED,
	STATE_STALLED,
	STATE_RESET, /* a counter went backwards, the machine slept, the clock was set or a CPU came back */
	STATE_FAILED,
	STATE_IMPOSSIBLE, /* only as a reason: the reading cannot be true, or is the device's placeholder */
	STATE_SATURATED,  /* only as a reason: the counter has stuck at its highest value */
	STATE_COUNT,
};

static inline const char *state_name(enum state state)
{
	static const char *const names[STATE_COUNT] = {
		"pending", "running", "absent",  "unsupported", "denied", "disabled",   "asleep",    "idle",
		"busy",    "paused",  "stalled", "reset",       "failed", "impossible", "saturated",
	};

	return names[state];
}
