/* For the rules that find causes in a job's own figures. */
#pragma once

#include "analysis/rule.h"

/* Adds a cause that lies in the job itself. `lost` is in seconds, summed over its threads. */
struct finding *job_cause(struct findings *findings, const struct evidence *evidence, const char *kind,
                          double lost);
/* Adds a member of `all` or `mpi` to the evidence. */
void job_cite(struct finding *finding, struct json_object *figures, const char *key);
