/* Every table that has a method. */
#pragma once

#include "common/table.h"

/* Ends with NULL. */
extern const struct table *const tables[];

/* The table of `list` that has this method, or NULL. */
const struct table *table_served_as(const struct table *const *list, const char *method);
