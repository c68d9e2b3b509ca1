/* The method of every table. */
#pragma once

#include "server/methods/service.h"

/* Checks the parameters itself, and returns as a method's `run` does. */
int rows_run(struct call *call, const struct table *table);
