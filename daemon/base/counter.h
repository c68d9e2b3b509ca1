/* How far a kernel or device counter has moved. Every reader of one takes its differences here. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define COUNTER_BITS(bits) (UINT64_C(1) << (bits)) /* the modulus of a counter narrower than 64 bits */
#define COUNTER_NEVER_WRAPS 0

/*
 * `modulus` is the value at which the counter starts again from 0. `most` is the largest step that is
 * physically possible in the time between the readings: it alone tells a wrap from a reset.
 *
 * False means that the counter was reset, ran backwards or holds garbage. Give its series the reason
 * STATE_RESET, and count on from `now`.
 */
static inline bool counter_step(uint64_t before, uint64_t now, uint64_t modulus, uint64_t most,
                                uint64_t *ret_step)
{
	uint64_t step = now >= before ? now - before : modulus - before + now;

	if ((now < before && before >= modulus) || step > most)
		return false;
	*ret_step = step;
	return true;
}
