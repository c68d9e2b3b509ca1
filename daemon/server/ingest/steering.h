/* Works out what each worker should be doing, from the clients' wishes and the sources' demands. */
#pragma once

#include "server/access/leases.h"
#include "server/ingest/ingest.h"

/* Sends each worker its desired state, if that has changed. */
void steering_update(struct ingest *ingest, struct wishes wishes);

/* Remembers root's choice for one of a source's devices, until the next update sends it. -ENOSPC if full. */
int steering_choose(struct ingest *ingest, int source, uint64_t address, uint32_t choice);
