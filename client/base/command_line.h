/* Command lines, which the client reads from /proc with its user's own rights. */
#pragma once

#include "base/field.h"

/*
 * That of a row of `tasks`: the daemon's if the row has one, else the one in /proc, provided that the process
 * there is still the row's. `time` is the result's, or NAN for a recording. NULL without one; the caller
 * frees it.
 */
char *command_line_of(struct json_object *row, double time);
