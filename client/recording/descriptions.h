#pragma once

#include "recording/recording.h"

/* Gives the metrics what a checked `describe` result says of them, and its order. The first word stands. */
void descriptions_apply(struct recording *recording, struct span describe);
