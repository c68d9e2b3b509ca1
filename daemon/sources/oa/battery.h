/* Whether this is a laptop, whose battery a GPU that is kept awake would drain. */
#pragma once

#include <stdbool.h>

/* True if a battery can power the machine, charging or not. That of a mouse or a UPS does not count. */
bool oa_machine_has_battery(int root_fd);
