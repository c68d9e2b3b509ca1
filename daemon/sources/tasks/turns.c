#include "sources/tasks/turns.h"

#include <math.h>

#define TURNS_MAX 120
#define LOOK_COST 0.25  /* of finding that a thread did not run, in readings */
#define BUSY_SHARE 0.02 /* of a CPU. Few threads can be this busy, so they are read in every round */

/* The load fades slowly, so that threads that all wake every few seconds take turns too. */
#define LOAD_KEPT 0.8

unsigned turns_plan(struct known_tasks *known)
{
	known->usual_load = fmax(known->load, known->usual_load * LOAD_KEPT);
	known->load = 0;
	return (unsigned)fmin(fmax(ceil(known->usual_load / READINGS_PER_ROUND), 1), TURNS_MAX);
}

bool turns_put_off(const struct round *round, const struct thread *thread)
{
	const struct amounts *rates = &thread->rates;
	int64_t waited = round->known->second - thread->read_second;

	if (!thread->seen)
		return false;
	round->known->load += thread->due || rates->run_ns > 0 ? 1 : LOOK_COST;
	if (!(rates->run_ns < BUSY_SHARE) || round->turns == 1)
		return false;
	/* As the number of turns changes, a thread's own can slip by. */
	return ((uint64_t)thread->tid + round->known->second) % round->turns != 0 &&
	       !(thread->behind_since_ns && waited >= 2 * (int64_t)round->turns);
}
