/* Times the calls of the thread that initialised MPI. It calls nothing of MPI, and keeps errno. */
#pragma once

#include "mpi/rank_file.h"

/* Both may be called twice, as when a Fortran entry point calls the one for C. */
void timer_start(void);
void timer_stop(uint32_t flags);

/* Returns the time, or 0 for a call that is not timed: one within another call, or from another thread. */
uint64_t timer_enter(void);
void timer_leave(enum call_id call, uint64_t entered);
