/* Makes due the threads that the trace saw, or that are to be looked at again. */
#pragma once

#include "sources/tasks/round.h"

void noticing_rechecks(struct known_tasks *known);

/* What ran and is gone is left with the round's endings. */
void noticing_activity(const struct round *round, const struct activity *activity);
