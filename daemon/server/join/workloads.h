/*
 * Makes the table of workloads at the end of each second. Its parts come from different workers, and meet
 * only here: the cgroups' own figures, the rows of the tasks and their GPUs, and the counters' series.
 */
#pragma once

#include "server/ingest/ingest.h"

struct workloads_join;

/* Hooks itself into the ingest's store, and must outlive that. Gives NULL if the store lacks the tables. */
int workloads_join_new(const struct ingest *ingest, struct workloads_join **ret);
void workloads_join_free(struct workloads_join *join);
