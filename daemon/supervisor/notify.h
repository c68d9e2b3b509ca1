/* What the supervisor tells systemd. */
#pragma once

#include "server/control.h"

/* Reports readiness, names the running and the missing sources, and feeds the watchdog. */
void notify_health(const struct health *health, bool settings_refused);
void notify_reloading(void);
