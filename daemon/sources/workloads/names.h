/* Gives new workloads the names that their registries have, without ever waiting long for one. */
#pragma once

#include "sources/workloads/tree.h"

struct names;

struct names *names_new(const struct tree *tree);
void names_free(struct names *names);

/* To be called each second. It sets `changed` for a node whose name has changed. */
void names_update(struct names *names, struct tree *tree);
