/* Keeps the model's findings fresh. They cost far more than a sample, so they are asked for less often. */
#pragma once

#include "session/window.h"
#include "top/model.h"

struct report_refresh {
	struct window window;
	double seconds; /* that were asked for */
	double due;     /* on the monotonic clock, for the present */
	bool of_present;
};

void report_refresh_update(struct report_refresh *state, struct session *session, struct model *model,
                           const struct choices *choices, int width);
