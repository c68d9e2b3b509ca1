/* The line under the header: what the analysis finds at the moment shown, and what it cannot see. */
#pragma once

#include "top/frame.h"

void bottleneck_line_draw(const struct frame *frame, struct area line);
