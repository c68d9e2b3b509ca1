#pragma once

#include "server/ingest/ingest.h"

/* The samplers' parts, merged. The caller owns the reference. */
struct json_object *topology_merge(const struct ingest *ingest);
