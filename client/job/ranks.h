/* A job's MPI ranks: `ranks` and `mpi` in its report. */
#pragma once

#include "base/field.h"

/* Reads the files that the preloaded library left in the folder. */
void ranks_collect(const char *folder, struct json_object *summary);

/* Adds another host's. */
void ranks_merge(struct json_object *summary, struct json_object *other);

/* Works out the figures of the whole, if there is an `mpi`. */
void ranks_sum_up(struct json_object *summary);
/* Then says in `notes` what they lack. `advice` is for ranks that are missing without a known cause. */
void ranks_explain(struct json_object *summary, const char *advice);
