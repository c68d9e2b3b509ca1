/* The root process: keeps the others running, applies new settings, and talks to systemd. */
#pragma once

#include "supervisor/spawn.h"

/* Runs until told to stop. Returns 0 or a negative errno, which it has logged. */
int supervisor_run(struct environment *environment, const struct settings_origin *origin);
