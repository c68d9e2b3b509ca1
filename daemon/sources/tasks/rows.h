/* Reads a process that is due, and sends its row and those of its threads. */
#pragma once

#include "sources/tasks/round.h"

/* The process must be off the due list. If it has ended, it is reported gone and freed. */
void rows_update(const struct round *round, struct process *process);

/* Reports a thread gone and frees it. With a leader that is its process, which must be off the due list. */
void rows_remove(const struct round *round, struct thread *thread);
